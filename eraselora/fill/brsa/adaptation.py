"""The training loop: fit the LoRA to one photo's clean background."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from eraselora.backbones.base import Backbone, Prompt
from eraselora.fill.brsa import losses
from eraselora.fill.brsa.graphs import Replayed
from eraselora.fill.brsa.lora import Lora
from eraselora.fill.brsa.tag_attention import tag_attention, watch
from eraselora.settings import Recipe

WARM_UP = 0.05  # share of the steps
MAX_GRADIENT_NORM = 1.0


class Diverged(Exception):
    """The loss stopped being finite. The LoRA holds the last weights whose loss was."""


@dataclass(frozen=True)
class Example:
    """One window: its latent (1, C, H, W), objects and all, and its labels (H, W)."""

    latent: Tensor
    labels: Tensor


def adapt(
    backbone: Backbone,
    lora: Lora,
    examples: Sequence[Example],
    prompt: Prompt,
    recipe: Recipe,
    generator: torch.Generator,
) -> Iterator[dict[str, float]]:
    """Take the windows in turn, and yield each step's losses."""
    optimiser = torch.optim.AdamW([lora.weights], weight_decay=1e-4, fused=True)
    scaler = torch.amp.GradScaler(
        backbone.device.type, 2**10, enabled=backbone.denoiser.dtype == torch.float16
    )

    def score(example: Example, timestep: Tensor, noise: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        # Grad mode belongs to the thread, so it must not be held across a yield.
        with torch.enable_grad():
            terms = step_losses(backbone, example, prompt, recipe, timestep, noise)
            gradient = lora.gradient(scaler.scale(terms["total"]))
        return {name: term.detach() for name, term in terms.items()}, gradient

    scorers: list[Callable[..., tuple[dict[str, Tensor], Tensor]]] = [
        partial(score, each) for each in examples
    ]
    if recipe.cuda_graphs and backbone.device.type == "cuda" and not recipe.checkpointing:
        scorers = [Replayed(scorer) for scorer in scorers]
    last_good = lora.weights.detach().clone()
    for step in range(recipe.steps):
        turn = step % len(examples)
        terms, lora.weights.grad = scorers[turn](*draw(backbone, examples[turn].latent, recipe, generator))
        # The step's one wait for the device: it serves the progress, the deadline and the check below.
        values = dict(zip(terms, torch.stack(list(terms.values())).tolist(), strict=True))
        if not math.isfinite(values["total"]):
            lora.assign(last_good)
            raise Diverged
        last_good.copy_(lora.weights.detach())
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * _pace(step, recipe.steps)
        scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(lora.weights, MAX_GRADIENT_NORM)
        scaler.step(optimiser)
        scaler.update()
        lora.publish()
        yield values
    if not lora.weights.isfinite().all():  # no loss has vouched for the last update
        lora.assign(last_good)
        raise Diverged


def has_puzzle(prompt: Prompt, recipe: Recipe) -> bool:
    """With fewer than two tags their softmax is constant, and there is nothing to learn."""
    return recipe.puzzle_weight > 0 and len(prompt.tags) > 1


def draw(
    backbone: Backbone, latent: Tensor, recipe: Recipe, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """A step's timesteps and noise. Levels above the start of sampling would be learnt for nothing."""
    timestep = backbone.noising.draw_timesteps(
        recipe.batch, backbone.tokens(latent), recipe.noise_shift, recipe.start, generator
    )
    noise = torch.randn(recipe.batch, *latent.shape[1:], generator=generator)
    return timestep.to(latent.device), noise.to(latent.device)


def step_losses(
    backbone: Backbone, example: Example, prompt: Prompt, recipe: Recipe, timestep: Tensor, noise: Tensor
) -> dict[str, Tensor]:
    """Noise the latent, estimate the clean one in one pass, and score it by equations 2 to 5."""
    latent, labels, noising = example.latent, example.labels, backbone.noising
    noisy = noising.add_noise(latent, noise, timestep)

    with watch(backbone.tag_layers() if has_puzzle(prompt, recipe) else []) as seen:
        prediction = backbone.predict(
            noisy, timestep, prompt.inputs, recipe.guidance or backbone.official_guidance
        )

    error = losses.reconstruction_loss(noising.clean(noisy, prediction, timestep), latent, labels)
    terms = {"recon": (noising.loss_weight(timestep) * error).mean()}
    total = recipe.recon_weight * terms["recon"]
    if seen:
        maps = losses.normalise_maps(tag_attention(seen, prompt.tag_rows, backbone.text_keys, labels.shape))
        terms["align"] = losses.alignment_loss(maps, labels).mean()
        terms["div"] = losses.diversity_loss(maps, labels).mean()
        total = total + recipe.puzzle_weight * (terms["align"] + terms["div"])
    return terms | {"total": total}


def _pace(step: int, steps: int) -> float:
    """Warm up, hold, then fall over the last third so that the last draws do not dominate."""
    return min((step + 1) / max(1, WARM_UP * steps), 1, 3 * (1 - step / steps))
