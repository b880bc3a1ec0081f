"""The pictures that the page draws, each named by a key from its view, at any zoom."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from eraselora import Result
from eraselora.formats.photos.write import colour_profile
from eraselora.imaging import overlays
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box, ring
from eraselora.ui.sessions.marks import Marks
from eraselora.ui.sessions.session import Session
from eraselora.ui.sessions.steps import Step
from eraselora.values.sizes import fitted, resize_mask

SIDE = 2048
THUMBNAIL_SIDE = 192
Encoded = tuple[bytes, str]  # with its media type


def render(session: Session, layer: str, key: str, part: Box | None) -> Encoded | None:
    """Any step of the history may be asked for, since the session can move on while a request travels."""
    if layer == "preview":
        preview = session.job and session.job.monitor.preview
        return (preview[1], "image/jpeg") if preview else None
    for step in [*session.past, *session.future][::-1]:
        box = (part or Box(0, 0, *step.picture.size)).padded(0, step.picture.size)
        if min(box.size) > 0 and (encoded := _of_step(step, layer, key, box)):
            return encoded
    return None


def _of_step(step: Step, layer: str, key: str, box: Box) -> Encoded | None:
    for picture in (step.picture, step.picture.original) if layer == "photo" else ():
        if picture.key == key:
            return _photo(picture.load(), box, SIDE)
    if layer == "marks" and step.marks and step.marks.key == key:
        return _marks(step.marks.get(), box)
    for patch in step.erased.variants if layer == "variant" and step.erased else ():
        if patch.key == key and (erased := step.erased):
            around = (filled := patch.get().box).squared(max(filled.size) * 5 // 4, step.picture.size)
            return _photo(erased.picture(patch).load(), around, THUMBNAIL_SIDE)
    name, _, switches = key.partition("-")
    if layer == "breakdown" and step.subject.breakdown and step.subject.breakdown.scene.key == name:
        return _breakdown(step.subject, *(each == "1" for each in switches.ljust(3)[:3]))
    return None


def _photo(result: Result, box: Box, side: int) -> Encoded:
    size = fitted(box.size, side)
    if result.original.alpha is not None:
        return _encoded(result.image.resize(size, box=box), "PNG")
    image = Image.fromarray(resize(result.pixels[box.slices], size))
    return _encoded(image, "JPEG", icc_profile=colour_profile(result.original))


def _marks(marks: Marks, box: Box) -> Encoded:
    size, layers = fitted(box.size, SIDE), ((marks.mask, "target"), (marks.belongings, "completion"))
    image = Image.new("RGBA", size)
    for mask, group in layers:
        if mask is not None:
            shown = resize_mask(np.ascontiguousarray(mask[box.slices]), size)
            image.paste("#ffffffe0", mask=Image.fromarray(ring(shown, max(1, max(size) / 700))))
            image.paste(overlays.COLOURS[group] + "99", mask=Image.fromarray(shown))
    return _encoded(image, "PNG")


def _breakdown(step: Step, shadows: bool, complete: bool, exclusion: bool) -> Encoded:
    scene = step.load_task().scene
    scene = scene if shadows else replace(scene, shadow=None, doubtful_shadow=None)
    scene = scene if complete else replace(scene, completion=None)
    return _encoded(overlays.breakdown(scene if exclusion else replace(scene, non_targets=[])), "JPEG")


def _encoded(image: Image.Image, format: str, **options: object) -> Encoded:
    image.save(content := io.BytesIO(), format, quality=90, subsampling=0, compress_level=1, **options)
    return content.getvalue(), Image.MIME[format]
