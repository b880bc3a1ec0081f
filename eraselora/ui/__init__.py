"""The web app. Nothing outside this package imports gradio or spaces."""

import os

ON_ZEROGPU = os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
if ON_ZEROGPU:
    import spaces  # noqa: F401  (it patches torch, so it comes before anything that touches CUDA)
