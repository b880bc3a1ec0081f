"""The first pass of an evaluation: making every row's results, with one set of models loaded at a time."""

import gc
from collections.abc import Callable, Mapping

from tqdm import tqdm

from eraselora.eraser import Eraser
from eraselora.formats.files import digest
from eraselora.imaging.shapes import overlap
from eraselora.models.fingerprints import made_by
from eraselora.research.evaluation.case import Case
from eraselora.research.evaluation.ledger import Entry, Ledger
from eraselora.research.evaluation.meter import Meter
from eraselora.research.evaluation.plan import Plan, Run
from eraselora.values.errors import EraseError, first_line
from eraselora.values.scene import Pixels, Region, Scene
from eraselora.values.settings import MAX_SEED, ModelStage

Cases = Mapping[str, Callable[[], Case]]


def run_rows(plan: Plan, cases: Cases, ledger: Ledger) -> None:
    runs = {name: row for name, row in plan.rows.items() if isinstance(row, Run)}
    for models in dict.fromkeys(run.models for run in runs.values()):
        sharing = {name: run for name, run in runs.items() if run.models == models}
        _run_together(plan, sharing, cases, ledger)
        gc.collect()  # the next models may need the room


def _run_together(plan: Plan, runs: Mapping[str, Run], cases: Cases, ledger: Ledger) -> None:
    maker = _Maker(plan.eraser(next(iter(runs.values()))), plan.seed)
    for name, read in tqdm(cases.items(), ", ".join(runs)[:40], disable=None, leave=False):
        try:
            case = read()
        except Exception:  # the scoring pass meets the same error, and records it
            continue
        for row, run in runs.items():
            if (
                ledger.read(row, name).made_from == _key(case, run, plan)
                and ledger.picture(row, name).exists()
            ):
                continue
            try:
                pixels, entry = maker.make(case, run)
            except Exception as error:  # whatever one case does, the others still run
                ledger.write(row, name, Entry(error=sentence(error)))
                continue
            ledger.keep_picture(row, name, pixels)
            ledger.write(row, name, entry.model_copy(update={"made_from": _key(case, run, plan)}))


def _key(case: Case, run: Run, plan: Plan) -> str:
    return digest(case.digest, run.settings, plan.seed, made_by(run.models))


def sentence(error: Exception) -> str:
    return str(error) if isinstance(error, EraseError) else f"{type(error).__name__}: {first_line(error)}."


class _Maker:
    """The rows of one case share its analysis, and each is charged for it in full."""

    def __init__(self, eraser: Eraser, seed: int) -> None:
        self.eraser, self.seed = eraser, seed
        self._analysed: tuple[Case, Scene, Meter] | None = None
        self._unloadable: dict[str, EraseError] = {}

    def make(self, case: Case, run: Run) -> tuple[Pixels, Entry]:
        recipe, measured = run.recipe, {}
        engine = self.eraser.engine(recipe.method)
        self._load("draft")
        if engine.needs_gpu:
            self._load("diffusion")
            assert self.eraser.backbone is not None
            measured["parameters_m"] = self.eraser.backbone.denoiser.num_parameters() / 1e6

        scene, analysis = case.scene or Scene(case.photo, case.mask), Meter()
        uses_bfe = engine.trains(recipe) or recipe.exclusion or recipe.complete or recipe.shadows
        if uses_bfe and case.scene is None:
            scene, analysis = self._analyse(case)
            true = case.labels == Region.NON_TARGET
            if recipe.exclusion and true.any():
                measured["non_target_iou"] = overlap(scene.labels == Region.NON_TARGET, true)
        seed = (self.seed + scene.seed) % (MAX_SEED + 1)
        adapter = (
            self.eraser.erase(case.earlier, seed, **vars(recipe)).adapter
            if run.reuse and case.earlier
            else None
        )
        with Meter() as meter:
            result = meter.follow(
                self.eraser.stream(scene, seed, adapter=adapter, previews=False, **vars(recipe))
            )

        stages = {
            f"seconds_{stage}": seconds for stage, seconds in (analysis.seconds | meter.seconds).items()
        }
        measured |= stages | {
            "seconds": sum(stages.values()),
            "peak_gb": max(meter.peak_gb, analysis.peak_gb),
        }
        if meter.steps:
            measured["steps"] = meter.steps
        if result.adapter:
            measured["adapter_m"] = sum(weight.size for weight in result.adapter.weights.values()) / 1e6
        named = (
            [f"The target was named {', '.join(scene.target)}."] if analysis.seconds and scene.target else []
        )
        return result.pixels, Entry(models=result.models, notes=named + result.notes, measured=measured)

    def _analyse(self, case: Case) -> tuple[Scene, Meter]:
        if self._analysed is None or self._analysed[0] is not case:
            self._load("analysis")
            with Meter() as meter:
                scene = self.eraser.analyse_marked(case.photo, case.mask)
                meter.lap("analyse")
            self._analysed = case, scene, meter
        return self._analysed[1:]

    def _load(self, stage: ModelStage) -> None:
        """Outside the timing, and tried once."""
        if stage in self._unloadable:
            raise EraseError(str(self._unloadable[stage]))
        try:
            self.eraser.load(stage)
        except EraseError as error:
            self._unloadable[stage] = error
            raise
