"""Any transformers image-text model, as something to put questions to."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image, ImageOps
from pydantic import BaseModel
from transformers import AutoModelForImageTextToText

from eraselora.models.loading import CPU, cpu_has_bfloat16, load_pretrained, moved
from eraselora.values.scene import Pixels

# Tiles and pixels multiply a picture's tokens, for detail that naming things does not need.
_FEW_TOKENS: dict[str, dict[str, Any]] = {
    "idefics3": {"do_image_splitting": False},
    "smolvlm": {"do_image_splitting": False},
    "internvl": {"max_patches": 4},
    # These "edges" are areas, in spite of their names.
    "qwen2_5_vl": {"size": {"shortest_edge": 56**2, "longest_edge": 896**2}},
}


class LocalChat:
    def __init__(self, name: str, device: torch.device, *, offload: bool = False) -> None:
        self.device, home = device, CPU if offload else device
        # Never float16, in which language models overflow. An old card emulates bfloat16.
        dtype = torch.float32 if device.type == "cpu" and not cpu_has_bfloat16(device) else torch.bfloat16
        self.model, self.processor = load_pretrained(AutoModelForImageTextToText, name, home, dtype)
        self.family: str = self.model.config.model_type
        self._options = {"padding": True, "padding_side": "left", **_FEW_TOKENS.get(self.family, {})}

    def ask(
        self,
        pictures: Sequence[Pixels],
        question: str,
        max_tokens: int,
        schema: type[BaseModel] | None = None,
    ) -> str:
        return self.generate(pictures, [question], max_tokens)

    @torch.no_grad()
    def generate(
        self, pictures: Sequence[Pixels], questions: Sequence[str], max_tokens: int, **options: Any
    ) -> str:
        """The greedy answer to the first question. The rest are decoded beside it, for `options`."""
        inputs = self.encode(pictures, questions)
        with moved([self.model], self.device):
            tokens = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, **options)
        return self.processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    def encode(self, pictures: Sequence[Pixels], questions: Sequence[str]) -> Any:
        content = [{"type": "image", "image": self._fitted(picture)} for picture in pictures]
        return self.processor.apply_chat_template(
            [[{"role": "user", "content": [*content, {"type": "text", "text": text}]}] for text in questions],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=dict(self._options),
        ).to(self.device, self.model.dtype)

    def _fitted(self, picture: Pixels) -> Image.Image:
        image = Image.fromarray(picture)
        if self.family == "llava":  # its processor would cut the sides off
            return ImageOps.pad(image, (max(image.size),) * 2, color="grey")
        return image
