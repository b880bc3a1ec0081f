"""The pipeline: analyse, draft, adapt, sample, paste back.

torch is imported where a model is first needed, so that `import eraselora` is quick.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eraselora.analyse.kinds import possible_backgrounds
from eraselora.fill.draft.sharpeners import compile_fills
from eraselora.fill.engines import Engine, choose_engine, engine_named
from eraselora.fill.finishing import finished
from eraselora.fill.job import Filling, Job
from eraselora.fill.judging import rate
from eraselora.formats.adapter import Adapter
from eraselora.formats.critic_head import load_head
from eraselora.formats.files import digest
from eraselora.formats.photos.masks import check_mask, read_mask
from eraselora.formats.photos.read import Picture, read_photo
from eraselora.imaging.loops import is_loops
from eraselora.models.inpainters import Inpainter, Unavailable, load_inpainter
from eraselora.result import Result
from eraselora.values.errors import EraseError
from eraselora.values.plans import CardPlan, plan_for
from eraselora.values.progress import Progress
from eraselora.values.scene import Mask, Photo, Pixels, Scene
from eraselora.values.settings import (
    CRITIC,
    MAX_SEED,
    MINIATURE,
    MINIATURE_SIDE,
    PROFILES,
    ModelStage,
    Recipe,
    check_number,
    resolve,
)
from eraselora.values.sizes import size_of

if TYPE_CHECKING:
    from eraselora.analyse.analyst import Analyst
    from eraselora.analyse.selection import Corners, Detection, Point
    from eraselora.fill.draft.layout import LayoutModel
    from eraselora.models.backbones.base import Backbone
    from eraselora.models.critic import Critic


class Eraser:
    """Removes objects from photos. Models load on first use.

    `profile` is "cpu", "gpu", "paper" or "miniature"; the default is "gpu" where a CUDA card can hold it.
    That one is fitted to the card's memory, or to `memory` gigabytes. Other keywords override any field
    of `settings.Models` or `settings.Recipe`.
    """

    def __init__(self, profile: str | None = None, *, memory: float | None = None, **overrides: Any) -> None:
        self.profile, self.plan = profile or "", None
        if profile in (None, "gpu"):
            self.profile, self.plan = _fit_to_card(profile, overrides.get("device"), memory)
        overrides = {**(self.plan.changes if self.plan else {}), **overrides}
        self.models, self.recipe = resolve(self.profile, **overrides)
        self._overridden = set(overrides)
        engine_named(self.recipe.method)
        self._merged: Adapter | None = None

    @cached_property
    def analyst(self) -> "Analyst":
        from eraselora.analyse.catalogue import load_analyst

        return load_analyst(self.models, self.analysis_device, lambda: self.backbone)

    @property
    def analysis_device(self) -> str | None:
        return self.models.device or ("cpu" if self.profile == "cpu" else None)

    @cached_property
    def backbone(self) -> "Backbone | None":
        if (name := self.models.backbone) is None:
            return None
        from eraselora.models.backbones import load_backbone
        from eraselora.models.loading import choose_device

        return load_backbone(name, choose_device(name, self.models.device), t5=self.models.t5)

    @cached_property
    def layout(self) -> "LayoutModel | None":
        if (name := self.models.layout) is None:
            return None
        from eraselora.fill.draft.layout import LayoutModel
        from eraselora.models.loading import choose_device

        return LayoutModel(name, choose_device(name, self.analysis_device))

    @cached_property
    def inpainter(self) -> "Inpainter | Unavailable | None":
        return load_inpainter(self.models.inpainter) if self.models.inpainter else None

    @cached_property
    def critic(self) -> "Critic | None":
        if (name := self.models.ranker) is None:
            return None
        from eraselora.models.critic import Critic
        from eraselora.models.loading import choose_device

        return Critic(
            name, load_head(self.models.critic or CRITIC), choose_device(name, self.analysis_device)
        )

    def load(self, *stages: ModelStage) -> None:
        """Load those stages' models now, or all. The backbone goes first, since it may be gated."""
        loaders: dict[ModelStage, Callable[[], object]] = {
            "diffusion": lambda: (self.backbone, compile_fills()),
            "draft": lambda: (self.inpainter, self.layout, self.critic, compile_fills()),
            "analysis": lambda: self.analyst,
        }
        for stage in stages or loaders:
            loaders[stage]()

    def check_fits_photos(self) -> None:
        if self.models.backbone == MINIATURE:
            raise EraseError(
                "The miniature knows only its own small drawings; use --profile cpu for a photo."
            )

    def engine(self, method: str | None = None) -> Engine:
        """What runs for that method, or for the recipe's."""
        return choose_engine(method or self.recipe.method, has_backbone=self.models.backbone is not None)

    def recipe_with(self, changes: Mapping[str, Any]) -> Recipe:
        """The recipe as it will really run, with those changes and with what its method fixes."""
        recipe = self.recipe.changed(**changes)
        choose_best = recipe.choose_best and bool(self.models.ranker)
        return recipe.changed(**self.engine(recipe.method).fixed, choose_best=choose_best)

    def settings_from(self, scene: Scene) -> dict[str, Any]:
        """The scene's own settings, less those that this eraser was given."""
        return _without(scene.settings, self._overridden)

    def settings_to_save(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """What a scene must hold for this eraser, or its profile's plain one, to run with those changes."""
        recipe = self.recipe.changed(**changes)
        return recipe.changes_from(PROFILES[self.profile][1]) | recipe.changes_from(self.recipe)

    def replay_key(self, scene: Scene, seed: int, changes: Mapping[str, Any]) -> str:
        """A digest of the model, settings, seed and tags of an erase."""
        recipe = self.recipe.changed(**changes)
        model = self.models.backbone if self.engine(recipe.method).needs_gpu else self.models.layout
        settings = recipe.changes_from(PROFILES[self.profile][1])
        return digest(model, settings, seed, scene.target, scene.non_targets, scene.background)

    def replay(self, scene: Scene, seed: int, changes: Mapping[str, Any]) -> tuple[int, Adapter | None]:
        """The variant to show and the adapter to use, if this is the erase that the scene was saved from."""
        if (replay := scene.replay) is None or replay.key != self.replay_key(scene, seed, changes):
            return 0, None
        tags = possible_backgrounds(scene.background, scene.target)
        return replay.variant, Adapter(replay.adapter, tags) if replay.adapter else None

    def detect(self, image: Picture | Photo) -> list["Detection"]:
        """The objects that are surely in the photo, the largest first: each name, box and area.

        After them come the distractions, if there are any: "bystanders", "wires" and "dust".
        """
        pixels = read_photo(image).rgb
        with self._analysing():
            return self.analyst.selector(pixels).detections(size_of(pixels))

    def select(
        self,
        image: Picture | Photo,
        name: str = "",
        *,
        points: Sequence["Point"] = (),
        boxes: Sequence["Corners"] = (),
        keep: Sequence["Point"] = (),
        belongings: bool = False,
    ) -> Mask:
        """Every object of that name, or of a list such as "cats and dogs", and all at the points and boxes.

        "bystanders", "wires" and "dust" are names too. What is at a point of `keep` is spared.
        `belongings` adds what the people among them wear or hold.
        """
        from eraselora.analyse.selection import mask_of, read_places

        if not isinstance(name, str):
            raise EraseError('The names are one text, such as "cats and dogs".')
        places, pixels = read_places(points, boxes, keep), read_photo(image).rgb
        with self._analysing():
            selector = self.analyst.selector(pixels)
            picks = selector.chosen(size_of(pixels), name, *places)
        return mask_of([pick for pick in picks if belongings or not pick.owner], size_of(pixels))

    def analyse(self, image: Picture | Photo, mask: Picture, *, invert_mask: bool = False) -> Scene:
        """Name the target, the other objects and the background, and label every pixel."""
        photo = read_photo(image)
        scene = self.analyse_marked(photo, read_mask(mask, photo.rgb, invert=invert_mask))
        scene.sources = source_files(image, mask)
        return scene

    def analyse_marked(self, photo: Photo, mask: Mask) -> Scene:
        """`analyse` for a photo and a mask that have been read and checked already."""
        return self.with_surfaces(self.separate(photo, mask))

    def separate(
        self, photo: Photo, mask: Mask, earlier: Scene | None = None, *, loops: bool = True
    ) -> Scene:
        """The first part of `analyse_marked`: the three labels, perhaps without background tags.

        `earlier` is what smaller models made of them. It stands wherever these models fail.
        """
        meant = self.without_loops(photo.rgb, mask) if loops else mask
        with self._analysing():
            scene = self.analyst.separate(photo, meant, earlier)
        if meant is not mask:
            scene.notes.append("The mask has a loop, so what it goes around is erased in its place.")
        return scene

    def with_surfaces(self, scene: Scene) -> Scene:
        """The second part, which a fill needs only if `reads_tags`."""
        with self._analysing():
            return self.analyst.with_surfaces(scene)

    def reads_tags(self, changes: Mapping[str, Any]) -> bool:
        recipe = self.recipe.changed(**changes)
        return (engine := self.engine(recipe.method)).needs_gpu or engine.trains(recipe)

    def without_loops(self, photo: Pixels, mask: Mask) -> Mask:
        """The mask with each loop's object in that loop's place, or the same mask if it has none."""
        if not (self.recipe.complete and is_loops(photo, mask)):
            return mask
        with self._analysing():
            return self.analyst.selector(photo).without_loops(mask)

    @contextmanager
    def _analysing(self) -> Iterator[None]:
        from eraselora.models.loading import CPU, enough_memory, moved, quiet

        makes_room = self.models.offload == "both" and self.models.locator != "seg4diff"
        with (
            enough_memory(),
            quiet(),
            moved(self.backbone.parts if makes_room and self.backbone else [], CPU),
        ):
            yield

    def erase(
        self, scene: Scene, seed: int | None = None, *, adapter: Adapter | None = None, **changes: Any
    ) -> Result:
        """The photo without the target.

        With an `adapter` from an earlier result, nothing is trained, unless its own training was cut short.
        Other keywords change the recipe for this photo alone.
        """
        (result,) = deque(self.stream(scene, seed, adapter=adapter, previews=False, **changes), maxlen=1)
        assert isinstance(result, Result)
        return result

    def stream(
        self,
        scene: Scene,
        seed: int | None = None,
        *,
        adapter: Adapter | None = None,
        draft: Result | None = None,
        previews: bool = True,
        deadline: float = math.inf,
        finish_now: Callable[[], bool] = lambda: False,
        **changes: Any,
    ) -> Generator[Progress | Result, None, None]:
        """`erase`, step by step, with the result last. Closing the generator cancels the work.

        The adaptation ends early, and sampling begins, once `finish_now()` is true or when that
        is needed to be done by `deadline`, a value of `time.monotonic()`. `draft` is this photo's
        result by the draft method, perhaps from another process; sampling starts from it.
        """
        check_number("seed", seed := scene.seed if seed is None else seed, 0, MAX_SEED)
        seed, changes = int(seed), _without(self.settings_from(scene), set(changes)) | changes
        variant, saved = self.replay(scene, seed, changes)
        options = {"adapter": adapter or saved, "draft": draft, "previews": previews}
        job = self.job(scene, seed, changes, **options, deadline=deadline, finish_now=finish_now)
        yield finished(job, (yield from self.fill(job))).preferring(variant)

    def job(self, scene: Scene, seed: int, changes: Mapping[str, Any], **options: Any) -> Job:
        """The first part of `stream`, for a caller that finishes the fills elsewhere."""
        check_mask(scene.mask)
        if max(scene.mask.shape) > MINIATURE_SIDE:
            self.check_fits_photos()
        recipe = self.recipe_with(changes)
        if options.get("adapter") and not self.engine(recipe.method).adapts_by:
            raise EraseError(f"The {recipe.method} method takes no adapter; drop one of the two.")
        return Job.of(scene, recipe, seed, self, merged=self._merged, **options)

    def fill(self, job: Job) -> Filling:
        """The second part, which is all that may need a GPU."""
        from eraselora.models.loading import enough_memory

        with enough_memory():
            filled = yield from self.engine(job.recipe.method).run(job)
        return replace(filled, models=filled.models | ({"plan": str(self.plan)} if self.plan else {}))

    def rate(self, picture: Picture | Photo, mask: Picture) -> float:
        """From 0 to 1: how well the marked part of any picture passes for a photograph.

        Parts that lie apart are rated one by one, and the worst counts.
        """
        pixels = read_photo(picture).rgb
        marked = read_mask(mask, pixels)
        if self.critic is None:
            raise EraseError("Rating a picture needs a ranker, and this eraser has none.")
        return rate(self.critic, pixels, marked)

    def merge(self, adapter: Adapter) -> None:
        """Add an adapter to this eraser's backbone, as the paper does. Later photos skip the training.

        This cannot be undone, and it suits photos of the adapter's own scene only.
        """
        from eraselora.fill.brsa.lora import merge

        if self.backbone is None:
            raise EraseError("An adapter needs the backbone it was trained on; name that with --backbone.")
        merge(self.backbone, adapter)
        self._merged, self.recipe = adapter, self.recipe.changed(steps=0)

    @property
    def backbone_title(self) -> str | None:
        toy = "the miniature (a toy that only knows 64 px drawings)"
        return toy if self.models.backbone == MINIATURE else self.models.backbone


def _without(settings: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    """A learning rate goes with the rank that it was chosen for."""
    names = names | {"learning_rate"} if "rank" in names else names
    return {name: value for name, value in settings.items() if name not in names}


def source_files(*inputs: object) -> tuple[Path, ...]:
    """The files behind paths, and behind images that Pillow opened."""
    names = [getattr(each, "filename", each) for each in inputs]
    return tuple(Path(name).resolve() for name in names if isinstance(name, str | os.PathLike) and name)


def _fit_to_card(
    profile: str | None, device: str | None, memory: float | None
) -> tuple[str, CardPlan | None]:
    from eraselora.models.loading import find_gpu

    if memory is not None:
        check_number("memory", memory, 1, 10_000, float)
    if (gpu := find_gpu(device)) is None:  # ZeroGPU shows one too
        return profile or "cpu", None
    device, gigabytes = gpu[0], memory or gpu[1]
    plan = plan_for(gigabytes, unified=device == "mps")
    if profile is None and (plan is None or device == "mps"):
        return "cpu", None
    if plan is None:
        raise EraseError(f"The gpu profile does not fit in {gigabytes:.0f} GB; use --profile cpu.")
    if device == "mps":  # its attention may hold the whole matrix, which a large window makes huge
        plan = replace(plan, changes={**plan.changes, "device": device, "window_growth": 1})
    return "gpu", plan
