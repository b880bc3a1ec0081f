"""Prints what a random YOLOE finds. Its text encoder is not on PyPI, so that alone is a stand-in."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import torch

from eraselora.analyse.locators import yoloe
from harness import drawn


class TextEncoder(torch.nn.Module):
    def forward(self, tokens: torch.Tensor):
        return torch.sin(tokens * torch.arange(512)) / 16


if __name__ == "__main__":
    os.environ["YOLO_OFFLINE"] = "true"
    tokenizer = SimpleNamespace(
        tokenize=lambda texts, truncate: torch.tensor([[len(text)] for text in texts])
    )
    sys.modules["clip"] = SimpleNamespace(clip=tokenizer)
    from ultralytics import YOLOE

    torch.manual_seed(0)
    Path("mobileclip_blt.ts").touch()
    torch.jit.load = lambda *_, **__: TextEncoder()
    YOLOE("yoloe-11n-seg.yaml").save("random.pt")
    yoloe.THRESHOLD = 0.0
    found = yoloe.Yoloe("random.pt", torch.device("cpu"), None).find(drawn.meadow(), ["dog", "red ball"])
    print(json.dumps([(each.tag, each.mask.shape) for each in found]))
