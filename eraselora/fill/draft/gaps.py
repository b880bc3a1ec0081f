"""A canvas's holes, each in the window that the draft fills it from."""

from dataclasses import dataclass
from functools import cached_property

from eraselora.compose.canvas import Canvas, Fill
from eraselora.compose.holes import Hole
from eraselora.compose.windows import Window
from eraselora.imaging.plain import has_plain_rim
from eraselora.imaging.shapes import Box, area
from eraselora.values.scene import Pixels
from eraselora.values.sizes import fitted

MOST_SIDE = 768  # a larger window is filled at this size
MARK_REACH = 12  # pixels, beyond twice its thickness, that a thin mark is filled from


@dataclass(frozen=True, eq=False)
class Gap:
    hole: Hole
    box: Box
    window: Window
    share: float  # of the area of all the holes

    @cached_property
    def plain(self) -> bool:
        """Then it is filled smoothly. Copying would band a gradient."""
        return has_plain_rim(self.window.pixels, self.window.hole, self.window.visible)

    @property
    def needs_layout(self) -> bool:
        return not (self.hole.thin or self.plain)

    def portion(self, whole: int) -> int:
        """Its part of some work, so that many holes take little longer than one."""
        return max(1, round(whole * self.share))

    def fill(self, pixels: Pixels, origin: str = "") -> Fill:
        return Fill(self.hole, self.box, pixels, origin)


def find_gaps(canvas: Canvas, most_side: int = MOST_SIDE) -> list[Gap]:
    gaps, total = [], sum(area(hole.opacity) for hole in canvas.holes)
    for hole in canvas.holes:
        if hole.thin:
            box = hole.box.padded(MARK_REACH + round(2 * hole.thickness), canvas.size)
        else:
            box = canvas.window(hole)
        gaps.append(
            Gap(hole, box, canvas.cut(hole, box, fitted(box.size, most_side)), area(hole.opacity) / total)
        )
    return gaps
