"""Asking SmolVLM about several regions of a photo at once.

Encoding the picture is most of its work, so only a sample of each region's patches is encoded.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from eraselora.analyse.reasoners.local_chat import LocalChat
from eraselora.imaging.resize import resize
from eraselora.values.scene import Mask, Pixels

BLOCKS = 10  # of patches, for each region, out of the photo's 64. Each becomes one token
TOKENS = 40  # that a region's are repeated to: with far fewer than it was trained on, the model says "sky"
LIKELY = 0.5  # an answer's probability
CLEAR = 0.85  # its share of all the choices'


class RegionReader:
    def __init__(self, chat: LocalChat) -> None:
        self.chat, self.model = chat, chat.model

    @torch.no_grad()
    def choose(
        self, photo: Pixels, regions: Sequence[Mask], question: str, choices: Sequence[Sequence[str]]
    ) -> list[str]:
        """For each region, the first word of the choice that the model is sure of, or ""."""
        if not regions:
            return []
        inputs = self.chat.encode([photo], [question])
        text = inputs["input_ids"][0]
        words, places = (
            self.model.get_input_embeddings()(text),
            (text == self.model.config.image_token_id).nonzero(),
        )
        before, after = words[: places[0]], words[places[-1] + 1 :]
        crops = (
            tokens[_evenly(len(tokens), TOKENS)]
            for tokens in self._tokens(inputs["pixel_values"][0], regions)
        )
        rows = torch.stack([torch.cat([before, crop, after]) for crop in crops])
        last = self.model.model.text_model(inputs_embeds=rows, use_cache=False).last_hidden_state[:, -1]
        chances = self.model.lm_head(last).float().softmax(dim=1)
        votes = torch.stack([chances[:, self._first_tokens(words)].sum(dim=1) for words in choices], dim=1)
        return [
            choices[int(row.argmax())][0] if row.max() > max(LIKELY, CLEAR * row.sum()) else ""
            for row in votes
        ]

    def _tokens(self, pixels: Tensor, regions: Sequence[Mask]) -> Sequence[Tensor]:
        vision, block = self.model.model.vision_model, self.model.config.scale_factor
        side = pixels.shape[-1] // vision.patch_size
        patches = vision.embeddings(pixels, pixels.new_ones(1, side, side, dtype=torch.bool))
        across = side // block
        blocks = (
            patches.view(across, block, across, block, -1).transpose(1, 2).reshape(across**2, block**2, -1)
        )
        chosen = [_within(region, across) for region in regions]
        states = vision.encoder(
            inputs_embeds=blocks[np.concatenate(chosen)].flatten(0, 1)[None]
        ).last_hidden_state
        joined = vision.post_layernorm(states).view(sum(map(len, chosen)), -1)
        return self.model.model.connector.modality_projection(joined).split([len(each) for each in chosen])

    def _first_tokens(self, words: Sequence[str]) -> list[int]:
        """Of the words that are one token: a longer one's first token begins other words too."""
        encode = self.chat.processor.tokenizer.encode
        spelt = (encode(f" {word.capitalize()}", add_special_tokens=False) for word in words)
        return [tokens[0] for tokens in spelt if len(tokens) == 1]


def _within(region: Mask, across: int) -> np.ndarray:
    """Some of the blocks that the region covers best."""
    cover = resize(region.astype(np.float32), (across, across)).ravel()
    best = np.flatnonzero(cover >= 0.7 * cover.max())
    return np.unique(best[_evenly(len(best), BLOCKS)])


def _evenly(available: int, count: int) -> list[int]:
    return np.linspace(0, available - 1, count).round().astype(int).tolist()
