"""Every figure of a report: its title, its decimals, and why a report may lack it."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    decimals: int
    why_absent: str = ""  # empty where its absence is not worth a line

    def shown(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}.{self.decimals}f}"


_UNPAIRED = "No case has a truth."
_NO_JUDGE = "No --judge was named."
_NOT_RUN = "No method was run."

METRICS = {
    "bg_sim": Metric("BG Sim. ↑", 3),
    "fg_sim": Metric("FG Sim. ↓", 3),
    "bg_pres": Metric("BG Pres. ↑", 3),
    "psnr": Metric("PSNR ↑", 1, _UNPAIRED),
    "ssim": Metric("SSIM ↑", 3, _UNPAIRED),
    "lpips": Metric("LPIPS ↓", 3, _UNPAIRED),
    "detail": Metric("detail", 2),
    "shadow_removed": Metric("shadow removed ↑", 2),
    "ghost_rate": Metric("ghost rate ↓", 2),
    "gpt_success": Metric("GPT-Success, % ↑", 1, _NO_JUDGE),
    "gpt_score": Metric("GPT-Score ↑", 1, _NO_JUDGE),
    "non_target_iou": Metric("non-target IoU ↑", 3, "It needs a method that ran BFE, and true labels."),
    "seconds": Metric("whole job, s", 2, _NOT_RUN),
    "seconds_analyse": Metric("analyse, s", 2),
    "seconds_draft": Metric("draft, s", 2),
    "seconds_adapt": Metric("adapt, s", 2),
    "seconds_sample": Metric("sample, s", 2),
    "seconds_paste": Metric("paste, s", 2),
    "steps": Metric("adaptation steps", 0),
    "peak_gb": Metric("peak memory, GB", 1, _NOT_RUN),
    "parameters_m": Metric("denoiser, M", 1),
    "adapter_m": Metric("adapter, M", 2),
}
COSTS = [
    *(name for name in METRICS if name.startswith("seconds")),
    "steps",
    "peak_gb",
    "parameters_m",
    "adapter_m",
]
