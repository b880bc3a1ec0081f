"""BFE from end to end: a photo and a mask become a scene."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from eraselora.analyse.belongings import left_behind
from eraselora.analyse.completion import complete
from eraselora.analyse.kinds import kind, kinds
from eraselora.analyse.locators.base import Found, Locator
from eraselora.analyse.look_alikes import find_look_alikes
from eraselora.analyse.naming import NameFinder
from eraselora.analyse.partition import border_of, is_behind, is_target, partition
from eraselora.analyse.reasoners.base import BadReply, Guess, Query, Reasoner
from eraselora.analyse.selection import Selector
from eraselora.analyse.shadows import find_shadows
from eraselora.analyse.surfaces import colour_name, find_surfaces
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import grow, overlap, pieces, share
from eraselora.imaging.thickness import thin_pieces
from eraselora.values.scene import Instance, Mask, Photo, Pixels, Scene, union
from eraselora.values.sizes import resize_mask, size_of
from eraselora.values.tags import BY_COLOUR, LOOK_ALIKE, Tags, clean_tags

MAX_TARGETS = 4  # that get a name; all are erased
FITS = 0.6  # the overlap with a marked object from which a doubtful detection may name it


@dataclass(frozen=True)
class Analyst:
    reasoner: Reasoner
    locator: Locator
    names: dict[str, str]  # of the models, by role
    load_open_locator: Callable[[], Locator] | None = None

    @property
    def finder(self) -> NameFinder:
        return NameFinder(self.locator, self.load_open_locator)

    def prepare(self, photo: Photo) -> None:
        """Do the work that needs no mask, while a person is still painting one."""
        self.locator.survey(small := proxy(photo.rgb))
        self.reasoner.prepare(small)

    def selector(self, photo: Pixels) -> Selector:
        return Selector(self.finder, proxy(photo))

    def separate(self, photo: Photo, mask: Mask, earlier: Scene | None = None) -> Scene:
        """The three labels, which are all that a copied fill needs. `with_surfaces` completes the scene."""
        small, trusted = proxy(photo.rgb), self.locator.trusted
        target, found = resize_mask(mask, size_of(small)), self.locator.survey(small)
        sure = [each for each in found if each.confidence >= trusted]
        others = clean_tags(each.tag for each in sure if not is_target(each, target))
        query = Query(small, target, guess_targets(target, found, trusted), others)
        named_by = self._credit("locator", (each.tag for each in found))
        tags, credits = self._describe(query, earlier, named_by)
        named_by |= credits | self._credit("segmenter", [LOOK_ALIKE])
        # The target's own tag is searched for too: its other instances are what grows back.
        found += self.locator.find(small, clean_tags([*tags.target, *tags.non_targets]), tags.background)
        if earlier:
            found += _missed(earlier.excluded, found)
            named_by = earlier.named_by | named_by

        # A wire or a speck has no rest and casts nothing. A far-off person is as thin, but is detected.
        detected = [each.mask & target for each in found if is_target(each, target)]
        bodies = union([target & ~thin_pieces(target), *detected])
        completion = complete(small, bodies, found, self.locator.segmenter) & ~target
        if bodies.any():
            found += self._nameless_look_alikes(small, target | completion, sure)
        parts = partition(small, target, tags, found, trusted)
        objects = union([np.zeros_like(target), *(instance.mask for instance in parts.instances)])
        shadows = find_shadows(small, bodies | completion, objects)

        surfaces = self._located(small, tags.background, parts.behind, earlier)
        surfaces = [each for each in surfaces if kind(each.tag) not in parts.own]
        background = [tag for tag in tags.background if kind(tag) not in parts.own]
        background = clean_tags([*background, *(each.tag for each in surfaces)])
        non_targets = clean_tags(each.tag for each in parts.instances)
        clean = ~(target | completion | objects)
        return Scene(
            photo,
            mask,
            target=tags.target,
            non_targets=non_targets,
            background=background,
            instances=parts.instances,
            completion=completion & ~objects,
            shadow=shadows.sure,
            dropped=parts.dropped,
            notes=tags.notes + parts.notes,
            models=dict(self.names),
            surfaces=[Instance(each.tag, each.mask & clean) for each in surfaces],
            doubtful_shadow=shadows.doubtful,
            held=left_behind(target | completion, found),
            transcript=query.transcript,
            named_by={
                tag: named_by[tag] for tag in (*tags.target, *non_targets, *background) if tag in named_by
            },
        )

    def with_surfaces(self, scene: Scene) -> Scene:
        """If only the detector has named any background, the surfaces around the target are added."""
        if any(scene.named_by.get(tag) != self._model("locator") for tag in scene.background):
            return scene
        small = proxy(scene.photo.rgb)
        hole = union(
            resize_mask(each, size_of(small)) for each in (scene.mask, scene.completion) if each is not None
        )
        clean = ~union([hole, *(each.mask for each in scene.excluded)])
        known = union([hole, *(each.mask for each in scene.surfaces)])
        masks = find_surfaces(small, hole, clean, known, self.locator.segmenter)
        query = Query(small, hole, [], [], list(scene.transcript))
        surfaces, named_by = list(scene.surfaces), dict(scene.named_by)
        for mask, name in zip(masks, self.reasoner.name_surfaces(query, masks), strict=True):
            is_named, colour = name and kind(name) not in kinds(scene.target), colour_name(small, mask)
            tag = name if is_named else f"{colour} surface"  # which cannot be wrong
            if is_named and (same := _called(tag, surfaces)) and colour_name(small, same.mask) != colour:
                tag = f"{colour} {tag}"  # another wall needs a switch of its own
            if same := _called(tag, surfaces):
                surfaces[surfaces.index(same)] = Instance(same.tag, same.mask | mask)
            else:
                surfaces.append(Instance(tag, mask))
                named_by.setdefault(tag, self._model("reasoner") if is_named else BY_COLOUR)
        background = clean_tags([*scene.background, *(each.tag for each in surfaces)])
        return replace(
            scene, background=background, surfaces=surfaces, named_by=named_by, transcript=query.transcript
        )

    def _model(self, role: str) -> str:
        return self.names.get(role, role)

    def _credit(self, role: str, tags: Iterable[str]) -> dict[str, str]:
        return dict.fromkeys(tags, self._model(role))

    def _describe(
        self, query: Query, earlier: Scene | None, detected: Iterable[str]
    ) -> tuple[Tags, dict[str, str]]:
        """The tags, and who gave those that are not the detector's."""
        for retry in (False, True):
            try:
                tags = self.reasoner.describe(query, retry=retry)
            except BadReply as error:
                failure = f"The reasoner failed twice ({error})"
            else:
                own = {*tags.target, *tags.non_targets}.difference(detected)
                return tags, self._credit("reasoner", [*own, *tags.background])
        if earlier:
            notes = [f"{failure}, so the first breakdown's names stand."]
            return Tags(earlier.target, earlier.non_targets, earlier.background, notes), earlier.named_by
        labels = clean_tags(guess.label or "" for guess in query.guesses)
        return Tags(labels, notes=[f"{failure}; you can type the background tags."]), {}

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

    def _located(
        self, photo: Pixels, tags: list[str], behind: list[Instance], earlier: Scene | None
    ) -> list[Instance]:
        """Where the background tags lie, as far as that can be found."""
        unplaced = [tag for tag in tags if kind(tag) not in kinds(each.tag for each in behind)]
        surfaces = behind + [each.instance for each in self.locator.find(photo, unplaced)]
        missing = set(tags) - {each.tag for each in surfaces}
        return surfaces + [each for each in (earlier.surfaces if earlier else ()) if each.tag in missing]


