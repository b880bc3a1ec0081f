"""Any transformers image-text model, as something to put questions to."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import torch
from PIL import Image, ImageOps
from pydantic import BaseModel
from transformers import AutoModelForImageTextToText

from eraselora.models.loading import cpu_has_bfloat16, half_precision, load_pretrained
from eraselora.models.memo import Memo
from eraselora.values.scene import Pixels

# Tiles and pixels multiply a picture's tokens, for detail that naming things does not need.
_FEW_TOKENS: dict[str, dict[str, Any]] = {
    "idefics3": {"do_image_splitting": False},
    "smolvlm": {"do_image_splitting": False},
    "internvl": {"max_patches": 4},
    "qwen2_5_vl": {"min_pixels": 56**2, "max_pixels": 896**2},
}
GLANCE_SIDE = 384  # of what SmolVLM sees, in place of 512


class LocalChat:
    def __init__(self, name: str, device: torch.device) -> None:
        dtype = torch.bfloat16 if cpu_has_bfloat16(device) else half_precision(device)
        self.model, self.processor = load_pretrained(AutoModelForImageTextToText, name, device, dtype)
        self.family: str = self.model.config.model_type
        self._options = {"padding": True, "padding_side": "left", **_FEW_TOKENS.get(self.family, {})}
        self._features: Memo[Any] = Memo(2)

    def glancing(self) -> Self:
        """The same model on a smaller picture, where it is slow. It answers sooner, and more vaguely."""
        if self.family != "idefics3" or self.model.dtype != torch.float32:
            return self
        token_side = self.model.config.vision_config.patch_size * self.model.config.scale_factor
        across, glance = GLANCE_SIDE // token_side, copy(self)
        glance.processor = copy(self.processor)
        glance.processor.image_seq_len = across**2
        size = {"longest_edge": across * token_side}
        glance._options = self._options | {"size": size, "max_image_size": size}
        return glance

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
        content = [{"type": "image", "image": self._fitted(picture)} for picture in pictures]
        inputs = self.processor.apply_chat_template(
            [[{"role": "user", "content": [*content, {"type": "text", "text": text}]}] for text in questions],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=dict(self._options),
        ).to(self.model.device, self.model.dtype)
        if self.family == "idefics3":
            # Encoding the picture is most of SmolVLM's work, and several questions share it.
            pixels, valid = inputs.pop("pixel_values"), inputs.pop("pixel_attention_mask")
            features = self._features.get(
                pixels.float().cpu().numpy(),
                lambda: self.model.get_image_features(pixels, valid, return_dict=True),
            )
            inputs["mm_encoder_outputs"] = {"image": features}
        tokens = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False, **options)
        return self.processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    def _fitted(self, picture: Pixels) -> Image.Image:
        image = Image.fromarray(picture)
        if self.family == "llava":  # its processor would cut the sides off
            return ImageOps.pad(image, (max(image.size),) * 2, color="grey")
        return image
