"""The paper's tables: what each row runs, and the figures that its arXiv version printed."""

from dataclasses import dataclass
from typing import Any

from eraselora.values.settings import PAPERS_WAY, SD15

DINOV3 = "facebook/dinov3-vitl16-pretrain-lvd1689m"  # the paper does not say which size
AS_GIVEN: dict[str, Any] = {"complete": False, "shadows": False}  # the mask
AS_PUBLISHED = PAPERS_WAY | AS_GIVEN

_FLUX = {"backbone": "black-forest-labs/FLUX.1-dev"}
_SDXL = {"backbone": "stabilityai/stable-diffusion-xl-base-1.0"}
_SD15 = {"backbone": SD15}
_LLAVA = {"reasoner": "llava-hf/llava-1.5-7b-hf", "server": None}

_FROM_DRAFT = {"start": 0.8}
# The runs of `bench miniature`, as changes to the paper's way.
ABLATIONS: dict[str, dict[str, Any]] = {
    "none": {"steps": 0},
    "full": {},
    "no_exclusion": {"exclusion": False},
    "recon_only": {"puzzle_weight": 0},
    "puzzle_only": {"recon_weight": 0},
    "rank_2": {"rank": 2},
    "rank_32": {"rank": 32},
    "steps_10": {"steps": 10},
    "steps_25": {"steps": 25},
    "early_stopping": {"early_stopping": True},
    "guided": {"guidance": 4.5},
    "guided_no_dropout": {"guidance": 4.5, "prompt_dropout": 0},
    "none_from_draft": _FROM_DRAFT | {"steps": 0},
    "full_from_draft": _FROM_DRAFT,
    "objects_in_training": _FROM_DRAFT | {"train_on_draft": False},
    "early_stopping_from_draft": _FROM_DRAFT | {"early_stopping": True},
    "quick": _FROM_DRAFT | {"steps": 8, "sampling_steps": 8},
    # For video. These two run on a later frame, after the camera has panned.
    "later_frame": _FROM_DRAFT,
    "later_frame_reused": _FROM_DRAFT | {"reuse": True},
}

# Rows that are not just a method. They run `eraselora` unless they say otherwise.
VARIANTS: dict[str, dict[str, Any]] = {
    "plain-flux": _FLUX | {"method": "plain"},
    "eraselora-flux": _FLUX,
    "plain-sdxl": _SDXL | {"method": "plain"},
    "eraselora-sdxl": _SDXL,
    "plain-sd15": _SD15 | {"method": "plain"},
    "eraselora-sd15": _SD15,
    "eraselora-llava": _LLAVA,
    "eraselora-llava-marine": _LLAVA | {"marine": True},
    "eraselora-qwen": {"reasoner": "Qwen/Qwen2.5-VL-72B-Instruct"},
    "eraselora-seg4diff": {"locator": "seg4diff"},
    "eraselora-yoloe": {"locator": "yoloe-11l-seg.pt"},
    "eraselora-sam3": {"locator": "facebook/sam3"},
    **{f"eraselora-rank{rank}": {"rank": rank} for rank in (16, 64, 128)},
    **{f"eraselora-steps{steps}": {"steps": steps} for steps in (100, 200, 300, 400)},
}


@dataclass(frozen=True)
class Table:
    """A row that is neither a method nor a variant is another tool, to be given with --outputs."""

    title: str
    metrics: tuple[str, ...]
    paper: dict[str, tuple[float, ...]]
    source: str = "Open Images V7"
    on_rord: dict[str, tuple[float, ...]] | None = None

    def published(self, layout: str) -> tuple[str, dict[str, dict[str, float]]]:
        """The data set that the paper's figures are for, and each row's figures."""
        source, rows = (
            ("RORD", self.on_rord) if layout == "RORD" and self.on_rord else (self.source, self.paper)
        )
        return source, {name: dict(zip(self.metrics, row, strict=False)) for name, row in rows.items()}


_SIMS = ("bg_sim", "fg_sim")
_UNPAIRED = (*_SIMS, "bg_pres", "gpt_success", "gpt_score")
_COST = ("parameters_m", "peak_gb", "seconds_sample")
_PLAIN, _OURS = {"plain": (0.605, 0.286)}, {"eraselora": (0.746, 0.151)}
_OPEN_IMAGES: dict[str, tuple[float, ...]] = {
    "plain": (0.605, 0.286, 0.934, 12.7, 16.9),
    "attentive-eraser": (0.559, 0.276, 0.931, 10.5, 31.6),
    "design-edit": (0.600, 0.255, 0.933, 24.8, 34.1),
    "eraselora": (0.746, 0.151, 0.931, 71.0, 61.0),
    "sdxl-inpainting": (0.677, 0.212, 0.742, 27.1, 30.9),
    "flux-fill": (0.661, 0.255, 0.945, 30.3, 33.5),
    "powerpaint": (0.669, 0.217, 0.719, 33.2, 34.9),
    "clipaway": (0.656, 0.223, 0.713, 33.2, 38.4),
    "smarteraser": (0.709, 0.185, 0.727, 59.5, 57.4),
    "omnieraser": (0.718, 0.168, 0.661, 61.2, 56.4),
    "entityerasure": (0.679, 0.204, 0.728, 50.5, 51.4),
}
_RORD: dict[str, tuple[float, ...]] = {
    "plain": (0.582, 0.319, 0.907, 3.80, 6.87),
    "attentive-eraser": (0.541, 0.302, 0.901, 2.04, 23.0),
    "design-edit": (0.597, 0.273, 0.908, 10.2, 27.6),
    "eraselora": (0.774, 0.141, 0.907, 81.3, 70.2),
    "sdxl-inpainting": (0.645, 0.234, 0.720, 3.83, 12.9),
    "flux-fill": (0.688, 0.232, 0.915, 9.47, 13.8),
    "powerpaint": (0.729, 0.176, 0.687, 34.1, 37.6),
    "clipaway": (0.744, 0.156, 0.705, 35.8, 39.9),
    "smarteraser": (0.768, 0.148, 0.672, 75.8, 72.5),
    "omnieraser": (0.786, 0.131, 0.656, 58.3, 58.1),
    "entityerasure": (0.766, 0.175, 0.716, 47.5, 49.7),
}


