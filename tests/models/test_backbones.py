"""One suite for every family, on small random pipelines loaded from disk."""

from typing import NamedTuple

import diffusers
import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from eraselora import load_adapter
from eraselora.fill.brsa.sampling import sample
from eraselora.models.backbones import load_backbone
from eraselora.models.backbones.tag_attention import tag_attention, watch
from harness import drawn, offline

CPU = torch.device("cpu")
TAGS = ["grass", "quartz stone", "sky"]  # "quartz" is spelt out, a token for each letter
WITHOUT_T5 = {"text_encoder_3": None, "tokenizer_3": None}


class Family(NamedTuple):
    model: str
    t5: bool = False

    def reference(self, tiny, auto_class=diffusers.AutoPipelineForText2Image):
        skipped = WITHOUT_T5 if self.model == "sd3" and not self.t5 else {}
        pipeline = auto_class.from_pretrained(tiny(self.model), **skipped)
        pipeline.set_progress_bar_config(disable=True)
        return pipeline


FAMILIES = {name: Family(name) for name in ("sd3", "flux", "sdxl", "sd15", "sd15_fine_tune")}
FAMILIES["sd3-t5"] = Family("sd3", t5=True)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    return FAMILIES[request.param]


@pytest.fixture(scope="module")
def backbone(family, tiny):
    return load_backbone(tiny(family.model), CPU, t5=family.t5)


@pytest.fixture
def latent(backbone):
    return backbone.encode(drawn.meadow((32, 64)))


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def run_sampler(backbone, known, hole, noise, start=1.0):
    schedule = backbone.noising.schedule(5, start, backbone.tokens(known))
    prompt, guidance = backbone.prompt(TAGS), backbone.official_guidance

    def predict(noisy, timestep, progress):
        return backbone.predict_guided(noisy, timestep, prompt, guidance)

    *_, last = sample(backbone, schedule, predict, known, hole, noise, seeded())
    return last


def pipeline_arguments(backbone):
    return {
        "prompt": ", ".join(TAGS),
        "height": 32,
        "width": 64,
        "num_inference_steps": 5,
        "guidance_scale": backbone.official_guidance,
    }


def test_sampling_matches_the_diffusers_pipeline_on_the_same_seed(family, backbone, latent, tiny):
    theirs = family.reference(tiny)(
        **pipeline_arguments(backbone), generator=seeded(3), output_type="np"
    ).images[0]
    everywhere = torch.ones(latent.shape[2:], dtype=torch.bool)
    ours = backbone.decode(
        run_sampler(backbone, latent, everywhere, torch.randn(latent.shape, generator=seeded(3)))
    )
    assert theirs.std() > 0.02
    np.testing.assert_allclose(ours, theirs * 255, atol=0.55)


def test_masked_sampling_matches_the_diffusers_inpainting_pipeline(family, backbone, latent, tiny):
    pipeline = family.reference(tiny, diffusers.AutoPipelineForInpainting)
    encode, draws = pipeline.vae.encode, []

    def encode_without_noise(*args, **kwargs):
        posterior = encode(*args, **kwargs)
        posterior.latent_dist.sample = lambda generator: posterior.latent_dist.mean
        return posterior

    pipeline.vae.encode = encode_without_noise
    mask = drawn.block((32, 64), 16, 8, 48, 24)
    pipeline(
        **pipeline_arguments(backbone),
        image=drawn.meadow((32, 64)).astype(np.float32)[None] / 255,
        mask_image=mask.astype(np.float32),
        strength=1.0,
        generator=seeded(3),
        output_type="latent",
        callback_on_step_end=lambda _, index, timestep, tensors: draws.append(tensors["latents"]) or {},
    )
    hole = torch.tensor(mask[::8, ::8])
    ours = run_sampler(backbone, latent, hole, torch.randn(latent.shape, generator=seeded(3)))
    theirs = pipeline._unpack_latents(draws[-1], 32, 64, 8) if family.model == "flux" else draws[-1]
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-4)


