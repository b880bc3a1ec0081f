"""Whether an object grew back in a photo: the detector finds the target's kind where the target was."""

from torchvision.ops import box_iou

from eraselora.analyse.kinds import kind, kinds
from eraselora.analyse.locators.detr import Detector
from eraselora.imaging.resize import proxy
from eraselora.imaging.shapes import Box
from eraselora.values.scene import Mask, Pixels
from eraselora.values.sizes import resize_mask, size_of

SURE = 0.5
SAME_PLACE = 0.3  # the overlap of its box with the mask's


class Ghosts(Detector):
    def __call__(self, result: Pixels, mask: Mask, target: str) -> dict[str, float]:
        """Nothing for a kind that the detector does not know."""
        if kind(target) not in kinds(self.model.config.id2label.values()):
            return {}
        tags, _, boxes = self.detect(small := proxy(result), SURE)
        hole = boxes.new_tensor([Box.around(resize_mask(mask, size_of(small)))])
        overlaps = box_iou(boxes, hole)[:, 0].tolist()
        found = (tag for tag, overlap in zip(tags, overlaps, strict=True) if overlap > SAME_PLACE)
        return {"ghost_rate": float(kind(target) in kinds(found))}
