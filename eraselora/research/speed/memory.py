"""Counting each plan's memory on the meta device. It leaves out CUDA's own, and the allocator's slack."""

import weakref
from collections.abc import Callable
from functools import cache
from typing import Any
from unittest.mock import patch

import torch
import transformers
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from eraselora.fill.brsa.adaptation import draw, step_losses
from eraselora.fill.brsa.lora import fresh_lora
from eraselora.models.backbones.sd3 import SD3
from eraselora.research.speed.operations import META
from eraselora.research.speed.random_sd3 import BLOCKS, random_example, random_pipeline, random_prompt
from eraselora.values.plans import CardPlan
from eraselora.values.settings import INTERNVL_2B, INTERNVL_8B, Recipe, resolve

# The Qwen2.5 inside each: width, inner width, heads, and heads of keys.
_LANGUAGE_MODELS = {INTERNVL_8B: (3584, 18944, 28, 4), INTERNVL_2B: (1536, 8960, 12, 2)}
# Grounding DINO, SAM 2, ViT-MAE and DINOv2 by their published sizes, in float32.
SMALL_MODELS_GB = 4 * (0.233 + 0.224 + 0.112 + 0.022)
ANALYSIS_WORK_GB = 1.5  # an allowance for their activations and the reasoner's, not a count


def plan_gigabytes(plan: CardPlan) -> dict[str, float]:
    """What the card holds at the peak of each stage."""
    models, recipe = resolve("gpu", **plan.changes)
    reasoner, (backbone, work) = _reasoner_gb(models.reasoner), _backbone_gb(recipe)
    return {
        "analysis": SMALL_MODELS_GB + reasoner + ANALYSIS_WORK_GB + backbone * (models.offload != "both"),
        "adaptation": SMALL_MODELS_GB + backbone + work + reasoner * (models.offload == "none"),
    }


def _reasoner_gb(name: str) -> float:
    width, inner, heads, key_heads = _LANGUAGE_MODELS[name]
    text = transformers.Qwen2Config(
        vocab_size=151674,
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=28,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
    )
    config = transformers.InternVLConfig(text_config=text, tie_word_embeddings=False)
    with META:
        return _weights_gb(transformers.InternVLForConditionalGeneration(config).bfloat16())


@cache
def _backbone_gb(recipe: Recipe) -> tuple[float, float]:
    """Its weights, and the most that training and a preview add."""
    backbone = SD3(random_pipeline(BLOCKS, META, torch.bfloat16))
    weights = sum(map(_weights_gb, backbone.parts))
    largest = round(recipe.window * recipe.window_growth)
    example, prompt = random_example(largest, META), random_prompt(backbone.denoiser, padding=1)
    drawn = draw(backbone, example.latent, recipe, torch.Generator())
    with fresh_lora(backbone, recipe.rank, checkpointing=recipe.checkpointing) as lora:
        step = _peak_gb(lambda: step_losses(backbone, example, prompt, recipe, *drawn)["total"].backward())
        # The weights themselves, a gradient, two moments, the layers, and four spares.
        optimiser = 8.5 * lora.weights.nbytes / 1e9
    return weights, optimiser + max(step, _peak_gb(lambda: backbone.pipeline.vae.decode(example.latent)))


def _weights_gb(model: nn.Module) -> float:
    return sum(each.nbytes for each in (*model.parameters(), *model.buffers())) / 1e9


def _peak_gb(work: Callable[[], object]) -> float:
    with (
        patch.object(nn.functional, "scaled_dot_product_attention", _fused_attention),
        _Allocations() as allocations,
    ):
        work()
    return allocations.peak / 1e9


def _fused_attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> Tensor:
    """The meta device would build each attention matrix, which CUDA's memory-efficient kernel never holds."""
    return torch.ops.aten._scaled_dot_product_efficient_attention(query, key, value, None, True)[0]


class _Allocations(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.peak, self._live = 0, weakref.WeakKeyDictionary[torch.UntypedStorage, int]()

    def __torch_dispatch__(self, function: Any, types: Any, given: Any = (), named: Any = None) -> Any:
        made = function(*given, **(named or {}))
        for storage in _storages(made) - _storages(given):  # a view allocates nothing
            self._live[storage] = storage.nbytes()
            self.peak = max(self.peak, sum(self._live.values()))
        return made


def _storages(values: Any) -> set[torch.UntypedStorage]:
    return {each.untyped_storage() for each in tree_leaves(values) if isinstance(each, torch.Tensor)}
