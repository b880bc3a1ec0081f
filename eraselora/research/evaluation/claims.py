"""The paper's claims, each as a pair of methods, and the verdict that a report's figures give it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from eraselora.research.evaluation.ledger import Entry
from eraselora.research.evaluation.metrics import METRICS
from eraselora.research.evaluation.presets import PRESETS
from eraselora.research.evaluation.statistics import is_clear, mean_interval

Pair = tuple[str, str]  # the method that should win, and the other


@dataclass(frozen=True)
class Claim:
    text: str
    methods: Pair
    drafts: Pair | None = None  # the same question, put to the layout model
    metric: str = "bg_sim"
    look_alikes_only: bool = False

    def pair(self, *, has_backbone: bool) -> Pair | None:
        return self.methods if has_backbone else self.drafts

    @property
    def published(self) -> float | None:
        """The paper's gain, on Open Images."""
        for table in (PRESETS[name].published("")[1] for name in ("table2", "table3", "table4")):
            if all(self.metric in table.get(name, {}) for name in self.methods):
                return table[self.methods[0]][self.metric] - table[self.methods[1]][self.metric]
        return None


_ADAPTING = Claim("Adaptation beats the plain model", ("eraselora", "plain"), ("draft-lora", "draft"))
_EXCLUDING = Claim("Exclusion helps", ("eraselora", "eraselora-no-bfe"), ("draft", "draft-no-bfe"))
_GHOSTS = [
    replace(_ADAPTING, text="Adaptation leaves fewer ghosts", metric="ghost_rate"),
    replace(_EXCLUDING, text="Exclusion leaves fewer ghosts", metric="ghost_rate"),
]
CLAIMS = [
    _ADAPTING,
    _EXCLUDING,
    *_GHOSTS,
    *(
        replace(each, text=f"{each.text}, beside a look-alike", look_alikes_only=True)
        for each in (_ADAPTING, _EXCLUDING, *_GHOSTS)
    ),
    Claim("The reconstruction loss helps", ("eraselora", "eraselora-puzzle")),
    Claim("The puzzle loss helps", ("eraselora", "eraselora-recon")),
    Claim("BFE helps Attentive Eraser", ("attentive-eraser+bfe", "attentive-eraser")),
    Claim("BFE helps DesignEdit", ("design-edit+bfe", "design-edit")),
    Claim("EraseLoRA beats Attentive Eraser", ("eraselora", "attentive-eraser")),
    Claim("EraseLoRA beats DesignEdit", ("eraselora", "design-edit")),
]


def methods_for_claims(*, has_backbone: bool) -> list[str]:
    return list(
        dict.fromkeys(name for claim in CLAIMS for name in claim.pair(has_backbone=has_backbone) or ())
    )


def judge_claims(entries: Mapping[str, Mapping[str, Entry]], backbone: str | None) -> list[dict[str, Any]]:
    """`backbone` says what the diffusion methods ran on."""
    everywhere = all(entry.look_alike for cases in entries.values() for entry in cases.values())
    return [
        _judged(claim, entries, backbone) for claim in CLAIMS if not (claim.look_alikes_only and everywhere)
    ]


def _judged(claim: Claim, entries: Mapping[str, Mapping[str, Entry]], backbone: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {
        "claim": claim.text,
        "verdict": "not run",
        "interval": None,
        "ours": None,
        "cases": 0,
        "ran_on": None,
    }
    row |= {"metric": claim.metric, "paper": None if claim.look_alikes_only else claim.published}
    for pair, ran_on in ((claim.methods, backbone), (claim.drafts, "the layout model on photos")):
        if pair and (differences := _differences(claim, *(entries.get(name, {}) for name in pair))):
            low, high = mean_interval(differences)
            sign = -1 if METRICS[claim.metric].title.endswith("↓") else 1
            clear = is_clear((low, high), len(differences))
            verdict = "cannot tell" if not clear else "holds" if sign * low > 0 else "fails"
            measured = {"ours": fmean(differences), "interval": [low, high], "cases": len(differences)}
            return row | measured | {"verdict": verdict, "ran_on": ran_on, "methods": list(pair)}
    return row


def _differences(claim: Claim, ours: Mapping[str, Entry], theirs: Mapping[str, Entry]) -> list[float]:
    """Over the cases that both methods finished."""
    pairs = ((entry, theirs[case]) for case, entry in ours.items() if case in theirs)
    return [
        first.scores[claim.metric] - second.scores[claim.metric]
        for first, second in pairs
        if all(claim.metric in each.scores and not each.error for each in (first, second))
        if first.look_alike or not claim.look_alikes_only
    ]
