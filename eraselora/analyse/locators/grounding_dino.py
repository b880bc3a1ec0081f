"""Grounding DINO + SAM 2: the paper's locator, for any tag."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.ops import box_convert
from transformers import GroundingDinoForObjectDetection

from eraselora.analyse.locators.base import Found, Locator, outline_boxes
from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.models.loading import load_pretrained
from eraselora.values.scene import Pixels

THRESHOLD = 0.25
TAGS_AT_ONCE = 12  # the model silently cuts its text at 256 tokens


class GroundingDino(Locator):
    trusted = 0.3

    def __init__(self, name: str, device: torch.device, segmenter: Segmenter) -> None:
        self.model, self.processor = load_pretrained(GroundingDinoForObjectDetection, name, device)
        super().__init__(segmenter)

    def find(self, photo: Pixels, tags: Sequence[str], background: Sequence[str] = ()) -> list[Found]:
        if not tags:
            return []
        groups = [tags[start : start + TAGS_AT_ONCE] for start in range(0, len(tags), TAGS_AT_ONCE)]
        names, scores, boxes = zip(*(self._detect(photo, group) for group in groups), strict=True)
        flat = [name for group in names for name in group]
        return outline_boxes(self.segmenter, photo, flat, torch.cat(scores), torch.cat(boxes))

    @torch.no_grad()
    def _detect(self, photo: Pixels, tags: Sequence[str]) -> tuple[list[str], Tensor, Tensor]:
        text = " ".join(f"{tag}." for tag in tags)
        inputs = self.processor(
            images=photo, text=text, input_data_format="channels_last", return_tensors="pt"
        )
        outputs = self.model(**inputs.to(self.model.device))
        dot = self.processor.tokenizer.convert_tokens_to_ids(".")
        scores, best = tag_scores(outputs.logits[0], inputs["input_ids"][0], dot, len(tags)).max(dim=1)
        kept = scores > THRESHOLD
        height, width = photo.shape[:2]
        boxes = box_convert(outputs.pred_boxes[0, kept], "cxcywh", "xyxy") * scores.new_tensor(
            [width, height] * 2
        )
        return [tags[index] for index in best[kept].tolist()], scores[kept], boxes


def tag_scores(logits: Tensor, tokens: Tensor, dot: int, tags: int) -> Tensor:
    """(boxes, tags) from per-token logits. The processor's own labels can merge or split tags."""
    tokens = tokens[: logits.shape[1]]
    owner = (tokens == dot).cumsum(dim=0).masked_fill(tokens == dot, -1)
    owner[0] = -1  # the start mark
    owned = owner == torch.arange(tags, device=owner.device)[:, None]
    return (logits[:, None, : len(tokens)].sigmoid() * owned).amax(dim=2)