def _in_table_2(rows: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
    return {name: row for name, row in rows.items() if name not in ("flux-fill", "omnieraser")}


PRESETS = {
    "table2": Table(
        "Table 2: against the rivals", _UNPAIRED[:3], _in_table_2(_OPEN_IMAGES), on_rord=_in_table_2(_RORD)
    ),
    "table3": Table(
        "Table 3: BFE in the rivals",
        _SIMS,
        {
            "attentive-eraser": (0.559, 0.276),
            "attentive-eraser+bfe": (0.596, 0.252),
            "design-edit": (0.600, 0.255),
            "design-edit+bfe": (0.603, 0.251),
        },
    ),
    "table4": Table(
        "Table 4: each loss alone",
        _SIMS,
        {**_PLAIN, "eraselora-recon": (0.736, 0.158), "eraselora-puzzle": (0.561, 0.278), **_OURS},
    ),
    "table5": Table(
        "Table 5: backbones",
        _SIMS,
        {**_PLAIN, **_OURS, "plain-flux": (0.553, 0.273), "eraselora-flux": (0.760, 0.146)},
    ),
    "table6": Table(
        "Table 6: reasoners",
        _SIMS,
        {
            **_PLAIN,
            "eraselora-llava": (0.728, 0.164),
            "eraselora-llava-marine": (0.727, 0.161),
            "eraselora-qwen": (0.726, 0.165),
            **_OURS,
        },
    ),
    "table7": Table(
        "Table 7: the cost of adapting",
        (*_COST, "adapter_m", "seconds"),
        {
            "plain": (2243, 21.9, 8),
            "eraselora": (2243, 21.9 + 29.3, 8, 2.39),
            "plain-flux": (11902, 38.5, 13),
            "eraselora-flux": (11902, 38.5 + 23.4, 13, 5.23),
        },
    ),
    "table8": Table("Table 8: with a judge", _UNPAIRED, _OPEN_IMAGES, on_rord=_RORD),
    "table9": Table(
        "Table 9: against the truth",
        ("ssim", "psnr", "lpips"),
        {
            "plain": (0.772, 22.3, 0.185),
            "attentive-eraser": (0.780, 24.5, 0.181),
            "design-edit": (0.782, 24.9, 0.168),
            "eraselora": (0.786, 25.1, 0.163),
            "sdxl-inpainting": (0.726, 20.7, 0.430),
            "flux-fill": (0.757, 21.6, 0.212),
            "powerpaint": (0.751, 22.9, 0.213),
            "clipaway": (0.722, 22.5, 0.198),
            "smarteraser": (0.744, 24.2, 0.168),
            "omnieraser": (0.699, 23.9, 0.253),
            "entityerasure": (0.723, 22.4, 0.208),
        },
        "RemovalBench",
    ),
    "table10": Table(
        "Table 10: cost (the paper's memory is of sampling alone, ours of the whole job)",
        (*_COST, "seconds"),
        {
            "plain-sd15": (860, 3.06, 2),
            "eraselora-sd15": (860, 3.06, 2),
            "plain-sdxl": (2568, 10.9, 4),
            "eraselora-sdxl": (2568, 10.9, 4),
            "plain": (2243, 21.9, 8),
            "attentive-eraser": (2243, 43.2, 25),
            "design-edit": (2243, 43.2, 13),
            "eraselora": (2243, 21.9, 8),
            "sdxl-inpainting": (2568, 8.3, 4),
            "flux-fill": (11902, 38.3, 27),
            "powerpaint": (1952, 4.7, 2),
            "clipaway": (1390, 11.3, 3),
            "smarteraser": (1494, 9.7, 3),
            "omnieraser": (16961, 35.1, 8),
            "entityerasure": (2607, 13.6, 4),
        },
    ),
    "table11": Table(
        "Table 11: locators",
        _SIMS,
        {
            **_PLAIN,
            "eraselora-seg4diff": (0.666, 0.205),
            "eraselora-yoloe": (0.709, 0.177),
            "eraselora-sam3": (0.708, 0.177),
            **_OURS,
        },
    ),
    "figure18": Table(
        "Figure 18: rank and steps (the paper plots these, and finds rank 32 with 500 steps best)",
        _SIMS,
        {**_OURS, **{name: () for name in VARIANTS if "rank" in name or "steps" in name}},
    ),
}
