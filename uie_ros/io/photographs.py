"""What a picture file holds beside its colours, carried over to its enhanced copy."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from uie_ros.io.atomic import staged
from uie_ros.io.images import write_image

Tag = ExifTags.Base
# The rest describe how the old pixels were stored, or turned.
MAIN_TAGS = (Tag.DateTime, Tag.Make, Tag.Model, Tag.ImageDescription, Tag.Artist, Tag.Copyright)
STALE_TAGS = (Tag.ExifImageWidth, Tag.ExifImageHeight, Tag.ExifInteroperabilityOffset)
FORMATS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 1},
    "TIFF": {},
    "WEBP": {"lossless": True},
}


def write_copy(path: Path, rgb: NDArray[np.uint8], original: Path) -> None:
    """Write `rgb` with the original's tags, colour profile and transparency, where they fit."""
    kind = Image.registered_extensions().get(path.suffix.lower(), "")
    extras, alpha = _extras(original) if kind in FORMATS else ({}, None)
    if not extras and alpha is None:
        return write_image(path, rgb)
    picture = Image.fromarray(rgb)
    if alpha is not None and alpha.size == picture.size and kind != "JPEG":
        picture.putalpha(alpha)
    data = BytesIO()
    picture.save(data, kind, **FORMATS[kind], **extras)
    with staged(path) as draft:
        draft.write_bytes(data.getbuffer())
    return None


def _extras(original: Path) -> tuple[dict[str, Any], Image.Image | None]:
    try:
        opened = Image.open(original)
    except (OSError, ValueError):  # floats, and other forms that only OpenCV reads
        return {}, None
    with opened:
        extras: dict[str, Any] = {}
        if tags := _kept_tags(opened.getexif()):
            extras["exif"] = tags.tobytes()
        if opened.mode in ("RGB", "RGBA", "P") and opened.info.get("icc_profile"):
            extras["icc_profile"] = opened.info["icc_profile"]
        if not opened.has_transparency_data:
            return extras, None
        return extras, ImageOps.exif_transpose(opened).convert("RGBA").getchannel("A")


def _kept_tags(tags: Image.Exif) -> Image.Exif:
    kept = Image.Exif()
    kept.update({tag: tags[tag] for tag in MAIN_TAGS if tag in tags})
    for group in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
        inner = {tag: value for tag, value in tags.get_ifd(group).items() if tag not in STALE_TAGS}
        if inner:
            kept[group] = inner
    return kept
