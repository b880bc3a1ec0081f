"""A reasoner for models too small to write JSON: one-noun questions, each about one thing.

A wrong tag is worse than none. So the detector's label stands wherever there is one, and a surface
gets a name only from a list of those that surfaces have.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eraselora.analyse.kinds import kind, kinds
from eraselora.analyse.reasoners.base import Chat, Guess, Query, Reasoner
from eraselora.analyse.reasoners.regions import RegionReader
from eraselora.analyse.surfaces import crop_of
from eraselora.imaging.shapes import Box
from eraselora.imaging.thickness import thin_pieces
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import size_of
from eraselora.values.tags import Tags, clean_tag, clean_tags

MAX_TOKENS = 6
OBJECT = "What is the main object in this picture? Answer with one noun."
SURFACE = "What is in the background? Answer with one noun."
# Each line is one surface's name, and the other words for it.
SURFACES = [
    line.split()
    for line in (
        *("sky clouds", "grass field", "trees tree forest leaves plants", "water ocean sea lake river"),
        *("sand beach", "snow", "ground dirt", "rocks rock", "mountains mountain hills", "road street"),
        *("building buildings", "wall walls", "floor carpet", "ceiling", "fence", "window windows", "wood"),
    )
]
# Echoes of the question, and answers that would fit any picture.
_EMPTY_WORDS = set("answer noun one what is are it this there yes no none nothing".split())
_VAGUE = kinds("object thing picture image photo surface background color".split())
_SURROUNDINGS = kinds("sky grass water sand snow ground road wall floor ceiling".split())


@dataclass(frozen=True)
class NounReasoner(Reasoner):
    chat: Chat
    regions: RegionReader | None = None  # answers for every surface from one look at the photo

    def describe(self, query: Query, *, retry: bool) -> Tags:
        names = (guess.label or self._name(query, guess) for guess in query.guesses)
        return Tags(clean_tags(names), query.others)

    def name_surfaces(self, query: Query, surfaces: Sequence[Mask]) -> list[str]:
        names = self._ask_about(query, surfaces)
        return [name if _may_be(name, each) else "" for name, each in zip(names, surfaces, strict=True)]

    def _ask_about(self, query: Query, surfaces: Sequence[Mask]) -> list[str]:
        if self.regions:
            names = self.regions.choose(query.photo, surfaces, SURFACE, SURFACES)
            return [query.noted(SURFACE, name) for name in names]
        answers = (kind(self._noun(query, crop_of(query.photo, each), SURFACE)) for each in surfaces)
        return [next((words[0] for words in SURFACES if answer in kinds(words)), "") for answer in answers]

    def _name(self, query: Query, guess: Guess) -> str:
        if thin_pieces(guess.mask).any():  # the model would name what lies around it
            return ""
        box = Box.around(guess.mask)
        # Square, because the model stretches whatever it is given to a square.
        square = box.squared(max(32, max(box.size) * 6 // 5), size_of(query.photo))
        name = self._noun(query, query.photo[square.slices], OBJECT)
        return "" if kind(name) in _SURROUNDINGS else name

    def _noun(self, query: Query, crop: Pixels, question: str) -> str:
        """The model's answer, or "" if that is not a name."""
        reply = query.noted(question, self.chat.ask([crop], question, MAX_TOKENS))
        words = (answer := clean_tag(reply.partition(".")[0])).split()
        return "" if len(words) > 3 or _EMPTY_WORDS.intersection(words) or kind(answer) in _VAGUE else answer


def _may_be(name: str, surface: Mask) -> bool:
    """The model sees only the surface, and takes any dull one for sky. What is overhead lies high."""
    upper, lower = np.array_split(surface, 2)
    return name not in ("sky", "ceiling") or bool(upper.sum() > lower.sum())
