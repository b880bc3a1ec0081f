"""The miniature's architecture: a whole SD3 pipeline, a six-hundredth of the size."""

import string
from collections.abc import Iterable

from diffusers import (
    AutoencoderKL,
    FlowMatchEulerDiscreteScheduler,
    SD3Transformer2DModel,
    StableDiffusion3Pipeline,
)
from transformers import CLIPTextConfig, CLIPTextModelWithProjection, CLIPTokenizer

from eraselora.research.miniature import world

TEXT_WIDTH = 32
PROMPT_TOKENS = 10  # three two-word tags, their commas, and the start and end marks
LATENT_CHANNELS = 8
TAG_BLOCK = 0  # the one in which its attention ties a surface's name to that surface


def word_tokenizer(words: Iterable[str], max_length: int) -> CLIPTokenizer:
    """A CLIP tokenizer with one token for each of `words`; it spells out all others."""
    symbols = string.ascii_lowercase + ","
    tokens = ["<|startoftext|>", "<|endoftext|>", *symbols, *(f"{symbol}</w>" for symbol in symbols)]
    merges: list[tuple[str, str]] = []

    def build() -> CLIPTokenizer:
        vocab = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
        return CLIPTokenizer(vocab=vocab, merges=list(merges), model_max_length=max_length)

    for word in words:
        joined, *pieces = build().tokenize(word)
        for piece in pieces:
            merges.append((joined, piece))
            joined += piece
            tokens.append(joined)
    return build()


def untrained_pipeline() -> StableDiffusion3Pipeline:
    """Random weights from torch's global generator."""
    names = [*world.SKIES, *world.DISTANCES, *world.GROUNDS, *world.SPECIES]
    tokenizer = word_tokenizer(" ".join(names).split(), PROMPT_TOKENS)
    text_config = CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=TEXT_WIDTH,
        projection_dim=TEXT_WIDTH,
        intermediate_size=2 * TEXT_WIDTH,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=PROMPT_TOKENS,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    vae = AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
        block_out_channels=(16, 16, 48),
        layers_per_block=1,
        latent_channels=LATENT_CHANNELS,
        norm_num_groups=1,
        sample_size=world.SIZE,
        mid_block_add_attention=False,
        use_quant_conv=False,
        use_post_quant_conv=False,
    )
    transformer = SD3Transformer2DModel(
        sample_size=world.SIZE // 4,
        pos_embed_max_size=world.SIZE // 8,
        in_channels=LATENT_CHANNELS,
        out_channels=LATENT_CHANNELS,
        num_layers=6,
        num_attention_heads=4,
        attention_head_dim=32,
        caption_projection_dim=128,
        joint_attention_dim=2 * TEXT_WIDTH,
        pooled_projection_dim=2 * TEXT_WIDTH,
        qk_norm="rms_norm",
    )
    transformer.register_to_config(_tag_block=TAG_BLOCK)
    return StableDiffusion3Pipeline(
        transformer=transformer,
        scheduler=FlowMatchEulerDiscreteScheduler(shift=2.0),
        vae=vae,
        text_encoder=CLIPTextModelWithProjection(text_config),
        tokenizer=tokenizer,
        text_encoder_2=CLIPTextModelWithProjection(text_config),
        tokenizer_2=tokenizer,
        text_encoder_3=None,
        tokenizer_3=None,
    )
