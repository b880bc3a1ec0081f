"""Where models run, and one sentence for each way that they fail to."""

import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError
from safetensors import SafetensorError

from eraselora.models.hub import cache_first, how_to_get
from eraselora.values.errors import EraseError, first_line
from eraselora.values.settings import INTERNVL_2B, INTERNVL_8B, SD35_MEDIUM

_TOO_LARGE_FOR_A_CPU = {INTERNVL_2B, INTERNVL_8B, SD35_MEDIUM}
CPU = torch.device("cpu")


def choose_device(model: str, wanted: str | None) -> torch.device:
    if wanted is None:
        if model in _TOO_LARGE_FOR_A_CPU and not torch.cuda.is_available():
            raise EraseError(f"{model} needs a CUDA GPU and none was found; use --profile cpu.")
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(wanted)
    except RuntimeError as error:
        raise EraseError(f"There is no device {wanted!r}; use cpu, mps, cuda or cuda:N.") from error
    if device.type in ("cuda", "mps") and not torch.get_device_module(device).is_available():
        raise EraseError(f"No {device.type.upper()} GPU was found; use --profile cpu.")
    return device


def find_gpu(wanted: str | None = None) -> tuple[str, float] | None:
    """The wanted GPU, or else the first, with the gigabytes that a program may use of it."""
    if torch.cuda.is_available() and (wanted or "cuda").startswith("cuda"):
        device = choose_device("", wanted)
        return str(device), torch.cuda.get_device_properties(device).total_memory / 1e9
    if torch.mps.is_available() and wanted in (None, "mps"):
        return "mps", torch.mps.recommended_max_memory() / 1e9
    return None


def unusable_card() -> str:
    """Why torch leaves an NVIDIA card alone, or nothing. It counts cards through the driver, not CUDA."""
    if torch.cuda.is_available() or not torch.cuda.device_count():
        return ""
    return (
        f"The NVIDIA card is unused: this torch needs CUDA {torch.version.cuda}, which did not start. "
        "Update the driver, or install a torch built for the CUDA version that nvidia-smi shows."
    )


@contextmanager
def moved(models: Iterable[Any], device: torch.device) -> Iterator[None]:
    """The models on that device for the block, and then back where they were."""
    homes = {model: model.device for model in models if model.device != device}
    try:
        for model in homes:
            model.to(device)
        yield
    finally:
        for model, home in homes.items():
            model.to(home)


def hardware() -> str:
    """What a measurement ran on."""
    if torch.cuda.is_initialized():
        return torch.cuda.get_device_name()
    units = "with" if cpu_has_bfloat16(CPU) else "without"
    return f"{platform.machine()} CPU {units} bfloat16 units, {torch.get_num_threads()} threads"


def half_precision(device: torch.device) -> torch.dtype:
    """The type for a large model's weights."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if device.type == "mps" else torch.float32


def cpu_has_bfloat16(device: torch.device) -> bool:
    """With such units it is several times faster than float32, and without them many times slower."""
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def quick_precision(device: torch.device) -> AbstractContextManager[None]:
    return torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bfloat16(device))


def load_pretrained(
    model_class: Any,
    name: str,
    device: torch.device,
    dtype: torch.dtype = torch.float32,
    processor_class: Any = transformers.AutoProcessor,
    **options: Any,
) -> tuple[Any, Any]:
    """A frozen transformers model and its processor."""

    def load(source: str) -> tuple[Any, Any]:
        processor = processor_class.from_pretrained(source)
        return with_all_weights(model_class, source, dtype=dtype, **options), processor

    with loading(name):
        model, processor = cache_first(load, name)
        # No `device_map`: on ZeroGPU it would start CUDA in the main process.
        return model.requires_grad_(False).eval().to(device), processor


def with_all_weights(model_class: Any, source: str | Path, **options: Any) -> Any:
    """transformers and diffusers only warn of weights that a checkpoint lacks, and leave them random."""
    model, report = model_class.from_pretrained(source, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"{type(model).__name__} lacks {len(missing)} of its weights, such as {missing[0]}")
    return model


def load_config(name: str, config_class: Any = transformers.AutoConfig) -> Any:
    with loading(name):
        return cache_first(config_class.from_pretrained, name)


@contextmanager
def loading(name: str) -> Iterator[None]:
    if name.startswith(("/", ".", "~")) and not Path(name).exists():
        raise EraseError(f"The model {name} does not exist; check the path.")
    try:
        with enough_memory(), quiet():
            yield
    except (OSError, ValueError, SafetensorError) as error:
        raise EraseError(_why_not(name, error)) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Without transformers' bars, or its reports and advice unless TRANSFORMERS_VERBOSITY asks for them."""
    logs, level = transformers.logging, transformers.logging.get_verbosity()
    hook = logs.set_tqdm_hook(lambda bar, given, named: bar(*given, **named | {"disable": True}))
    logs.set_verbosity(level if "TRANSFORMERS_VERBOSITY" in os.environ else logs.ERROR)
    try:
        yield
    finally:
        logs.set_verbosity(level)
        logs.set_tqdm_hook(hook)


@contextmanager
def enough_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise EraseError(
            "The GPU is out of memory; close what else uses it.", "plan for less with --memory"
        ) from error


def _why_not(name: str, error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, GatedRepoError):
            return f"{name} is gated; {how_to_get(name)}, or use --profile cpu."
        if isinstance(cause, RepositoryNotFoundError | HFValidationError):
            return (
                f"There is no model or folder named {name}; check the name, or set HF_TOKEN if it is private."
            )
        cause = cause.__cause__ or cause.__context__
    return f"Cannot load {name} ({first_line(error)}); check its name, its files and your connection."
