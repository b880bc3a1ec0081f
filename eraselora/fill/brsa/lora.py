"""A LoRA that lives on the shared backbone for one photo, and leaves no trace."""

from collections.abc import Iterator
from contextlib import contextmanager

from eraselora.fill.adapting.lora import Lora, wrap
from eraselora.formats.adapter import Adapter
from eraselora.models.backbones.base import Backbone

PROJECTIONS = ["to_q", "to_k", "to_v", "to_out.0", "add_q_proj", "add_k_proj", "add_v_proj", "to_add_out"]


@contextmanager
def fresh_lora(backbone: Backbone, rank: int, *, checkpointing: bool = False) -> Iterator[Lora]:
    """Leaving the block, even by an error or by closing a generator, restores the backbone."""
    denoiser = backbone.denoiser
    try:
        wrap(denoiser, denoiser.add_adapter, rank, PROJECTIONS)
        if checkpointing:
            denoiser.enable_gradient_checkpointing()
        yield Lora(denoiser, backbone.denoiser_name)
    finally:
        denoiser.unload_lora()
        denoiser.disable_gradient_checkpointing()


def merge(backbone: Backbone, adapter: Adapter) -> None:
    """Add the adapter to the backbone's own weights, for good."""
    with backbone.reserved(), fresh_lora(backbone, adapter.rank) as lora:
        lora.load(adapter)
        backbone.denoiser.fuse_lora(safe_fusing=True)