def test_sampling_from_noise_never_reads_the_hole_and_from_the_draft_does(backbone, latent):
    hole = torch.tensor(drawn.block((4, 8), 2, 1, 6, 3))
    noise, other = torch.randn(latent.shape, generator=seeded()), latent + 5 * hole
    assert torch.equal(*(run_sampler(backbone, known, hole, noise) for known in (latent, other)))
    assert not torch.allclose(*(run_sampler(backbone, known, hole, noise, 0.8) for known in (latent, other)))


@pytest.mark.parametrize("timestep", [20.0, 500.0, 950.0])
def test_the_clean_estimate_is_exact_for_a_perfect_prediction(family, backbone, latent, timestep):
    noise, timestep = torch.randn(latent.shape, generator=seeded()), torch.tensor([timestep])
    noisy = backbone.noising.add_noise(latent, noise, timestep)
    if family.model in ("sd3", "flux"):
        perfect = noise - latent
    else:
        training = diffusers.DDPMScheduler.from_config(backbone.pipeline.scheduler.config)
        torch.testing.assert_close(noisy, training.add_noise(latent, noise, timestep.long()))
        perfect = (
            training.get_velocity(latent, noise, timestep.long())
            if family.model == "sd15_fine_tune"
            else noise
        )
    torch.testing.assert_close(backbone.noising.clean(noisy, perfect, timestep), latent, atol=1e-4, rtol=0)
    torch.testing.assert_close(backbone.noising.noise(noisy, perfect, timestep), noise, atol=1e-4, rtol=0)
    # An error of 1 in the prediction never weighs more than 1.
    error = (backbone.noising.clean(noisy, perfect + 1, timestep) - latent).square().mean()
    assert 0 < error * backbone.noising.loss_weight(timestep) < 1.001


def test_tag_maps_equal_the_full_attention_matrix(family, backbone, latent, tiny, monkeypatch):
    prompt = backbone.prompt(TAGS)
    noise = torch.randn(latent.shape, generator=seeded(3))
    schedule = backbone.noising.schedule(5, 1.0, backbone.tokens(latent))
    noisy = schedule.model_input(schedule.from_noise(noise), 0)
    with watch(backbone.tag_layers()) as seen:
        backbone.predict(noisy, schedule.timesteps[:1].float(), prompt.inputs, backbone.official_guidance)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # the fallback kernel would build the matrix
        ours = tag_attention(seen, prompt.tag_rows, backbone.text_keys, latent.shape[2:])

    # The matrices come from the first step of diffusers' own pipeline, with all of its padding rows.
    pipeline, matrices, current = family.reference(tiny), {}, []
    denoiser = getattr(pipeline, "transformer", None) or pipeline.unet
    names = [name for name, module in backbone.denoiser.named_modules() if module in backbone.tag_layers()]
    for name in names:
        denoiser.get_submodule(name).register_forward_pre_hook(lambda *_, name=name: current.append(name))

    def full_attention(query, key, value, *args, **kwargs):
        if current:
            matrices.setdefault(
                current.pop(), (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)[-1].mean(0)
            )
        return fused(query, key, value, *args, **kwargs)

    fused = F.scaled_dot_product_attention
    monkeypatch.setattr(F, "scaled_dot_product_attention", full_attention)
    pipeline(**pipeline_arguments(backbone), generator=seeded(3), output_type="latent")

    expected = []
    for matrix in matrices.values():
        image_to_text = matrix[:8, 8:] if family.model == "sd3" else matrix[-8:]
        maps = (image_to_text[:, : len(prompt.tag_rows)] @ prompt.tag_rows).T
        expected.append(maps.view(3, 2, 4).repeat_interleave(2, 1).repeat_interleave(2, 2))
    assert len(expected) == len(names) > 0
    torch.testing.assert_close(ours[0], torch.stack(expected).mean(0), atol=1e-7, rtol=1e-4)


