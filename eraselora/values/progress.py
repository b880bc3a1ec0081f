"""What an erase reports while it runs. It can be pickled."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from PIL import Image

# The library reports the first three. The app adds the others, for what it does around them.
Stage = Literal["draft", "adapt", "sample", "analyse", "wait", "reanalyse", "choose"]


@dataclass(frozen=True, eq=False)
class Progress:
    """`step` of the stage's `steps` are done. A preview is the whole photo, reduced."""

    stage: Stage
    step: int
    steps: int
    preview: Image.Image | None = None
    losses: dict[str, float] = field(default_factory=dict)
    # With a preview of the adaptation: each background tag's share of the attention, from 0 to 1,
    # on a coarse grid over the whole photo. It is 0 outside the windows.
    tag_maps: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    # With those maps: each cell in the colour of its leading tag, and the non-targets black.
    puzzle: Image.Image | None = None
