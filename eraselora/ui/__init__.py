"""The web app. Nothing outside this package imports gradio or spaces."""

import os
from typing import Any

ON_ZEROGPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
if ON_ZEROGPU:
    import spaces  # noqa: F401  (it patches torch, so it comes before anything that touches CUDA)


def serve(settings: dict[str, Any], *, host: str | None = None, public: bool = False) -> None:
    from eraselora.ui.page import launch
    from eraselora.ui.starting import best_eraser
    from eraselora.ui.studio import Studio

    eraser, shortfall = best_eraser(settings)
    if shortfall:
        print(f"note: {shortfall}", flush=True)
    launch(Studio.around(eraser), shortfall, server_name=host, share=public or None)
