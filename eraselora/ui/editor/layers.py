"""The pictures that the page draws, each named by a key from its view, at any zoom."""

import io
from dataclasses import replace

from PIL import Image

from eraselora import Result, Scene
from eraselora.formats.photos.write import colour_profile
from eraselora.imaging import overlays
from eraselora.imaging.overlays import COLOURS
from eraselora.imaging.resize import resize
from eraselora.imaging.shapes import Box
from eraselora.ui.running.monitor import Monitor
from eraselora.ui.sessions.marks import Marks
from eraselora.ui.sessions.session import Session
from eraselora.ui.sessions.steps import Step
from eraselora.values.scene import Mask
from eraselora.values.sizes import fitted, resize_mask, size_of

SIDE = 2048
THUMBNAIL_SIDE = 192
DOUBT, BETWEEN_STRIPES = "#ffc233", "#ffb38099"
Encoded = tuple[bytes, str]  # with its media type


def render(session: Session, layer: str, key: str, part: Box | None) -> Encoded | None:
    """Any step of the history may be asked for, since the session can move on while a request travels."""
    monitor, (_, _, suggested) = session.job.monitor if session.job else Monitor(), session.offers
    if layer == "preview":
        return (monitor.preview[1], "image/jpeg") if monitor.preview else None
    if layer == "suggested":
        return _outline(suggested.get(), "white") if suggested else None
    history = [*session.past, *session.future][::-1]
    compared = (step.erased.unexcluded for step in history if step.erased)
    for step in filter(None, (monitor.analysed, *history, *(step.subject for step in history), *compared)):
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
    if layer == "doubtful" and step.erased and step.picture.key == key:
        return _outline(step.doubtful(), DOUBT)
    for patch in step.erased.variants if layer == "variant" and step.erased else ():
        if patch.key == key and (erased := step.erased):
            around = (filled := patch.get().box).squared(max(filled.size) * 5 // 4, step.picture.size)
            return _photo(erased.picture(patch).load(), around, THUMBNAIL_SIDE)
    name, _, switches = key.partition("-")
    if layer == "breakdown" and step.breakdown and step.breakdown.scene.key == name:
        return _breakdown(step.load_scene(), *(each == "1" for each in switches.ljust(3)[:3]))
    return None


def _photo(result: Result, box: Box, side: int) -> Encoded:
    size = fitted(box.size, side)
    if result.original.alpha is not None:
        return _encoded(result.image.resize(size, box=box), "PNG")
    image = Image.fromarray(resize(result.pixels[box.slices], size))
    return _encoded(image, "JPEG", icc_profile=colour_profile(result.original))


def _marks(marks: Marks, box: Box) -> Encoded:
    layer = overlays.striped(fitted(box.size, SIDE), marks.mask[box.slices], BETWEEN_STRIPES, 90)
    if (belongings := marks.belongings) is not None:
        where = resize_mask(belongings[box.slices].copy(), layer.size)
        layer.paste(f"{COLOURS['completion']}99", mask=Image.fromarray(where))
    return _encoded(layer, "PNG")


def _outline(mask: Mask, colour: str) -> Encoded:
    return _encoded(overlays.dashed(resize_mask(mask, fitted(size_of(mask))), colour), "PNG")


def _breakdown(scene: Scene, shadows: bool, complete: bool, exclusion: bool) -> Encoded:
    scene = scene if shadows else replace(scene, shadow=None, doubtful_shadow=None)
    scene = scene if complete else replace(scene, completion=None)
    return _encoded(overlays.breakdown_layer(scene if exclusion else replace(scene, non_targets=[])), "PNG")


def _encoded(image: Image.Image, format: str, **options: object) -> Encoded:
    image.save(content := io.BytesIO(), format, quality=90, subsampling=0, compress_level=1, **options)
    return content.getvalue(), Image.MIME[format]
