"""Erasing one photo, alone or as part of a folder, and saying what was done."""

import json
import time
from argparse import Namespace
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from eraselora import Adapter, Eraser, Result, Scene
from eraselora.cli.commands import follow
from eraselora.formats import files
from eraselora.formats.photos.write import has_location
from eraselora.imaging.resize import resize_mask, size_of
from eraselora.imaging.shapes import area
from eraselora.values.tags import MAX_BACKGROUNDS, read_tags

ADDITIONS = {"shadow": "its shadow", "completion": "parts that the mask missed", "margin": "a margin"}


@dataclass(frozen=True)
class Erased:
    scene: Scene
    result: Result
    output: Path
    also_changed: dict[str, int]  # pixels beyond the mask
    gps_kept: bool
    seconds: float

    @property
    def summary(self) -> list[str]:
        changes = ", ".join(
            f"{ADDITIONS[name]} ({count:,} px)" for name, count in self.also_changed.items() if count
        )
        gps = ["gps: kept in the output; --no-gps drops it"] * self.gps_kept
        verdict = [
            f"verdict: {self.result.verdict.headline}",
            *(f"check: {each}" for each in self.result.check),
        ]
        return [*verdict, f"also changed: {changes or 'nothing'}", *gps]

    def as_json(self) -> str:
        tags = {
            name: getattr(self.scene, name) for name in ("target", "non_targets", "background", "dropped")
        }
        facts: dict[str, Any] = {"output": str(self.output), "tags": tags, "also_changed": self.also_changed}
        facts |= asdict(self.result.verdict)
        facts |= {"gps_kept": self.gps_kept, "models": self.result.models, "notes": self.result.notes}
        return json.dumps(facts | {"seconds": round(self.seconds, 2)})


def erase_scene(
    eraser: Eraser,
    scene: Scene,
    output: Path,
    arguments: Namespace,
    started: float,
    adapter: Adapter | None = None,
) -> Erased:
    """`started` is when the work on this photo began, by `time.perf_counter`."""
    scene.seed = scene.seed if arguments.seed is None else arguments.seed
    if arguments.background:
        scene.background = read_tags(arguments.background, MAX_BACKGROUNDS, scene.notes.append)
        found = dict.fromkeys(each.tag for each in scene.surfaces)
        if not eraser.engine().needs_gpu and (
            unplaced := [tag for tag in scene.background if tag not in found]
        ):
            surfaces = ", ".join(found) or "none"
            scene.notes.append(
                f"Only a surface of the photo steers this fill ({surfaces}); not {', '.join(unplaced)}."
            )
    if eraser.recipe.shadows and scene.doubtful_shadow is not None and scene.doubtful_shadow.any():
        scene.notes.append("What may be its shadow was left as it is; add that to the mask to erase it.")
    result, losses = follow(eraser.stream(scene, adapter=adapter, previews=False))
    result.save(output, gps=arguments.gps)
    if arguments.evidence:
        from eraselora.research.evidence import Evidence

        used = replace(result, adapter=result.adapter or adapter)
        files.write_bytes(arguments.evidence, Evidence(eraser, eraser.recipe, scene, used, losses).zipped())
    gps_kept = arguments.gps and has_location(scene.photo) and output.suffix.lower() not in (".bmp", ".gif")
    return Erased(
        scene, result, output, _beyond(eraser, scene, result), gps_kept, time.perf_counter() - started
    )


def _beyond(eraser: Eraser, scene: Scene, result: Result) -> dict[str, int]:
    left, counts = result.changed & ~scene.mask, {}
    for name, is_on in (("completion", eraser.recipe.complete), ("shadow", eraser.recipe.shadows)):
        addition = getattr(scene, name)
        part = left & (resize_mask(addition, size_of(left)) if is_on and addition is not None else False)
        counts[name], left = area(part), left & ~part
    return counts | {"margin": area(left)}
