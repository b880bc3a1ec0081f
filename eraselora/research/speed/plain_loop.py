"""The baseline: the paper's adaptation as one would write it with diffusers and peft.

Latents and prompts are cached, the precision is ours, and attention probabilities are built in the
one block where the loss reads them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from diffusers import SD3Transformer2DModel
from diffusers.models.attention_processor import Attention
from diffusers.training_utils import cast_training_params
from peft import LoraConfig
from torch import Tensor
from torch.nn import functional as F

from eraselora.fill.adapting.losses import reconstruction_loss
from eraselora.fill.brsa import losses
from eraselora.fill.brsa.adaptation import LatentExample
from eraselora.fill.brsa.lora import PROJECTIONS
from eraselora.models.backbones.base import Prompt
from eraselora.models.backbones.folded_padding import joint_heads, joint_outputs
from eraselora.models.backbones.sd3 import tag_block
from eraselora.values.settings import Recipe


class _KeepsProbabilities:
    image_to_text: Tensor

    def __call__(
        self,
        attn: Attention,
        hidden_states: Tensor,
        encoder_hidden_states: Tensor,
        attention_mask: None = None,
    ) -> tuple[Tensor, Tensor]:
        query, key, value = joint_heads(attn, hidden_states, encoder_hidden_states)
        probabilities, tokens = (query * attn.scale @ key.mT).softmax(dim=-1), hidden_states.shape[1]
        self.image_to_text = probabilities[:, :, :tokens, tokens:]
        return joint_outputs(attn, probabilities @ value, tokens)


class PlainLoop:
    def __init__(
        self, transformer: SD3Transformer2DModel, example: LatentExample, prompt: Prompt, recipe: Recipe
    ) -> None:
        self.transformer, self.example, self.prompt, self.recipe = transformer, example, prompt, recipe
        self._reader = _KeepsProbabilities()
        self._weights = [weight for weight in transformer.parameters() if weight.requires_grad]
        self._optimiser = torch.optim.AdamW(self._weights, recipe.learning_rate, weight_decay=1e-4)

    def step(self) -> float:
        latent = self.example.latent
        level = torch.sigmoid(torch.randn(1, device=latent.device))
        loss = self.loss(3 * level / (1 + 2 * level), torch.randn_like(latent))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return loss.item()

    def loss(self, level: Tensor, noise: Tensor) -> Tensor:
        latent, labels, layer = self.example.latent, self.example.labels, tag_block(self.transformer).attn
        noisy, usual = (1 - level) * latent + level * noise, layer.processor
        layer.set_processor(self._reader)
        velocity = self._predict(noisy, level)
        layer.set_processor(usual)

        attention = (self._reader.image_to_text.float().mean(dim=1) @ self.prompt.tag_rows).mT
        maps = losses.normalise_maps(
            F.interpolate(attention.unflatten(-1, (len(labels) // 2, -1)), labels.shape)
        )
        puzzle = losses.alignment_loss(maps, labels) + losses.diversity_loss(maps, labels)
        recon = reconstruction_loss(noisy - level * velocity, latent, labels)
        return (recon + self.recipe.puzzle_weight * puzzle).mean()

    @torch.no_grad()
    def sampling_step(self) -> Tensor:
        """Both halves of the guidance in one batch, as diffusers' pipeline runs them."""
        latent = self.example.latent
        return self._predict(latent.repeat(2, 1, 1, 1), latent.new_full((2,), 0.5))

    def _predict(self, noisy: Tensor, level: Tensor) -> Tensor:
        rows, pooled = (each.repeat_interleave(len(noisy), dim=0) for each in self.prompt.inputs.values())
        with torch.autocast("cuda", rows.dtype, enabled=rows.is_cuda):
            return self.transformer(noisy.to(rows.dtype), rows, pooled, 1000 * level).sample.float()


@contextmanager
def plain_loop(
    transformer: SD3Transformer2DModel, example: LatentExample, prompt: Prompt, recipe: Recipe
) -> Iterator[PlainLoop]:
    transformer.requires_grad_(False)
    transformer.add_adapter(LoraConfig(r=recipe.rank, lora_alpha=recipe.rank, target_modules=PROJECTIONS))
    try:
        cast_training_params(transformer)
        yield PlainLoop(transformer, example, prompt, recipe)
    finally:
        transformer.unload_lora()
