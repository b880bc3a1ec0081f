"""The second pass of an evaluation: scoring every row's results."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from eraselora.formats.files import digest
from eraselora.formats.photos.read import pictures_in, read_photo
from eraselora.imaging.resize import resize
from eraselora.models.fingerprints import made_by, revision, versions
from eraselora.research.evaluation.case import Case
from eraselora.research.evaluation.datasets import named_picture
from eraselora.research.evaluation.ledger import Entry, Ledger
from eraselora.research.evaluation.plan import Plan, Run
from eraselora.research.evaluation.running import Cases, sentence
from eraselora.research.evaluation.scoring import Scorer
from eraselora.values.errors import EraseError
from eraselora.values.scene import Photo, Pixels, Region
from eraselora.values.sizes import size_of

SAME_SHAPE = 0.03  # tools round a picture's sides to their own multiples


class Results:
    """Where each row's pictures are."""

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        self.rows, self.ledger = plan.rows, ledger
        self._listed = {row: pictures_in(row) for row in plan.rows.values() if isinstance(row, Path)}

    def pixels(self, row: str, name: str, case: Case) -> Pixels:
        """At the photo's size."""
        source, size = self.rows[row], size_of(case.photo.rgb)
        if source is None:
            return case.photo.rgb
        if isinstance(source, Run):
            if not (entry := self.ledger.read(row, name)).made_from:
                raise EraseError(entry.error or "It was not run.")
            return read_photo(self.ledger.picture(row, name)).rgb
        pixels = read_photo(named_picture(source, name, self._listed[source])).rgb
        if abs(np.log(pixels.shape[1] / pixels.shape[0] * size[1] / size[0])) > SAME_SHAPE:
            raise EraseError(
                f"The result {name} has another shape than its photo; save it at the photo's size."
            )
        return resize(pixels, size)


def score_rows(plan: Plan, cases: Cases, ledger: Ledger, scorer: Scorer) -> None:
    """A failed result is scored as the untouched photo, so that failing never improves a mean."""
    results, labeller = Results(plan, ledger), plan.eraser(plan.base)
    for name, read in tqdm(cases.items(), "scoring", disable=None, leave=False):
        entries = {row: ledger.read(row, name) for row in plan.rows}
        try:
            case = labelled = read()
        except Exception as error:
            for row in plan.rows:
                ledger.write(row, name, Entry(error=sentence(error)))
            continue
        for row, entry in entries.items():
            try:
                pixels, entry.error = results.pixels(row, name, case), ""
            except EraseError as error:
                pixels, entry = (
                    case.photo.rgb,
                    entry.model_copy(update={"error": str(error), "made_from": ""}),
                )
            if not isinstance(plan.rows[row], Run):
                entry.made_from, entry.measured, entry.models, entry.notes = "", {}, {}, []
            entry.look_alike = case.look_alike
            if entry.scored_from != _key(plan, case, pixels) or entry.reasons:
                try:
                    if labelled.others is None:
                        found = labeller.analyse_marked(case.photo, case.mask).labels
                        labelled = replace(case, others=found == Region.NON_TARGET)
                    entry.scores, entry.reasons = scorer.score(labelled, pixels)
                    entry.scored_from, entry.labels_from = _key(plan, case, pixels), case.labels_from
                except Exception as error:
                    entry.error, entry.scores, entry.scored_from = sentence(error), {}, ""
            ledger.write(row, name, entry)


def _key(plan: Plan, case: Case, pixels: Pixels) -> str:
    labeller = case.others is None and (plan.base.settings, made_by(plan.base.models))
    scorers = versions(), plan.features, plan.features and revision(plan.features), plan.judge, labeller
    return digest(case.digest, case.target, scorers, Case(Photo(pixels), case.mask).digest)
