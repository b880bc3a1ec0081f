"""BFE from end to end: a photo and a mask become a scene."""

from dataclasses import dataclass, field

import numpy as np

from eraselora.analyse.completion import complete
from eraselora.analyse.kinds import kind, kinds
from eraselora.analyse.locators.base import Found, Locator
from eraselora.analyse.look_alikes import find_look_alikes
from eraselora.analyse.partition import Partition, border_of, is_behind, is_target, partition
from eraselora.analyse.reasoners.base import BadReply, Guess, Query, Reasoner
from eraselora.analyse.selection import Selector
from eraselora.analyse.shadows import find_shadows
from eraselora.analyse.surfaces import around, by_colour, find_surfaces
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import grow, overlap, pieces, share
from eraselora.imaging.thickness import thin_pieces
from eraselora.models.memo import Memo
from eraselora.values.scene import Instance, Mask, Photo, Pixels, Scene, union
from eraselora.values.sizes import resize_mask, size_of
from eraselora.values.tags import LOOK_ALIKE, Tags, clean_tags

MAX_TARGETS = 4  # that get a name; all are erased
Survey = tuple[list[Instance], list[tuple[str, str]]]  # the surfaces, and the reasoner's transcript


@dataclass(frozen=True)
class Analyst:
    reasoner: Reasoner
    locator: Locator
    names: dict[str, str]  # of the models, by role
    _surveys: Memo[Survey] = field(init=False, default_factory=Memo)

    def prepare(self, photo: Photo) -> None:
        """Do the work that needs no mask, while a person is still painting one."""
        self._survey_surfaces(proxy(photo.rgb))

    def selector(self, photo: Pixels) -> Selector:
        return Selector(self.locator, proxy(photo))

    def analyse(self, photo: Photo, mask: Mask, earlier: Scene | None = None) -> Scene:
        small = proxy(photo.rgb)
        target, found = resize_mask(mask, size_of(small)), self.locator.survey(small)
        sure = [each for each in found if each.confidence >= self.locator.trusted]
        others = clean_tags(each.tag for each in sure if not is_target(each, target))
        query = Query(small, target, guess_targets(target, found), others)
        tags, notes = self._describe(query, earlier)
        # The target's own tag is searched for too: its other instances are what grows back.
        found += self.locator.find(small, clean_tags([*tags.target, *tags.non_targets]), tags.background)
        found += _missed(earlier.excluded, found) if earlier else []

        # A wire or a speck has no rest and casts nothing. A far-off person is as thin, but is detected.
        detected = [each.mask & target for each in found if is_target(each, target)]
        bodies = union([target & ~thin_pieces(target), *detected])
        completion = complete(small, bodies, found, self.locator.segmenter) & ~target
        if bodies.any():
            found += self._nameless_look_alikes(small, target | completion, sure)
        parts = partition(small, target, tags, found, self.locator.trusted)
        objects = union([np.zeros_like(target), *(instance.mask for instance in parts.instances)])
        shadows = find_shadows(small, bodies | completion, objects)
        surfaces = self._surfaces(query, ~(target | completion | objects), tags, parts)
        unplaced = set(tags.background) - {each.tag for each in surfaces}
        surfaces += [each for each in earlier.surfaces if each.tag in unplaced] if earlier else []
        background = clean_tags([*tags.background, *(each.tag for each in surfaces)])
        return Scene(
            photo,
            mask,
            target=tags.target,
            non_targets=clean_tags(instance.tag for instance in parts.instances),
            background=[tag for tag in background if kind(tag) not in parts.own],
            instances=parts.instances,
            completion=completion & ~objects,
            shadow=shadows.sure,
            dropped=parts.dropped,
            notes=notes + tags.notes + parts.notes,
            models=dict(self.names),
            surfaces=surfaces,
            doubtful_shadow=shadows.doubtful,
            transcript=query.transcript,
        )

    def _describe(self, query: Query, earlier: Scene | None) -> tuple[Tags, list[str]]:
        for retry in (False, True):
            try:
                return self.reasoner.describe(query, retry=retry), []
            except BadReply as error:
                failure = f"The reasoner failed twice ({error})"
        if earlier:
            tags = Tags(earlier.target, earlier.non_targets, earlier.background)
            return tags, [f"{failure}, so the first breakdown's names stand."]
        detected = clean_tags(guess.label or "" for guess in query.guesses)
        return Tags(detected), [f"{failure}; you can type the background tags."]

    def _nameless_look_alikes(self, photo: Pixels, mask: Mask, sure: list[Found]) -> list[Found]:
        """What the target lies on is searched, not skipped: its look-alikes lie there too."""
        border = border_of(mask)
        known = union([mask, *(each.mask for each in sure if not is_behind(each, border))])
        (largest,) = pieces(mask, 1)
        found = [
            Found(LOOK_ALIKE, 1.0, each)
            for each in find_look_alikes(photo, largest, known, self.locator.segmenter)
        ]
        # Paving is like the pattern that is marked on it, but it is the ground and not another of them.
        own_border = border_of(largest)
        return [each for each in found if not is_behind(each, own_border)]

    def _surfaces(self, query: Query, clean: Mask, tags: Tags, parts: Partition) -> list[Instance]:
        """Where each background tag lies. If the reasoner gave none, they are the surveyed surfaces."""
        photo, hole, surfaces = query.photo, query.mask, list(parts.behind)
        if tags.background:
            unplaced = [
                tag for tag in tags.background if kind(tag) not in kinds(each.tag for each in surfaces)
            ]
            surfaces += [Instance(each.tag, each.mask) for each in self.locator.find(photo, unplaced)]
        else:
            rest = clean & ~union([hole, *(each.mask for each in surfaces)])
            surveyed, transcript = self._survey_surfaces(photo)
            query.transcript.extend(transcript)
            for each in around(hole, surveyed, rest):
                is_named = each.tag and kind(each.tag) not in parts.own
                surfaces.append(each if is_named else Instance(by_colour(photo, each.mask), each.mask))
        return [Instance(each.tag, each.mask & clean) for each in surfaces if kind(each.tag) not in parts.own]

    def _survey_surfaces(self, photo: Pixels) -> Survey:
        """Find and name the surfaces between the detected objects. It needs no mask."""

        def survey() -> Survey:
            asked = Query(photo, np.zeros(photo.shape[:2], bool), [], [])
            sure = (
                each.mask for each in self.locator.survey(photo) if each.confidence >= self.locator.trusted
            )
            between = ~union([asked.mask, *sure])
            masks = find_surfaces(photo, self.locator.segmenter.grid(photo), between)
            names = self.reasoner.name_surfaces(asked, [each & between for each in masks])
            return list(map(Instance, names, masks)), asked.transcript

        return self._surveys.get(photo, survey)


def guess_targets(mask: Mask, found: list[Found]) -> list[Guess]:
    """Split the mask into its objects, largest first: the detections in it, then what they leave."""
    guesses = []
    for piece in pieces(mask, MAX_TARGETS):
        left = piece.copy()
        inside = (each for each in found if is_target(each, mask) or overlap(each.mask, mask) > 0.3)
        for each in sorted(inside, key=lambda each: -overlap(piece, each.mask) * each.confidence):
            if share(piece, each.mask & left) > 0.2:  # less is something worn or held
                guesses.append(Guess(each.mask & piece, each.tag))
                left &= ~grow(each.mask, 4)
        if share(piece, left) > 0.75 and (not guesses or share(mask, piece) > 0.1):
            guesses.append(Guess(piece))
    return guesses[:MAX_TARGETS]


def _missed(instances: list[Instance], found: list[Found]) -> list[Found]:
    return [
        Found(each.tag, 1.0, each.mask)
        for each in instances
        if not any(overlap(each.mask, other.mask) > 0.5 for other in found)
    ]
