"""Asking SmolVLM about several regions of a photo that it has encoded once.

A region's crop is cut from the photo's tokens, not from its pixels, since encoding is most of the work.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from eraselora.analyse.reasoners.local_chat import LocalChat
from eraselora.imaging.resize import resize
from eraselora.models.memo import Memo
from eraselora.values.scene import Mask, Pixels

LIKELY = 0.25  # an answer's probability
CLEAR = 0.65  # its share of all the choices'


class RegionReader:
    def __init__(self, chat: LocalChat) -> None:
        self.chat, self.model = chat, chat.model
        self._tokens: Memo[Tensor] = Memo(8)

    def tokens(self, photo: Pixels) -> Tensor:
        """(tokens, width), in reading order on a square grid."""
        return self._tokens.get(photo, lambda: self._encode(photo))

    @torch.no_grad()
    def choose(
        self, photo: Pixels, regions: Sequence[Mask], question: str, choices: Sequence[Sequence[str]]
    ) -> list[str]:
        """For each region, the first word of the choice that the model is sure of, or ""."""
        if not regions:
            return []
        tokens, text = self.tokens(photo), self.chat.encode([photo[:1, :1]], [question])["input_ids"]
        rows = self.model.get_input_embeddings()(text).repeat(len(regions), 1, 1)
        crops = torch.stack([tokens[_within(region, len(tokens))] for region in regions])
        rows[:, text[0] == self.model.config.image_token_id] = crops
        last = self.model.model.text_model(inputs_embeds=rows, use_cache=False).last_hidden_state[:, -1]
        chances = self.model.lm_head(last).float().softmax(dim=1)
        votes = torch.stack([chances[:, self._first_tokens(words)].sum(dim=1) for words in choices], dim=1)
        return [
            choices[int(row.argmax())][0] if row.max() > max(LIKELY, CLEAR * row.sum()) else ""
            for row in votes
        ]

    @torch.no_grad()
    def _encode(self, photo: Pixels) -> Tensor:
        inputs = self.chat.encode([photo], [""])
        pixels, valid = inputs["pixel_values"], inputs["pixel_attention_mask"]
        return self.model.get_image_features(pixels, valid, return_dict=True).pooler_output[0]

    def _first_tokens(self, words: Sequence[str]) -> list[int]:
        """Of the words that are one token: a longer one's first token begins other words too."""
        encode = self.chat.processor.tokenizer.encode
        spelt = (encode(f" {word.capitalize()}", add_special_tokens=False) for word in words)
        return [tokens[0] for tokens in spelt if len(tokens) == 1]


def _within(region: Mask, count: int) -> list[int]:
    """The tokens that the region covers best, repeated to make a whole picture's worth."""
    side = round(count**0.5)
    cover = resize(region.astype(np.float32), (side, side)).ravel()
    best = np.flatnonzero(cover >= 0.7 * cover.max())
    return best[np.linspace(0, len(best) - 1, count).round().astype(int)].tolist()
