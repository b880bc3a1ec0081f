"""Putting a fill into a frame's own planes, so that every other sample stays as it was."""

from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from eraselora.formats.clips.read import EXACT, Frame, quarter_turns
from eraselora.values.sizes import resize_mask, size_of


def bit_depth(format: Any) -> int:
    return max(component.bits for component in format.components)


def is_yuv(frame: Frame) -> bool:
    return frame.native is not None and not (frame.native.format.is_rgb or frame.native.format.has_palette)


def colour_tags(frame: Frame) -> dict[str, int]:
    """What the output says of its colours. RGB is written as BT.709's YUV."""
    native, tags = frame.native, {"colorspace": int(Colorspace.ITU709), "color_range": int(ColorRange.MPEG)}
    if is_yuv(frame):
        is_full = native.format.name.startswith(("yuvj", "gray"))
        tags = {
            "colorspace": native.colorspace,
            "color_range": int(ColorRange.JPEG) if is_full else native.color_range,
        }
    return tags | (
        {"color_primaries": native.color_primaries, "color_trc": native.color_trc} if native else {}
    )


def in_format(frame: Frame, format: str) -> Any:
    """The upright picture, in planar YUV or with a palette."""
    if format == "pal8":
        return _indexed(frame)
    tags = colour_tags(frame)
    options = {"format": format, "interpolation": EXACT, "dst_color_range": tags["color_range"]}
    options["dst_colorspace"] = (
        tags["colorspace"] if tags["colorspace"] in set(Colorspace) else Colorspace.ITU601
    )
    # From 16 bits, because FFmpeg widens 8-bit RGB by shifting, which dims it.
    picture = av.VideoFrame.from_ndarray(frame.pixels * np.uint16(257), format="rgb48le").reformat(**options)
    if frame.native is not None:
        kept = frame.native.reformat(
            **options, src_color_range=tags["color_range"] if is_yuv(frame) else None
        )
        for ours, theirs in zip(_planes(picture), _planes(kept), strict=True):
            untouched = True if frame.changed is None else ~resize_mask(frame.changed, size_of(ours))
            np.copyto(ours, np.rot90(theirs, quarter_turns(frame.native)), where=untouched)
    for name, value in tags.items():
        setattr(picture, name, value)
    return picture


def _planes(picture: Any) -> list[np.ndarray]:
    sample = np.uint16 if bit_depth(picture.format) > 8 else np.uint8
    return [
        np.frombuffer(plane, sample).reshape(plane.height, -1)[:, : plane.width] for plane in picture.planes
    ]


def _indexed(frame: Frame) -> Any:
    indexed, palette = (
        Image.fromarray(frame.pixels).quantize(255, dither=Image.Dither.NONE),
        np.full((256, 4), 255, np.uint8),
    )
    colours = np.reshape(indexed.getpalette() or [], (-1, 3))
    palette[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(indexed), palette), format="pal8")
