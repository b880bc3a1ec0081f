"""Small random models, saved in the layouts that the real ones are published in."""

import string

import diffusers
import torch
import transformers
from tokenizers import pre_tokenizers

from eraselora.research.miniature.model import word_tokenizer

WORDS = ["grass", "sky", "wall", "stone", "blue"]
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def clip(width=16, projection=True):
    tokenizer = word_tokenizer(WORDS, 77)
    config = transformers.CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=width,
        projection_dim=width,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=0,
        eos_token_id=1,
        pad_token_id=1,
    )
    model_class = transformers.CLIPTextModelWithProjection if projection else transformers.CLIPTextModel
    return model_class(config), tokenizer


def t5(width):
    pieces = ["▁", ",", *string.ascii_lowercase, *(f"▁{word}" for word in WORDS)]
    vocab = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *((piece, -1.0) for piece in pieces)]
    config = transformers.T5Config(
        vocab_size=len(vocab), d_model=width, d_kv=8, d_ff=16, num_layers=1, num_heads=2
    )
    return transformers.T5EncoderModel(config), transformers.T5Tokenizer(vocab=vocab, extra_ids=0)


def vae(channels, **latent_statistics):
    return diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(8,) * 4,
        norm_num_groups=4,
        latent_channels=channels,
        **latent_statistics,
    )


def sd3():
    transformer = diffusers.SD3Transformer2DModel(
        sample_size=8,
        pos_embed_max_size=24,
        num_layers=3,
        dual_attention_layers=(0, 1),
        num_attention_heads=2,
        attention_head_dim=8,
        caption_projection_dim=16,
        joint_attention_dim=48,
        pooled_projection_dim=32,
        qk_norm="rms_norm",
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=3.0)
    autoencoder = vae(16, scaling_factor=1.5305, shift_factor=0.0609)
    return diffusers.StableDiffusion3Pipeline(transformer, scheduler, autoencoder, *clip(), *clip(), *t5(48))


def flux():
    transformer = diffusers.FluxTransformer2DModel(
        num_layers=3,
        num_single_layers=1,
        num_attention_heads=2,
        attention_head_dim=8,
        axes_dims_rope=(2, 2, 4),
        joint_attention_dim=24,
        pooled_projection_dim=16,
        guidance_embeds=True,
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=3.0, use_dynamic_shifting=True)
    autoencoder = vae(16, scaling_factor=0.3611, shift_factor=0.1159)
    return diffusers.FluxPipeline(scheduler, autoencoder, *clip(projection=False), *t5(24), transformer)


BETAS = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear", "steps_offset": 1}
UNET = {
    "sample_size": 8,
    "block_out_channels": (16, 16),
    "layers_per_block": 1,
    "norm_num_groups": 4,
    "attention_head_dim": 2,
}


def sdxl():
    unet = diffusers.UNet2DConditionModel(
        **UNET,
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        cross_attention_dim=32,
        use_linear_projection=True,
        addition_embed_type="text_time",
        addition_time_embed_dim=4,
        projection_class_embeddings_input_dim=16 + 6 * 4,
    )
    (first, tokenizer), (second, _) = clip(projection=False), clip()
    scheduler = diffusers.EulerDiscreteScheduler(**BETAS, timestep_spacing="leading")
    autoencoder = vae(4, scaling_factor=0.13025)
    return diffusers.StableDiffusionXLPipeline(
        autoencoder, first, second, tokenizer, tokenizer, unet, scheduler
    )


def sd15(scheduler=None):
    unet = diffusers.UNet2DConditionModel(
        **UNET,
        down_block_types=("CrossAttnDownBlock2D",) * 2,
        up_block_types=("CrossAttnUpBlock2D",) * 2,
        cross_attention_dim=16,
    )
    scheduler = scheduler or diffusers.PNDMScheduler(**BETAS, skip_prk_steps=True)
    parts = vae(4), *clip(projection=False), unet, scheduler
    return diffusers.StableDiffusionPipeline(*parts, None, None, requires_safety_checker=False)


def sd15_fine_tune():
    """As community models often are: another scheduler, and a model that predicts v."""
    return sd15(diffusers.DPMSolverMultistepScheduler(**BETAS, prediction_type="v_prediction"))


def grounding_dino():
    # The model finds its phrases by BERT's own ids for the marks and the dot.
    tokens = [f"[unused{index}]" for index in range(1030)]
    for index, token in {
        0: "[PAD]",
        100: "[UNK]",
        101: "[CLS]",
        102: "[SEP]",
        103: "[MASK]",
        1012: ".",
    }.items():
        tokens[index] = token
    tokens += ["red", "ball", "dog", "##s"]
    tokenizer = transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
    config = transformers.GroundingDinoConfig(
        backbone_config=transformers.SwinConfig(
            embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[2, 3, 4]
        ),
        text_config=transformers.BertConfig(
            vocab_size=len(tokens),
            hidden_size=16,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=16,
        ),
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        num_queries=6,
    )
    images = transformers.GroundingDinoImageProcessor(size={"shortest_edge": 128, "longest_edge": 192})
    return transformers.GroundingDinoForObjectDetection(config), transformers.GroundingDinoProcessor(
        images, tokenizer
    )


