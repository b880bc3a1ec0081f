"""The miniature at work, for the app to watch."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from eraselora.eraser import Eraser
from eraselora.models.apart import Apart
from eraselora.research.miniature.cases import draw_case
from eraselora.result import Result
from eraselora.values.progress import Progress


class LiveMiniature:
    def __init__(self) -> None:
        self._eraser, self._busy = Eraser("miniature"), threading.Lock()

    @classmethod
    def apart(cls) -> "LiveMiniature":
        return cast(LiveMiniature, Apart(cls, OMP_NUM_THREADS="1"))

    def erase(self, number: int, method: str) -> Result:
        *_, result = self.stream(number, method=method)
        assert isinstance(result, Result)
        return result

    def stream(self, number: int, **changes: Any) -> Iterator[Progress | Result]:
        """`Eraser.stream` on one drawing, from noise."""
        with self._busy:
            for event in self._eraser.stream(draw_case(number).scene, number, start=1.0, **changes):
                yield replace(event, adapter=None) if isinstance(event, Result) else event
