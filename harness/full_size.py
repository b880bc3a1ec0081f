"""The `gpu` profile's models at their published sizes, with random weights, in their published layouts."""

from pathlib import Path

import torch
import transformers

from eraselora.research.speed.memory import reasoner_config
from eraselora.research.speed.random_sd3 import BLOCKS, random_pipeline
from eraselora.values.settings import INTERNVL_2B, INTERNVL_8B, Models, roles
from harness import tiny_models


def internvl(name):
    _, processor = tiny_models.internvl()
    config = reasoner_config(name)
    config.image_token_id, processor.image_seq_length = processor.image_token_id, config.image_seq_length
    processor.image_processor = transformers.GotOcr2ImageProcessor(size={"height": 448, "width": 448})
    return transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16), processor


def grounding_dino():
    _, processor = tiny_models.grounding_dino()
    processor.image_processor = transformers.GroundingDinoImageProcessor()
    swin = transformers.SwinConfig(
        embed_dim=128, depths=[2, 2, 18, 2], num_heads=[4, 8, 16, 32], window_size=12, out_indices=[2, 3, 4]
    )
    config = transformers.GroundingDinoConfig(backbone_config=swin)
    return transformers.GroundingDinoForObjectDetection(config), processor


def sam2():
    widths = [144, 288, 576, 1152]
    trunk = transformers.Sam2HieraDetConfig(
        hidden_size=widths[0],
        embed_dim_per_stage=widths,
        blocks_per_stage=[2, 6, 36, 4],
        num_attention_heads_per_stage=[2, 4, 8, 16],
        window_size_per_stage=[8, 4, 16, 8],
        global_attention_blocks=[23, 33, 43],
    )
    vision = transformers.Sam2VisionConfig(backbone_config=trunk, backbone_channel_list=widths[::-1])
    model = transformers.Sam2Model(transformers.Sam2Config(vision_config=vision))
    return model, transformers.Sam2Processor(transformers.Sam2ImageProcessor())


def vit_mae():
    return transformers.ViTMAEForPreTraining(transformers.ViTMAEConfig()), tiny_models.vit_mae()[1]


def dinov2():
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    return transformers.Dinov2Model(config), transformers.BitImageProcessor()


def builders(device):
    """By the last part of each model's name."""
    return {
        "stable-diffusion-3.5-medium": lambda: [random_pipeline(BLOCKS, device, torch.bfloat16)],
        Path(INTERNVL_8B).name: lambda: internvl(INTERNVL_8B),
        Path(INTERNVL_2B).name: lambda: internvl(INTERNVL_2B),
        "grounding-dino-base": grounding_dino,
        "sam2.1-hiera-large": sam2,
        "vit-mae-base": vit_mae,
        "dinov2-small": dinov2,
    }


def save_all(folder, device):
    """About 30 GB. Those that are there already stay."""
    for name, build in builders(device).items():
        if not (folder / name).exists():
            torch.manual_seed(0)
            with device:
                parts = build()
            for part in parts:
                part.save_pretrained(folder / name)


def in_place_of(models: Models, folder):
    """The settings that swap each model for its random twin. There is none for the inpainting network."""
    named = {role: name for role in roles() if (name := getattr(models, role))}
    return {role: folder / Path(name).name for role, name in named.items()} | {"inpainter": None}
