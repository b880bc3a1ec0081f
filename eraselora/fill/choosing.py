"""Choosing among a diffusion model's samples and the draft that they started from, hole by hole."""

from collections.abc import Sequence
from dataclasses import replace

from eraselora.compose.canvas import Fill
from eraselora.fill.job import Filled, Job
from eraselora.imaging.plain import is_plain
from eraselora.values.settings import Recipe
from eraselora.values.sizes import resize_mask, size_of

DRAFT = "the draft"
NOT_SAMPLED = "Thin marks, and gaps in a plain surface, need no diffusion model."
LEAST_MERIT = 0.3  # for a sample to beat even a bad draft. Nonsense reaches 0.2


def needs_sampling(drafted: Fill, recipe: Recipe) -> bool:
    """Nothing beats a smooth fill of a plain surface, but the critic would take it for fog."""
    if drafted.hole.thin or not recipe.choose_best:
        return not drafted.hole.thin
    hole = resize_mask(drafted.hole.within(drafted.box), size_of(drafted.pixels))
    return not is_plain(drafted.pixels, hole)


def best_first(job: Job, sampled: Filled) -> Filled:
    """Each hole's fills in the critic's order, with words on which won."""
    assert sampled.draft is not None
    rankings = [
        _ranking(
            job, drafted, [fill for fills in sampled.ranked for fill in fills if fill.hole is drafted.hole]
        )
        for drafted in sampled.draft
    ]
    ranked, count = by_place(rankings), len(sampled.ranked)
    winners = [first.origin for first, *others in rankings if others]
    model, samples = sampled.models["fill"], "the sample" if count == 1 else f"all {count} samples"
    if (drafts := winners.count(DRAFT)) == len(winners):
        fill, where = f"{DRAFT}, which beat {samples} of {model}", ""
    else:
        fill = f"{model}; the best of {count + 1} fills: {' and '.join(dict.fromkeys(winners))}"
        where = f" in {drafts} of the {len(winners)} gaps"
    note = f"The draft won{where}: the critic rated it above {samples} that the diffusion model painted."
    return replace(
        sampled,
        ranked=ranked,
        models=sampled.models | {"fill": fill},
        notes=[note] * bool(drafts) + sampled.notes,
    )


def by_place(rankings: Sequence[Sequence[Fill]]) -> list[list[Fill]]:
    """Every hole's best fill, then every hole's second best, and so on."""
    count = max(map(len, rankings), default=1)
    return [[fills[min(place, len(fills) - 1)] for fills in rankings] for place in range(count)]


def _ranking(job: Job, drafted: Fill, samples: Sequence[Fill]) -> list[Fill]:
    if not (needs_sampling(drafted, job.recipe) and (judge := job.judge(drafted.hole))):
        return [drafted]
    fills = [replace(drafted, origin=DRAFT), *samples]
    merits = {fill: judged.merit for fill, judged in zip(fills, judge.fills(fills), strict=True)}
    merits[fills[0]] = max(merits[fills[0]], LEAST_MERIT)
    return sorted(fills, key=merits.__getitem__, reverse=True)
