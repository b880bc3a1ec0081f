"""YOLOE, through Ultralytics. That package is under the AGPL, so it is an optional extra."""

import os
from collections.abc import Sequence

import torch
from PIL import Image

from eraselora.analyse.locators.base import MAX_OBJECTS, Found, Locator, most_confident
from eraselora.analyse.locators.sam2 import Segmenter
from eraselora.models.loading import loading
from eraselora.values.errors import EraseError
from eraselora.values.scene import Pixels

THRESHOLD = 0.1


class Yoloe(Locator):
    trusted = 0.25

    def __init__(self, name: str, device: torch.device, segmenter: Segmenter) -> None:
        super().__init__(segmenter)
        if not hasattr(torch.jit, "load"):
            raise EraseError(
                f"YOLOE's text encoder is TorchScript, which torch {torch.__version__} lacks; "
                "install the torch of requirements.txt, or name another locator."
            )
        os.environ.setdefault("YOLO_OFFLINE", "true")  # or it sends usage reports and installs packages
        try:
            import ultralytics.nn.text_model
        except ImportError as error:
            raise EraseError(
                "YOLOE needs the yoloe extra and its tokenizer; in this project's folder, run "
                "pip install '.[yoloe]' git+https://github.com/ultralytics/CLIP.git"
            ) from error
        with loading(name):
            self.model = ultralytics.YOLOE(name).to(device).eval()
        if self.model.task != "segment":
            raise EraseError(f"{name} gives no masks; use a segmenting YOLOE, such as yoloe-11l-seg.pt.")
        self.device = device

    def find(self, photo: Pixels, tags: Sequence[str], background: Sequence[str] = ()) -> list[Found]:
        if not tags:
            return []
        self.model.set_classes(list(tags))
        options = {"conf": THRESHOLD, "max_det": MAX_OBJECTS, "retina_masks": True, "verbose": False}
        # As an image, since it would take an array for BGR.
        (result,) = self.model.predict(Image.fromarray(photo), device=self.device, **options)
        masks = result.masks.data.bool().cpu().numpy() if result.masks else []
        return most_confident(
            Found(tags[int(box.cls)], float(box.conf), mask)
            for box, mask in zip(result.boxes, masks, strict=True)
        )
