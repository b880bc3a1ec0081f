"""One zip file with all that a reviewer needs to check a run, and to repeat it."""

import io
import json
import shlex
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch

from eraselora.eraser import Eraser
from eraselora.formats.scene_file import encode_scene, png
from eraselora.models.fingerprints import revisions, versions
from eraselora.models.loading import hardware
from eraselora.result import Result
from eraselora.values.scene import Scene
from eraselora.values.settings import OFF, Recipe, as_flags, roles

README = """\
To repeat this run, unzip it, and in its folder run

{command}

On the same versions and hardware (see run.json), again.png has the pixels of result.png.
In labels.png, 0 is the target, 1 a non-target and 2 the background.
"""


@dataclass(frozen=True)
class Evidence:
    eraser: Eraser
    recipe: Recipe
    scene: Scene  # with the run's seed
    result: Result
    losses: Sequence[Mapping[str, float]]

    def zipped(self) -> bytes:
        """Without GPS or the owner's name, and without a server's address or key."""
        source = Result.unchanged(self.scene.photo).as_photo()
        contents: dict[str, str | bytes] = {
            "README.txt": README.format(command=self._command()),
            "input.png": source.file,
            "mask.png": png(self.scene.mask),
            "labels.png": png(self.scene.labels),
            "result.png": replace(self.result, original=source).for_the_web("PNG")[0],
            "scene.json": encode_scene(replace(self.scene, photo=source)),
            "run.json": json.dumps(self._facts(), indent=2, ensure_ascii=False),
        }
        if self.result.adapter:
            contents["adapter.safetensors"] = self.result.adapter.encode()
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, each in contents.items():
                archive.writestr(name, each)
        return content.getvalue()

    def _facts(self) -> dict[str, Any]:
        return {
            "command": self._command(),
            "seed": self.scene.seed,
            "settings": {"profile": self.eraser.profile} | asdict(self.recipe),
            "models": self.result.models,
            "revisions": revisions(self.eraser.models),
            "versions": versions(),
            "hardware": hardware(),
            "reasoner": [{"prompt": prompt, "reply": reply} for prompt, reply in self.scene.transcript],
            "losses": self.losses,
            "notes": self.result.notes,
            **asdict(self.result.verdict),
        }

    def _command(self) -> str:
        models = self.eraser.models
        settings: dict[str, Any] = {
            "profile": self.eraser.profile,
            "backbone": models.backbone,
            "t5": models.t5,
        }
        # What ran comes first: a network that was unavailable here must not join in elsewhere.
        named = models.named() | {"inpainter": self.result.models.get("inpainter", OFF)}
        settings |= {role: named.get(role, OFF) for role in roles("draft")} | {"device": models.device}
        settings |= asdict(self.recipe) | {"adapter": self.result.adapter and "adapter.safetensors"}
        words = ["eraselora", "erase", "--scene", "scene.json", "-o", "again.png", *as_flags(settings)]
        return f"OMP_NUM_THREADS={torch.get_num_threads()} {shlex.join(words)}"