def test_a_tag_of_several_tokens_is_found_in_every_text_encoder(family, backbone):
    rows = backbone.prompt(TAGS).tag_rows
    clip = [[1], list(range(3, 10)), [11]]  # after the start mark, with commas at 2 and 10
    t5 = [[0], list(range(2, 10)), [11]]  # no start mark, but a space before a spelt word
    expected = (
        [own + [77 + row for row in other] for own, other in zip(clip, t5, strict=True)]
        if family.t5
        else clip
    )
    if family.model == "flux":
        expected = t5
    assert [column.nonzero().flatten().tolist() for column in rows.T] == expected
    torch.testing.assert_close(rows.sum(0), torch.ones(3))


def test_a_tag_past_the_end_of_the_prompt_gets_no_map(backbone):
    prompt = backbone.prompt(["sky", "x" * 600, "grass"])
    assert prompt.tags == ["sky", "x" * 600]
    assert prompt.tag_rows.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_a_non_square_window_is_erased_with_finite_losses(family, tiny, dtype):
    eraser = offline.eraser(
        "cpu", backbone=tiny(family.model), steps=3, sampling_steps=3, rank=2, window=64, learning_rate=0.01
    )
    eraser.backbone = load_backbone(tiny(family.model), CPU, t5=family.t5, dtype=dtype)
    scene = drawn.balls((32, 128))
    *events, result = eraser.stream(scene)
    adapting = [event.losses for event in events if event.stage == "adapt"]
    assert len(adapting) == 3
    assert all(losses.keys() == {"recon", "align", "div", "total"} for losses in adapting)
    assert np.isfinite([list(losses.values()) for losses in adapting]).all()
    assert result.pixels[scene.mask].std() > 1
    assert not np.array_equal(result.pixels, eraser.erase(scene, steps=0).pixels)


def test_diffusers_opens_a_saved_adapter_and_merging_gives_the_same_model(family, tiny, tmp_path):
    settings = {"steps": 3, "sampling_steps": 1, "rank": 2, "window": 32, "learning_rate": 0.05}
    eraser = offline.eraser(backbone=tiny(family.model), t5=family.t5, **settings)
    backbone, latent = eraser.backbone, eraser.backbone.encode(drawn.meadow((32, 64)))
    eraser.erase(drawn.balls()).adapter.save(tmp_path / "adapter.safetensors")

    def ours():
        everywhere, noise = torch.tensor(True), torch.randn(latent.shape, generator=seeded(3))
        return backbone.decode(run_sampler(backbone, latent, everywhere, noise))

    pipeline, plain = family.reference(tiny), ours()
    pipeline.load_lora_weights(tmp_path / "adapter.safetensors")
    theirs = pipeline(**pipeline_arguments(backbone), generator=seeded(3), output_type="np").images[0] * 255
    eraser.merge(load_adapter(tmp_path / "adapter.safetensors"))
    assert np.abs(plain - theirs).max() > 3
    np.testing.assert_allclose(ours(), theirs, atol=0.6)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_in_half_precision_scores_a_step_as_the_cpu_does(family, tiny):
    def run(device):
        eraser = offline.eraser(backbone=tiny(family.model), t5=family.t5, device=device, window=64, steps=3)
        *events, _ = eraser.stream(drawn.balls(), sampling_steps=3)
        return [event.losses["total"] for event in events if event.losses]

    assert run("cuda") == pytest.approx(run("cpu"), rel=0.1)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_cuda_graph_gives_the_eager_steps_losses(family, tiny):
    eraser = offline.eraser(backbone=tiny(family.model), t5=family.t5, device="cuda", window=64, steps=6)

    def run(cuda_graphs):
        *events, _ = eraser.stream(
            drawn.balls(), sampling_steps=2, learning_rate=0.01, cuda_graphs=cuda_graphs
        )
        return [event.losses["total"] for event in events if event.losses]

    assert run(True) == pytest.approx(run(False), rel=0.02)