def byte_tokenizer(specials, **names):
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "<|endoftext|>", *specials]
    vocab = {token: index for index, token in enumerate(tokens)}
    return transformers.Qwen2Tokenizer(vocab=vocab, merges=[], extra_special_tokens=names or list(specials))


def chat_template(picture):
    return (
        "{% for message in messages %}{% for part in message.content %}"
        f"{{{{ '{picture}' if part.type == 'image' else part.text }}}}"
        "{% endfor %}{% endfor %}"
    )


def language_model(tokenizer):
    return {
        "model_type": "qwen2",
        "vocab_size": len(tokenizer),
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
    }


def internvl():
    marks = {
        "start_image_token": "<img>",
        "end_image_token": "</img>",
        "context_image_token": "<IMG_CONTEXT>",
        "video_token": "<video>",
    }
    tokenizer = byte_tokenizer(marks.values(), **marks)
    config = transformers.InternVLConfig(
        vision_config=VISION | {"image_size": [56, 56]},
        text_config=language_model(tokenizer),
        image_token_id=tokenizer.context_image_token_id,
        image_seq_length=4,
    )
    processor = transformers.InternVLProcessor(
        transformers.GotOcr2ImageProcessor(size={"height": 56, "width": 56}),
        tokenizer,
        transformers.InternVLVideoProcessor(),
        image_seq_length=4,
        chat_template=chat_template("<IMG_CONTEXT>"),
    )
    return transformers.InternVLForConditionalGeneration(config), processor


def llava():
    tokenizer = byte_tokenizer(["<image>"], image_token="<image>")
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**VISION, image_size=28, patch_size=14),
        text_config=language_model(tokenizer),
        image_token_index=tokenizer.image_token_id,
    )
    images = transformers.CLIPImageProcessor(
        size={"shortest_edge": 28}, crop_size={"height": 28, "width": 28}
    )
    processor = transformers.LlavaProcessor(
        images, tokenizer, 14, "default", chat_template("<image>"), num_additional_image_tokens=1
    )
    return transformers.LlavaForConditionalGeneration(config), processor


def qwen():
    start, picture, end, video = "<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"
    tokenizer = byte_tokenizer([start, picture, end, video])
    rotation = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
    config = transformers.Qwen2_5_VLConfig(
        vision_config={
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 2,
            "out_hidden_size": 16,
        },
        text_config=language_model(tokenizer)
        | {"model_type": "qwen2_5_vl_text", "rope_parameters": rotation},
        vision_start_token_id=tokenizer.convert_tokens_to_ids(start),
        image_token_id=tokenizer.convert_tokens_to_ids(picture),
    )
    processor = transformers.Qwen2_5_VLProcessor(
        transformers.Qwen2VLImageProcessor(max_pixels=12845056),
        tokenizer,
        transformers.Qwen2VLVideoProcessor(),
        chat_template(start + picture + end),
    )
    return transformers.Qwen2_5_VLForConditionalGeneration(config), processor


def sam3():
    """Saved as the video model, as the published one is."""
    text, tokenizer = clip()
    small = {"hidden_size": 32, "num_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    trunk = VISION | {
        "image_size": 112,
        "window_size": 4,
        "global_attn_indexes": [0],
        "pretrain_image_size": 56,
    }
    detector = transformers.Sam3Config(
        vision_config={"backbone_config": trunk | {"model_type": "sam3_vit_model"}, "fpn_hidden_size": 32},
        text_config=text.config,
        geometry_encoder_config=small,
        detr_encoder_config=small,
        detr_decoder_config=small | {"num_queries": 5},
        mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
    )
    images = transformers.Sam3ImageProcessor(size={"height": 112, "width": 112})
    processor = transformers.Sam3VideoProcessor(images, transformers.Sam2VideoVideoProcessor(), tokenizer)
    return transformers.Sam3VideoModel(transformers.Sam3VideoConfig(detector_config=detector)), processor


def dinov3():
    config = transformers.DINOv3ViTConfig(**VISION, num_register_tokens=4)
    return transformers.DINOv3ViTModel(config), transformers.DINOv3ViTImageProcessor()


def vit_mae():
    decoder = {f"decoder_{name}": value for name, value in VISION.items()}
    config = transformers.ViTMAEConfig(
        **VISION, **decoder, image_size=64, patch_size=8, initializer_range=0.2
    )
    published = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    return transformers.ViTMAEForPreTraining(config), transformers.ViTImageProcessor(**published)


def save(name, folder):
    torch.manual_seed(0)
    built = globals()[name]()
    for part in built if isinstance(built, tuple) else [built]:
        part.save_pretrained(folder)
    return str(folder)
