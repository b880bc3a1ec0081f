"""How the `gpu` profile is fitted to a card. None of these has run on one; tests count their memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from eraselora.values.settings import INTERNVL_2B


@dataclass(frozen=True)
class CardPlan:
    title: str
    least_gb: float  # a card shows a little less than it is sold as
    changes: Mapping[str, Any]  # to the profile

    def __str__(self) -> str:
        changes = ", ".join(f"{name} {value}" for name, value in self.changes.items())
        return f"for {self.title} ({changes or 'every model stays on the card'})"


PLANS = (
    CardPlan("40 GB or more", 39, {}),
    CardPlan("24 GB", 23, {"offload": "both"}),
    CardPlan("16 GB", 15.5, {"reasoner": INTERNVL_2B, "offload": "reasoner", "checkpointing": True}),
    CardPlan(
        "12 GB", 11.5, {"reasoner": INTERNVL_2B, "offload": "both", "checkpointing": True, "window_growth": 1}
    ),
)


def plan_for(gigabytes: float, *, unified: bool = False) -> CardPlan | None:
    """Where the GPU and the CPU share their memory, moving the backbone off one frees nothing."""
    usable = (plan for plan in PLANS if not (unified and plan.changes.get("offload") == "both"))
    return next((plan for plan in usable if plan.least_gb <= gigabytes), None)