def guess_targets(mask: Mask, found: list[Found], trusted: float) -> list[Guess]:
    """Split the mask into its objects, largest first: the detections in it, then what they leave."""
    guesses = []
    for piece in pieces(mask, MAX_TARGETS):
        left = piece.copy()
        inside = (each for each in found if is_target(each, mask) or overlap(each.mask, mask) > 0.3)
        for each in sorted(inside, key=lambda each: -overlap(piece, each.mask) * each.confidence):
            is_credible = each.confidence >= trusted or overlap(piece, each.mask) > FITS
            if is_credible and share(piece, each.mask & left) > 0.2:  # less is something worn or held
                guesses.append(Guess(each.mask & piece, each.tag))
                left &= ~grow(each.mask, 4)
        if share(piece, left) > 0.75 and (not guesses or share(mask, piece) > 0.1):
            guesses.append(Guess(piece))
    return guesses[:MAX_TARGETS]


def _called(tag: str, surfaces: list[Instance]) -> Instance | None:
    """The detector's "dining table" answers to "table" too."""
    return next((each for each in surfaces if tag in (each.tag, kind(each.tag))), None)


def _missed(instances: list[Instance], found: list[Found]) -> list[Found]:
    return [
        Found(each.tag, 1.0, each.mask)
        for each in instances
        if not any(overlap(each.mask, other.mask) > 0.5 for other in found)
    ]
