"""SAM 3: every instance of a phrase, outlined by the same model that finds it."""

from collections.abc import Sequence

import torch
from transformers import Sam3Model, Sam3Processor

from eraselora.analyse.locators.base import Found, Locator, most_confident
from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.models.loading import load_pretrained
from eraselora.values.scene import Pixels

THRESHOLD = 0.3


class Sam3(Locator):
    trusted = 0.5

    def __init__(self, name: str, device: torch.device, segmenter: Segmenter) -> None:
        super().__init__(segmenter)
        # The published checkpoint is the video model, whose own processor takes no text with a picture.
        self.model, self.processor = load_pretrained(Sam3Model, name, device, processor_class=Sam3Processor)

    @torch.no_grad()
    def find(self, photo: Pixels, tags: Sequence[str], background: Sequence[str] = ()) -> list[Found]:
        picture = self.processor(images=photo, input_data_format="channels_last", return_tensors="pt")
        features = self.model.get_vision_features(picture["pixel_values"].to(self.model.device))
        found = []
        for tag in tags:
            text = self.processor(text=tag, return_tensors="pt").to(self.model.device)
            (instances,) = self.processor.post_process_instance_segmentation(
                self.model(vision_embeds=features, **text), THRESHOLD, target_sizes=[photo.shape[:2]]
            )
            pairs = zip(instances["scores"].tolist(), instances["masks"].bool().cpu().numpy(), strict=True)
            found += [Found(tag, score, mask) for score, mask in pairs]
        return most_confident(found)
