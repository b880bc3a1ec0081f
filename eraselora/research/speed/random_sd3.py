"""SD3.5-Medium's published architecture with random weights, which cost the same to run."""

import torch
from diffusers import (
    AutoencoderKL,
    FlowMatchEulerDiscreteScheduler,
    SD3Transformer2DModel,
    StableDiffusion3Pipeline,
)
from transformers import CLIPTextConfig, CLIPTextModelWithProjection

from eraselora.fill.brsa.adaptation import LatentExample
from eraselora.models.backbones.base import Prompt
from eraselora.research.miniature.model import word_tokenizer
from eraselora.values.scene import Region

BLOCKS, DUAL_BLOCKS = 24, 13
CLIP_ROWS = 77
TAGS = ["grass", "wall", "sky"]


def random_pipeline(blocks: int, device: torch.device, dtype: torch.dtype) -> StableDiffusion3Pipeline:
    """Without T5. With fewer `blocks`, the text encoders have fewer layers too."""
    tokenizer = word_tokenizer(TAGS, CLIP_ROWS)

    def clip(width: int, layers: int) -> CLIPTextModelWithProjection:
        config = CLIPTextConfig(
            hidden_size=width,
            projection_dim=width,
            intermediate_size=4 * width,
            num_attention_heads=width // 64,
            num_hidden_layers=layers if blocks == BLOCKS else 1,
            eos_token_id=tokenizer.eos_token_id,
        )
        return CLIPTextModelWithProjection(config).to(dtype)

    with device:
        transformer = SD3Transformer2DModel(
            num_layers=blocks,
            dual_attention_layers=tuple(range(round(blocks * DUAL_BLOCKS / BLOCKS))),
            num_attention_heads=24,
            caption_projection_dim=1536,
            pos_embed_max_size=384 if blocks == BLOCKS else 64,
            qk_norm="rms_norm",
        )
        vae = AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 4,
            up_block_types=("UpDecoderBlock2D",) * 4,
            block_out_channels=(128, 256, 512, 512),
            layers_per_block=2,
            latent_channels=16,
            scaling_factor=1.5305,
            shift_factor=0.0609,
            use_quant_conv=False,
            use_post_quant_conv=False,
        )
        encoders = clip(768, 12), tokenizer, clip(1280, 32), tokenizer, None, None
    scheduler = FlowMatchEulerDiscreteScheduler(shift=3.0)
    return StableDiffusion3Pipeline(torch.nn.Module.to(transformer, device, dtype), scheduler, vae, *encoders)


def random_example(side: int, device: torch.device) -> LatentExample:
    cells = side // 8
    labels = torch.full((cells, cells), Region.BACKGROUND.value)
    labels[: cells // 4, : cells // 4] = Region.NON_TARGET
    labels[cells // 3 : 2 * cells // 3, cells // 3 : 2 * cells // 3] = Region.TARGET
    latent = torch.randn(1, 16, cells, cells, generator=torch.Generator().manual_seed(0))
    return LatentExample(latent.to(device), labels.to(device))


def random_prompt(transformer: SD3Transformer2DModel, padding: int) -> Prompt:
    """As the text encoders would give it without T5: CLIP's rows, and then rows of zeros."""
    generator, config = torch.Generator().manual_seed(0), transformer.config
    rows = torch.randn(1, CLIP_ROWS, config.joint_attention_dim, generator=generator)
    inputs = {
        "rows": torch.nn.functional.pad(rows, (0, 0, 0, padding)),
        "pooled": torch.randn(1, config.pooled_projection_dim, generator=generator),
    }
    inputs = {name: value.to(transformer.device, transformer.dtype) for name, value in inputs.items()}
    tag_rows = torch.eye(CLIP_ROWS + padding)[:, 1 : 2 * len(TAGS) : 2]
    return Prompt(inputs, inputs, TAGS, tag_rows.to(transformer.device))
