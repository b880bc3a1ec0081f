"""Train the miniature from nothing: first its autoencoder, then text encoders and transformer."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKL, StableDiffusion3Pipeline
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm, trange

from eraselora.models.backbones.folded_padding import fold_padding
from eraselora.research.miniature import world
from eraselora.research.miniature.model import untrained_pipeline

VAE_STEPS, VAE_BATCH = 2400, 4
FLOW_STEPS, FLOW_BATCH = 6000, 16
SCENES = 14_000
EMPTY_PROMPT_SHARE = 0.1
TRAINING_STREAM = 0  # the benchmark draws from another stream, so its scenes are unseen


def train(folder: Path, *, seed: int = 0, length: float = 1.0) -> None:
    """Save a trained pipeline in `folder`. `length` scales the steps and the number of scenes."""
    torch.manual_seed(seed)
    rng = np.random.default_rng([TRAINING_STREAM, seed])
    pipeline = untrained_pipeline()
    _train_vae(pipeline.vae, rng, max(1, round(VAE_STEPS * length)))
    latents, prompts = _encode_scenes(pipeline.vae, rng, max(1, round(SCENES * length)))
    _train_flow(pipeline, latents, prompts, max(1, round(FLOW_STEPS * length)))
    for part in pipeline.components.values():
        if isinstance(part, nn.Module):
            part.half()
    pipeline.save_pretrained(folder)


def _scenes(rng: np.random.Generator, count: int) -> tuple[Tensor, list[str]]:
    """Pixels in -1..1 and their prompts, which name the surfaces and never the animals."""
    drawings = [world.draw(rng, herd=rng.random() < world.HERD_SHARE) for _ in range(count)]
    pixels = torch.from_numpy(np.stack([drawing.image for drawing in drawings]))
    prompts = [", ".join(rng.permutation(drawing.surfaces)) for drawing in drawings]
    return pixels.permute(0, 3, 1, 2) / 127.5 - 1, prompts


def _minimise(
    loss: Callable[[], Tensor], weights: Iterable[nn.Parameter], steps: int, rate: float, name: str
) -> None:
    weights = list(weights)
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    # Warm up, hold, then fall to zero over the last 60%.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 100, 1, (1 - step / steps) / 0.6)
    )
    running = None
    for _ in (bar := trange(steps, desc=name, mininterval=5)):
        value = loss()
        value.backward()
        nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        running = value.item() if running is None else 0.98 * running + 0.02 * value.item()
        bar.set_postfix(loss=f"{running:.4f}", refresh=False)


def _train_vae(vae: AutoencoderKL, rng: np.random.Generator, steps: int) -> None:
    def loss() -> Tensor:
        pixels, _ = _scenes(rng, VAE_BATCH)
        posterior = vae.encode(pixels).latent_dist
        error = vae.decode(posterior.sample()).sample - pixels
        return error.abs().mean() + 4 * error.square().mean() + 2e-6 * posterior.kl().mean()

    _minimise(loss, vae.parameters(), steps, 2e-3, "autoencoder")


@torch.no_grad()
def _encode_scenes(vae: AutoencoderKL, rng: np.random.Generator, count: int) -> tuple[Tensor, list[str]]:
    """Encode a training set, and set the autoencoder's shift and scale from it."""
    batches, prompts = [], []
    for start in tqdm(range(0, count, 16), desc="scenes", mininterval=5):
        pixels, captions = _scenes(rng, min(16, count - start))
        batches.append(vae.encode(pixels).latent_dist.mode())
        prompts += captions
    raw = torch.cat(batches)
    shift, scale = raw.mean().item(), 1 / raw.std().item()
    vae.register_to_config(shift_factor=shift, scaling_factor=scale)
    return (raw - shift) * scale, prompts


def _train_flow(pipeline: StableDiffusion3Pipeline, latents: Tensor, prompts: list[str], steps: int) -> None:
    transformer = pipeline.transformer
    fold_padding(transformer)
    for name, weight in transformer.named_parameters():
        if name.startswith(("proj_out", "norm_out")) or ".norm1" in name:
            nn.init.zeros_(weight)  # every block starts as the identity, as in DiT

    def loss() -> Tensor:
        chosen = torch.randint(len(latents), (FLOW_BATCH,))
        captions = ["" if torch.rand(()) < EMPTY_PROMPT_SHARE else prompts[index] for index in chosen]
        text, _, pooled, _ = pipeline.encode_prompt(
            captions, None, None, do_classifier_free_guidance=False, max_sequence_length=1
        )
        clean = latents[chosen]
        noise = torch.randn_like(clean)
        level = torch.sigmoid(1.2 * torch.randn(FLOW_BATCH) + np.log(pipeline.scheduler.shift))
        noisy = torch.lerp(clean, noise, level.view(-1, 1, 1, 1))
        return F.mse_loss(transformer(noisy, text, pooled, 1000 * level).sample, noise - clean)

    parts = nn.ModuleList([transformer, pipeline.text_encoder, pipeline.text_encoder_2])
    _minimise(loss, parts.parameters(), steps, 1.2e-3, "flow")
