"""The one seam between the method and a text-to-image model.

Latents that cross it are float32 (batch, channels, height, width), whatever the model uses inside.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eraselora.models.backbones.noising import Noising
from eraselora.values.errors import EraseError
from eraselora.values.scene import Pixels

Inputs = dict[str, Tensor]  # what a denoiser takes beside the latent and the timestep
SEPARATOR = ", "


@dataclass(frozen=True)
class Prompt:
    """Encoded background tags. Column b of `tag_rows` (text rows, tags) averages tag b's tokens."""

    inputs: Inputs
    empty_inputs: Inputs
    tags: list[str]
    tag_rows: Tensor

    @property
    def emptied(self) -> "Prompt":
        return Prompt(self.empty_inputs, self.empty_inputs, [], self.tag_rows[:, :0])


class Backbone(ABC):
    """A frozen diffusers pipeline."""

    pipeline_class: ClassVar[Any]
    official_steps: ClassVar[int]
    official_guidance: ClassVar[float]
    # Where the text's keys stand among the image's, in the layers that mix the two.
    text_keys: ClassVar[Literal["first", "last", "alone"]]

    def __init__(self, pipeline: Any, denoiser: Any, noising: Noising, patch: int) -> None:
        self.pipeline, self.denoiser, self.noising = pipeline, denoiser, noising
        self.cell: int = pipeline.vae_scale_factor  # pixels along a latent cell
        self.patch = patch  # a latent's sides are multiples of this
        self._in_use = threading.Lock()
        self.parts = [part for part in pipeline.components.values() if isinstance(part, nn.Module)]
        for part in self.parts:
            part.requires_grad_(False).eval()

    @classmethod
    def parts_to_skip(cls, index: dict[str, Any], t5: bool) -> list[str]:
        """Components of model_index.json that need not be downloaded or loaded."""
        return []

    @property
    def device(self) -> torch.device:
        return self.denoiser.device

    @property
    def denoiser_name(self) -> str:
        """What the pipeline calls it, and what the names in a LoRA file begin with."""
        return "unet" if hasattr(self.pipeline, "unet") else "transformer"

    @property
    def native_side(self) -> int:
        """The picture size that the model was trained at."""
        return self.denoiser.config.sample_size * self.cell

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """One photo at a time, or one would be sampled through the other's adapter."""
        if not self._in_use.acquire(blocking=False):
            raise EraseError("This backbone is busy with another photo; finish or close that stream first.")
        try:
            yield
        finally:
            self._in_use.release()

    def working_size(self, size: tuple[int, int], side: float) -> tuple[int, int]:
        """The nearest size that the model takes, of that shape and with the area of a square of that side."""
        unit = self.cell * self.patch
        scale = min(side / math.sqrt(math.prod(size)), self.native_side / max(size))
        width, height = (max(1, round(length * scale / unit)) * unit for length in size)
        return width, height

    def tokens(self, latent: Tensor) -> int:
        return latent.shape[-2] * latent.shape[-1] // self.patch**2

    @torch.no_grad()
    def encode(self, pixels: Pixels) -> Tensor:
        vae = self.pipeline.vae
        image = torch.tensor(pixels, device=self.device).permute(2, 0, 1)[None] / 127.5 - 1
        raw = vae.encode(image.to(vae.dtype)).latent_dist.mode().float()
        return (raw - (vae.config.shift_factor or 0)) * vae.config.scaling_factor

    @torch.no_grad()
    def decode(self, latent: Tensor) -> Pixels:
        vae = self.pipeline.vae
        raw = latent / vae.config.scaling_factor + (vae.config.shift_factor or 0)
        image = vae.decode(raw.to(vae.dtype)).sample[0].float()
        return ((image + 1) * 127.5).round().clamp(0, 255).byte().permute(1, 2, 0).contiguous().cpu().numpy()

    @torch.no_grad()
    def prompt(self, tags: Sequence[str]) -> Prompt:
        """Encode the tags. One that falls past the text encoders' limit gets no column."""
        rows = self._tag_rows(tags)
        present = rows.any(dim=0)
        kept = [tag for tag, is_present in zip(tags, present, strict=True) if is_present]
        rows = (rows / rows.sum(dim=0))[:, present].to(self.device)
        return Prompt(*self._encode_text(SEPARATOR.join(tags)), kept, rows)

    def predict(self, noisy: Tensor, timestep: Tensor, inputs: Inputs, guidance: float) -> Tensor:
        """One pass of the denoiser. Only a model that embeds its guidance scale reads it here."""
        batch = {name: value.expand(len(noisy), *value.shape[1:]) for name, value in inputs.items()}
        return self._denoise(noisy.to(self.denoiser.dtype), timestep, batch, guidance).float()

    def predict_guided(self, noisy: Tensor, timestep: Tensor, prompt: Prompt, guidance: float) -> Tensor:
        """The prediction for one latent under classifier-free guidance."""
        if guidance == 1:
            return self.predict(noisy, timestep, prompt.inputs, guidance)
        both = {name: torch.cat([prompt.empty_inputs[name], value]) for name, value in prompt.inputs.items()}
        empty, prompted = self.predict(noisy.repeat(2, 1, 1, 1), timestep.repeat(2), both, guidance).chunk(2)
        return empty + guidance * (prompted - empty)

    def self_attention(self, *, decoder_only: bool = False) -> list[nn.Module]:
        """The modules in which the picture attends to itself. A transformer's decoder is its later half."""
        blocks = [*self.denoiser.transformer_blocks, *getattr(self.denoiser, "single_transformer_blocks", [])]
        return [
            layer
            for block in blocks[decoder_only * len(blocks) // 2 :]
            for name, layer in block.named_children()
            if name in ("attn", "attn2")
        ]

    def token_mask(self, cells: Tensor, length: int) -> Tensor:
        """Which of the `length` tokens in such a module touch a true cell of the (H, W) mask."""
        marked = F.max_pool2d(cells[None].float(), self._token_side(cells, length)).flatten() > 0
        text = length - len(marked)
        return F.pad(marked, (text, 0) if self.text_keys == "first" else (0, text))

    def _token_side(self, cells: Tensor, length: int) -> int:
        return self.patch

    @abstractmethod
    def tag_layers(self) -> list[nn.Module]:
        """The attention modules in which words are best tied to places."""

    @abstractmethod
    def _encode_text(self, text: str) -> tuple[Inputs, Inputs]:
        """The inputs for `text`, and for no text."""

    @abstractmethod
    def _tag_rows(self, tags: Sequence[str]) -> Tensor:
        """(text rows, tags): 1 where the row holds a token of the tag."""

    @abstractmethod
    def _denoise(self, noisy: Tensor, timestep: Tensor, inputs: Inputs, guidance: float) -> Tensor: ...


def token_rows(tokenizer: Any, tags: Sequence[str], length: int) -> Tensor:
    """(length, tags): 1 where a token of the padded prompt overlaps the tag's characters."""
    encoding = tokenizer(
        SEPARATOR.join(tags),
        padding="max_length",
        max_length=length,
        truncation=True,
        return_offsets_mapping=True,
    )
    starts, ends = torch.tensor(encoding["offset_mapping"]).T
    rows, position = torch.zeros(length, len(tags)), 0
    for column, tag in enumerate(tags):
        rows[:, column] = (starts < position + len(tag)) & (ends > position)
        position += len(tag) + len(SEPARATOR)
    return rows
