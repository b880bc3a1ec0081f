"""The baseline for the `cpu` profile: the same three models, each run the way its documentation shows."""

import numpy as np
import patchmatch
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoModelForObjectDetection, Sam2Model

from eraselora.imaging.shapes import Box, share
from eraselora.models.loading import load_pretrained
from eraselora.values.scene import Mask, Pixels, union
from eraselora.values.settings import Models


class PlainPipeline:
    """In float32, at each processor's default size. It has no shadows, completion, look-alikes or grain."""

    def __init__(self, models: Models) -> None:
        cpu = torch.device("cpu")
        self.reasoner = load_pretrained(AutoModelForImageTextToText, models.reasoner, cpu)
        self.detector = load_pretrained(AutoModelForObjectDetection, models.locator, cpu)
        self.segmenter = load_pretrained(Sam2Model, models.segmenter, cpu)

    @torch.no_grad()
    def analyse(self, photo: Pixels, mask: Mask) -> Mask:
        """The non-targets."""
        image = Image.fromarray(photo)
        self._ask(image.crop(Box.around(mask)), "What is the main object? Answer with one noun.")
        self._ask(image, "What is in the background? Answer with one noun.")
        others = [each for each in self._outlines(image) if share(each, mask) < 0.5]
        return union([np.zeros_like(mask), *others]) & ~mask

    def erase(self, photo: Pixels, mask: Mask, others: Mask) -> Pixels:
        return patchmatch.inpaint(photo, mask, global_mask=others, patch_size=3)

    def _ask(self, image: Image.Image, question: str) -> None:
        model, processor = self.reasoner
        inputs = processor.apply_chat_template(
            [
                {
                    "role": "user",
                    "content": [{"type": "image", "image": image}, {"type": "text", "text": question}],
                }
            ],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"do_image_splitting": False},
        )
        model.generate(**inputs, max_new_tokens=6, do_sample=False)

    def _outlines(self, image: Image.Image) -> list[Mask]:
        model, processor = self.detector
        outputs = model(**processor(images=image, return_tensors="pt"))
        (found,) = processor.post_process_object_detection(outputs, 0.8, [image.size[::-1]])
        if not len(found["boxes"]):
            return []
        model, processor = self.segmenter
        inputs = processor(images=image, input_boxes=[found["boxes"].tolist()], return_tensors="pt")
        logits = model(**inputs, multimask_output=False).pred_masks
        return list(processor.post_process_masks(logits, inputs["original_sizes"])[0][:, 0].numpy())
