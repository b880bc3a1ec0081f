"""MARINE (Zhao et al., 2024): decoding that leans towards the objects that a detector is sure of."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel
from torch import Tensor

from eraselora.analyse.locators.detr import Detector
from eraselora.analyse.reasoners.local_chat import LocalChat
from eraselora.values.scene import Pixels
from eraselora.values.tags import clean_tags

SURE = 0.95
GROUNDING = "A detector is sure that the picture holds: {objects}. Keep to what is really there.\n"


@dataclass(frozen=True)
class Marine:
    chat: LocalChat
    detector: Detector
    strength: float = 0.7

    def ask(
        self,
        pictures: Sequence[Pixels],
        question: str,
        max_tokens: int,
        schema: type[BaseModel] | None = None,
    ) -> str:
        tags, _, _ = self.detector.detect(pictures[0], SURE)
        if not tags:
            return self.chat.ask(pictures, question, max_tokens)
        guided = GROUNDING.format(objects=", ".join(clean_tags(tags))) + question
        return self.chat.generate(pictures, [question, guided], max_tokens, logits_processor=[self.blend])

    def blend(self, tokens: Tensor, logits: Tensor) -> Tensor:
        """Both rows get the same mix of log-probabilities, so both go on with the same token."""
        plain, guided = logits.log_softmax(dim=-1)
        return ((1 - self.strength) * plain + self.strength * guided).expand_as(logits)
