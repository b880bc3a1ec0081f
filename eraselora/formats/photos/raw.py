"""A camera's raw file, developed by LibRaw into a 16-bit TIFF that then stands in for it."""

import io
import re
from typing import Any

import numpy as np
from PIL import Image, ImageCms
from PIL.ExifTags import Base

from eraselora.formats.photos import deep
from eraselora.formats.photos.captions import Audience
from eraselora.formats.photos.limits import check_size
from eraselora.formats.photos.metadata import Metadata, safe_exif
from eraselora.values.errors import EraseError
from eraselora.values.sizes import size_of

SUFFIXES = ".3fr .arw .cr2 .cr3 .crw .dng .iiq .mrw .nef .nrw .orf .pef .raf .rw2 .rwl .srw .x3f".split()
_SIGNATURE = re.compile(rb"II|MM|FUJIFILM|\0MRM|FOVb|....ftypcrx", re.DOTALL)  # most are TIFFs outside
_QUARTER_TURNS = {3: 2, 5: 1, 6: 3}  # by LibRaw's number for the orientation
_GREY, _PREVIEW = 1, 1  # as a TIFF's photometric interpretation, and as a flag of its subfile type


def developed(content: bytes, name: str) -> bytes | None:
    """At full size, with the camera's white balance. None if it is not a raw file."""
    if not _SIGNATURE.match(content):
        return None
    import rawpy

    tags = deep.tiff_tags(content)
    is_raw = Base.DNGVersion in tags or bool(tags.get(Base.NewSubfileType, 0) & _PREVIEW)
    try:
        with rawpy.imread(io.BytesIO(content)) as raw:
            sizes = raw.sizes
            if not is_raw and _is_plain_grey(tags, (sizes.raw_width, sizes.raw_height)):
                return None
            is_raw = True
            check_size((sizes.width, sizes.height), name)
            samples = raw.postprocess(
                use_camera_wb=True, output_bps=16, gamma=(2.4, 12.92), auto_bright_thr=0.001, user_flip=0
            )
    except rawpy.LibRawError as error:
        if not is_raw:
            return None
        raise EraseError(
            f"{name} is a raw file that is damaged, or of a kind that cannot be developed here; "
            "export it as a TIFF."
        ) from error
    samples = np.ascontiguousarray(np.rot90(_cropped(samples, sizes), _QUARTER_TURNS.get(sizes.flip, 0)))
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    metadata = Metadata(profile=srgb, exif=safe_exif(tags, size_of(samples), Audience.OWNER))
    return deep.encode(samples, 16, "TIFF", metadata)


def _is_plain_grey(tags: Image.Exif, size: tuple[int, int]) -> bool:
    """LibRaw takes a grey TIFF that names a camera for that camera's sensor data."""
    own_size = tags.get(Base.ImageWidth), tags.get(Base.ImageLength)
    return tags.get(Base.PhotometricInterpretation) == _GREY and own_size == size


def _cropped(samples: np.ndarray, sizes: Any) -> np.ndarray:
    """To the camera's own frame, so that a mask drawn on its JPEG fits."""
    left, top = sizes.crop_left_margin - sizes.left_margin, sizes.crop_top_margin - sizes.top_margin
    frame = samples[max(0, top) :, max(0, left) :][: sizes.crop_height, : sizes.crop_width]
    return frame if frame.size and size_of(frame) == (sizes.crop_width, sizes.crop_height) else samples
