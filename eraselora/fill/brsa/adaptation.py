"""Fitting the backbone's LoRA to one photo's clean background."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import Tensor

from eraselora.fill.adapting.loop import Losses, train
from eraselora.fill.adapting.lora import Lora, Scored
from eraselora.fill.adapting.losses import reconstruction_loss
from eraselora.fill.brsa import losses
from eraselora.fill.brsa.graphs import Replayed
from eraselora.fill.brsa.spread import highest_start
from eraselora.models.backbones.base import Backbone, Prompt
from eraselora.models.backbones.tag_attention import tag_attention, watch
from eraselora.values.scene import Region
from eraselora.values.settings import Recipe


@dataclass(frozen=True)
class LatentExample:
    """One window: its latent (1, C, H, W) and its labels (H, W)."""

    latent: Tensor
    labels: Tensor
    unscored: Tensor | None = None  # cells that the reconstruction leaves out, whatever their label


def adapt(
    backbone: Backbone,
    lora: Lora,
    examples: Sequence[LatentExample],
    prompt: Prompt,
    recipe: Recipe,
    generator: torch.Generator,
) -> Iterator[Losses]:
    """Take the windows in turn, and yield each step's losses."""
    # Guidance steers away from the unprompted prediction, so that one must learn the photo too.
    is_guided = bool(prompt.tags and prompt.empty_inputs) and guidance_of(backbone, recipe) > 1

    @cache
    def scorer(turn: int, dropped: bool) -> Callable[..., Scored]:
        given = prompt.emptied if dropped else prompt
        work = partial(lora.score, step_losses, backbone, examples[turn], given, recipe)
        replays = recipe.cuda_graphs and backbone.device.type == "cuda" and not recipe.checkpointing
        return Replayed(work) if replays else work

    def score(step: int) -> Scored:
        turn = step % len(examples)
        dropped = is_guided and torch.rand((), generator=generator).item() < recipe.prompt_dropout
        return scorer(turn, dropped)(*draw(backbone, examples[turn].latent, recipe, generator))

    return train(lora, score, recipe.steps, recipe.learning_rate)


def guidance_of(backbone: Backbone, recipe: Recipe) -> float:
    return recipe.guidance or backbone.official_guidance


def has_puzzle(prompt: Prompt, recipe: Recipe) -> bool:
    """With fewer than two tags their softmax is constant, and there is nothing to learn."""
    return recipe.puzzle_weight > 0 and len(prompt.tags) > 1


def draw(
    backbone: Backbone, latent: Tensor, recipe: Recipe, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """A step's timesteps and noise. Levels above any start of sampling would be learnt for nothing."""
    timestep = backbone.noising.draw_timesteps(
        recipe.batch, backbone.tokens(latent), recipe.noise_shift, highest_start(recipe), generator
    )
    noise = torch.randn(recipe.batch, *latent.shape[1:], generator=generator)
    return timestep.to(latent.device), noise.to(latent.device)


def step_losses(
    backbone: Backbone,
    example: LatentExample,
    prompt: Prompt,
    recipe: Recipe,
    timestep: Tensor,
    noise: Tensor,
) -> dict[str, Tensor]:
    """Noise the latent, estimate the clean one in one pass, and score it by equations 2 to 5."""
    latent, labels, noising = example.latent, example.labels, backbone.noising
    noisy = noising.add_noise(latent, noise, timestep)

    with watch(backbone.tag_layers() if has_puzzle(prompt, recipe) else []) as seen:
        prediction = backbone.predict(noisy, timestep, prompt.inputs, guidance_of(backbone, recipe))

    scored = labels if example.unscored is None else labels.masked_fill(example.unscored, Region.NON_TARGET)
    error = reconstruction_loss(noising.clean(noisy, prediction, timestep), latent, scored)
    terms = {"recon": (noising.loss_weight(timestep) * error).mean()}
    total = recipe.recon_weight * terms["recon"]
    if seen:
        maps = losses.normalise_maps(tag_attention(seen, prompt.tag_rows, backbone.text_keys, labels.shape))
        terms["align"] = losses.alignment_loss(maps, labels).mean()
        terms["div"] = losses.diversity_loss(maps, labels).mean()
        total = total + recipe.puzzle_weight * (terms["align"] + terms["div"])
    return terms | {"total": total}
