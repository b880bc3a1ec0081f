"""BFE from end to end: a photo and a mask become a scene."""

from dataclasses import dataclass

import numpy as np

from eraselora.analyse.completion import complete
from eraselora.analyse.kinds import SURFACES, kind
from eraselora.analyse.locators.base import Found, Locator
from eraselora.analyse.look_alikes import find_look_alikes
from eraselora.analyse.partition import border_of, is_target, partition, surrounds
from eraselora.analyse.piles import find_rest_of_pile
from eraselora.analyse.reasoners.base import BadReply, Evidence, Guess, Reasoner
from eraselora.analyse.shadows.finding import find_shadows
from eraselora.imaging.resize import proxy, resize_mask, size_of
from eraselora.imaging.shapes import area, grow, pieces, share
from eraselora.imaging.thickness import thin_pieces
from eraselora.values.scene import Mask, Photo, Pixels, Scene, union
from eraselora.values.tags import LOOK_ALIKE, Tags, clean_tags

MAX_TARGETS = 4  # that get a name; all are erased


@dataclass(frozen=True)
class Analyst:
    reasoner: Reasoner
    locator: Locator
    names: dict[str, str]  # of the models, by role

    def prepare(self, photo: Photo) -> None:
        """Do the work that needs no mask, while a person is still painting one."""
        small = proxy(photo.rgb)
        self.locator.segmenter.features(small)
        self.locator.survey(small)

    def analyse(self, photo: Photo, mask: Mask) -> Scene:
        small = proxy(photo.rgb)
        small_mask = resize_mask(mask, size_of(small))
        found = self.locator.survey(small)
        others = [
            each.tag
            for each in found
            if each.confidence >= self.locator.trusted and not is_target(each, small_mask)
        ]
        tags, notes = self._describe(
            Evidence(small, small_mask, guess_targets(small_mask, found), clean_tags(others))
        )
        # The target's own tag is searched for too: its other instances are what grows back.
        found += self.locator.find(small, clean_tags([*tags.target, *tags.non_targets]), tags.background)
        # A wire or a speck has no rest and casts nothing. A far-off person is as thin, but is detected.
        detected = [each.mask & small_mask for each in found if is_target(each, small_mask)]
        bodies = union([small_mask & ~thin_pieces(small_mask), *detected])
        completion = complete(small, bodies, found, self.locator.segmenter) & ~small_mask
        whole = small_mask | completion
        found += self._look_alikes(small, whole, found)
        parts = partition(small, small_mask, tags, found, self.locator.trusted)
        objects = union([np.zeros_like(whole), *(instance.mask for instance in parts.instances)])
        return Scene(
            photo,
            mask,
            target=tags.target,
            non_targets=clean_tags(instance.tag for instance in parts.instances),
            background=parts.background,
            instances=parts.instances,
            completion=completion & ~objects,
            shadow=find_shadows(small, bodies | completion, objects),
            dropped=parts.dropped,
            notes=notes + parts.notes,
            models=dict(self.names),
        )

    def _look_alikes(self, photo: Pixels, mask: Mask, found: list[Found]) -> list[Found]:
        border = border_of(mask)
        # What the target lies on is searched, not skipped: its look-alikes lie there too.
        objects = [
            each.mask
            for each in found
            if each.confidence >= self.locator.trusted
            and kind(each.tag) not in SURFACES
            and (is_target(each, mask) or not surrounds(each, border))
        ]
        target = pieces(mask, 1)[0]
        # In a pile or a row, the detected neighbours of the target's size show what else to look for.
        peers = [each for each in objects if 0.5 < area(each) / area(target) < 2 and share(each, mask) < 0.5]
        segmenter = self.locator.segmenter
        masks = find_look_alikes(photo, [target, *peers], union([mask, *objects]), segmenter)
        masks += find_rest_of_pile(photo, target, objects + masks, union([mask, *objects, *masks]), segmenter)
        return [Found(LOOK_ALIKE, 1.0, each) for each in masks]

    def _describe(self, evidence: Evidence) -> tuple[Tags, list[str]]:
        for retry in (False, True):
            try:
                return self.reasoner.describe(evidence, retry=retry), []
            except BadReply as error:
                cause = error
        detected = clean_tags(guess.label or "" for guess in evidence.guesses)
        return Tags(detected), [f"The reasoner failed twice ({cause}); you can type the background tags."]


def guess_targets(mask: Mask, found: list[Found]) -> list[Guess]:
    """Split the mask into its objects, largest first: the detections in it, then what they leave."""
    guesses = []
    for piece in pieces(mask, MAX_TARGETS):
        left = piece.copy()
        inside = sorted(
            (each for each in found if is_target(each, piece)), key=lambda each: -share(piece, each.mask)
        )
        for each in inside:
            if share(piece, each.mask & left) > 0.12:  # less is something worn or held
                guesses.append(Guess(each.mask & piece, each.tag, each.confidence))
                left &= ~grow(each.mask, 4)
        if share(piece, left) > 0.75 and (not guesses or share(mask, piece) > 0.02):
            guesses.append(Guess(piece))
    return guesses[:MAX_TARGETS]
