"""SAM 2: boxes and clicks become masks."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from transformers import Sam2Config, Sam2Model

from eraselora.models.loading import load_config, load_pretrained, quick_precision
from eraselora.models.memo import Memo
from eraselora.values.scene import Mask, Pixels

CPU_SIDE = 640  # in place of 1024: a quarter of the time, for slightly coarser outlines
_SOUND = 0.6  # of the best mask's predicted quality
_BOXES_AT_ONCE = 8  # the decoder copies the photo's features for every box


class Segmenter:
    def __init__(self, name: str, device: torch.device) -> None:
        config = load_config(name, Sam2Config)
        self.side = side = CPU_SIDE if device.type == "cpu" else config.prompt_encoder_config.image_size
        config.prompt_encoder_config.image_size = side
        config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
        self.model, self.processor = load_pretrained(Sam2Model, name, device, config=config)
        self.processor.target_size = side  # that prompts are scaled to
        self._features: Memo[list[Tensor]] = Memo()

    @torch.no_grad()
    def outline(self, photo: Pixels, boxes: Sequence[Sequence[float]]) -> list[Mask]:
        """One mask for each (left, top, right, bottom) box."""
        if not boxes:
            return []
        features, sizes = self.features(photo), [list(photo.shape[:2])]
        prompts = self.processor(
            original_sizes=sizes, input_boxes=[[list(box) for box in boxes]], return_tensors="pt"
        )
        masks: list[Mask] = []
        for chunk in (
            prompts["input_boxes"].to(self.model.device, self.model.dtype).split(_BOXES_AT_ONCE, dim=1)
        ):
            logits = self.model(
                image_embeddings=features, input_boxes=chunk, multimask_output=False
            ).pred_masks
            masks += list(self.processor.post_process_masks(logits, sizes)[0][:, 0].cpu().numpy())
        return masks

    @torch.no_grad()
    def candidates(self, photo: Pixels, x: float, y: float) -> list[Mask]:
        """Of the part, the piece and the whole at a point, those that the model trusts, best first."""
        sizes = [list(photo.shape[:2])]
        prompt = self.processor(
            original_sizes=sizes, input_points=[[[[x, y]]]], input_labels=[[[1]]], return_tensors="pt"
        )
        outputs = self.model(
            image_embeddings=self.features(photo),
            input_points=prompt["input_points"].to(self.model.device, self.model.dtype),
            input_labels=prompt["input_labels"].to(self.model.device),
        )
        masks = self.processor.post_process_masks(outputs.pred_masks, sizes)[0][0].cpu().numpy()
        scores, order = outputs.iou_scores[0, 0].sort(descending=True)
        return [masks[index] for index in order[scores >= _SOUND * scores[0]].tolist()]

    def grid(self, photo: Pixels) -> np.ndarray:
        """The coarsest features, as (H, W, channels)."""
        return self.features(photo)[-1][0].permute(1, 2, 0).cpu().numpy()

    def features(self, photo: Pixels) -> list[Tensor]:
        levels = self._features.get(photo, lambda: self._encode(photo))
        return [level.to(self.model.device, torch.float32) for level in levels]

    @torch.no_grad()
    def _encode(self, photo: Pixels) -> list[Tensor]:
        size = {"height": self.side, "width": self.side}
        inputs = self.processor(
            images=photo, size=size, input_data_format="channels_last", return_tensors="pt"
        )
        with quick_precision(self.model.device):
            features = self.model.get_image_embeddings(inputs["pixel_values"].to(self.model.device))
        return [level.cpu() for level in features]
