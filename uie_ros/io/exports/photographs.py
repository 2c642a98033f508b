"""Enhanced photographs: a file's copy, which keeps or names what it held, and a frame's still."""

import logging
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from uie_ros.codecs.stills import (
    BY_OPENCV,
    BY_PILLOW,
    PILLOW_ERRORS,
    WRITTEN_SUFFIXES,
    Page,
    encode_image,
    read_pages,
    rgb_of,
)
from uie_ros.errors import InputError
from uie_ros.io.drafts import staged
from uie_ros.io.exports.tables import FIRST_DATE_S
from uie_ros.messages.images import Frame

Tag = ExifTags.Base
FORMATS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 1},
    "TIFF": {},
    "WEBP": {"lossless": True},
    "AVIF": {"quality": 95},
    "JPEG2000": {},
}
# The other tags of the first level describe how the old pixels were stored, or turned.
MAIN_TAGS = (
    *(Tag.DateTime, Tag.Make, Tag.Model, Tag.ImageDescription, Tag.Artist, Tag.Copyright),
    *(Tag.Software, Tag.HostComputer, Tag.DocumentName, Tag.PageName, Tag.Rating),
    *(Tag.XPTitle, Tag.XPComment, Tag.XPAuthor, Tag.XPKeywords, Tag.XPSubject),
)
STALE_TAGS = (Tag.ExifImageWidth, Tag.ExifImageHeight, Tag.ExifInteroperabilityOffset)
XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:=["']|>))\d""")
NAMES = {
    "exif": "the EXIF tags",
    "xmp": "the XMP",
    "photoshop": "the IPTC",
    "icc_profile": "the colour profile",
    "gamma": "the gamma",
    "dpi": "the DPI",
    "comment": "the comment",
    "text": "the PNG text",
}
Gps = ExifTags.GPS
QUALITY = 95

logger = logging.getLogger(__name__)


class _Verbatim(str):
    """Pillow reads a tag's text as Latin-1, and would write all but ASCII as question marks."""

    __slots__ = ()

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return str(self).encode("latin-1")


def _verbatim(tags: Any, wanted: Callable[[int], bool] = bool) -> dict[int, Any]:
    kept = {tag: value for tag, value in tags.items() if wanted(tag)}
    return kept | {tag: _Verbatim(text) for tag, text in kept.items() if isinstance(text, str)}


def copy_name(original: Path) -> str:
    """Its own name, with `.tif` added if that format is not written."""
    is_written = _format_of(original) in FORMATS or original.suffix.lower() in WRITTEN_SUFFIXES
    return original.name if is_written else f"{original.name}.tif"


def _format_of(path: Path) -> str:
    return Image.registered_extensions().get(path.suffix.lower(), "")


def write_copy(
    path: Path, original: Path, enhance: Callable[[NDArray[np.uint8]], NDArray[np.uint8]]
) -> None:
    kind, pages = _format_of(path), read_pages(original)
    first, carried = next(pages), _carried(original)
    place, lost = _georeference(original, first), dict.fromkeys(first.left_out)

    def enhanced(page: Page) -> Image.Image:
        picture = Image.fromarray(enhance(rgb_of(page)))
        if page.samples.dtype != np.uint8:
            lost["the depth past 8 bits"] = None
        if page is not first and (place or "exif" in carried):
            lost["any tags of the pages after the first"] = None
        if page.alpha is not None and kind in FORMATS and kind != "JPEG":
            picture.putalpha(Image.fromarray(page.alpha))
        elif page.alpha is not None and page.alpha.min() < 255:
            lost["the transparency"] = None
        return picture

    picture = enhanced(first)
    with staged(path) as draft:
        if kind == "TIFF":
            options = _options(carried, first, kind, place)
            _save(draft, chain([picture], map(enhanced, pages)), kind, options)
        elif path.suffix.lower() in WRITTEN_SUFFIXES and (
            kind not in FORMATS or (picture.mode == "RGB" and not carried)
        ):
            draft.write_bytes(encode_image(np.asarray(picture), path.suffix))  # which is faster
        elif kind in FORMATS:
            _save(draft, [picture], kind, _options(carried, first, kind, {}))
        else:
            raise InputError(f"cannot write a picture as '{path.suffix}': use .png, .jpg or .tif")
        if next(pages, None):
            lost["the pages after the first (a .tif holds them)"] = None
        if place and kind != "TIFF":
            lost["the georeference (a .tif holds it)"] = None
        kept = _carried(draft) if carried else {}
    if names := [*lost, *(NAMES.get(key, key) for key in carried if key not in kept)]:
        logger.warning("%s lacks what %s had: %s", path, original.name, ", ".join(names))


def _save(draft: Path, pictures: Iterable[Image.Image], kind: str, options: dict[str, Any]) -> None:
    """Through Python's writes: those of Pillow's encoders take a full disk for success."""
    try:
        if kind != "TIFF":
            next(iter(pictures)).save(data := BytesIO(), kind, **FORMATS[kind], **options)
            draft.write_bytes(data.getvalue())
            return
        with draft.open("w+b") as file, ExitStack() as stack:
            pages = TiffImagePlugin.AppendingTiffWriter(file)
            stack.callback(BytesIO.close, pages)  # or it seeks in the closed file, once collected
            for picture in pictures:
                picture.save(pages, kind, **options)
                pages.newFrame()
                options.pop("tiffinfo", None)
    except PILLOW_ERRORS as error:
        if isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        raise InputError(f"cannot write {draft.name} as {kind}: {error}") from None


def _georeference(path: Path, page: Page) -> dict[int, Any]:
    """GDAL is slow to load, so the usual photograph is spared it."""
    suffix = path.suffix
    sidecars = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", f"{suffix}.aux.xml", ".tab")
    names = (path.stem + case(end) for end in sidecars for case in (str, str.upper))
    if page.is_photograph and not any(path.with_name(name).exists() for name in names):
        return {}
    from uie_ros.io.exports.geotiff import georeference

    return georeference(path, page)


def _carried(path: Path) -> dict[str, Any]:
    """The metadata, under Pillow's names."""
    tags, found = Image.Exif(), {}
    with path.open("rb") as file:
        with suppress(*PILLOW_ERRORS):
            try:
                opened = Image.open(file, formats=(*BY_OPENCV, *BY_PILLOW, "TIFF"))
            except Image.UnidentifiedImageError:  # such as a TIFF of coloured floats
                file.seek(0)
                tags.load_from_fp(file)
            else:
                tags, found = opened.getexif(), dict(opened.info)
                text = getattr(opened, "text", {})
                found["text"] = {key: text[key] for key in text if key != "XML:com.adobe.xmp"}
        try:
            found["exif"] = _kept_tags(tags)
        except (*PILLOW_ERRORS, TypeError):
            found |= {"exif": None, "the damaged EXIF tags": True}
    found["xmp"] = found.get("xmp") or tags.get(Tag.XMLPacket)
    found["photoshop"] = found.get("photoshop") or tags.get(Tag.IPTCNAA)
    # Pillow makes up 72 or 1 where a file gives none.
    is_guess = found.get("dpi") == (72, 72) and not (
        found.get("jfif_unit") or Tag.XResolution in tags
    )
    if is_guess or not all(dots > 1 for dots in found.get("dpi", ())):
        del found["dpi"]
    if abs(found.get("gamma", 0) - 1 / 2.2) < 0.01:  # which goes without saying
        del found["gamma"]
    return {key: found[key] for key in (*NAMES, "the damaged EXIF tags") if found.get(key)}


def _kept_tags(tags: Image.Exif) -> Image.Exif:
    result = Image.Exif()
    result.update(_verbatim(tags, lambda tag: tag in MAIN_TAGS))
    if result.get(Tag.ImageDescription, "").startswith(('{"shape":', "ImageJ=")):
        del result[Tag.ImageDescription]  # the old pixels' layout
    for group in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
        if inner := _verbatim(tags.get_ifd(group), lambda tag: tag not in STALE_TAGS):
            result[group] = inner
    result.tobytes()  # fails on a value of the wrong type
    return result


def _options(
    carried: dict[str, Any], page: Page, kind: str, place: dict[int, Any]
) -> dict[str, Any]:
    """What Pillow's writers take. Each skips what its format cannot hold."""
    options = {"comment": carried["comment"]} if "comment" in carried else {}
    tags, text = carried.get("exif", Image.Exif()), PngImagePlugin.PngInfo()
    if carried.get("icc_profile", b"")[16:20] == b"RGB ":
        options["icc_profile"] = carried["icc_profile"]
    if dpi := carried.get("dpi"):
        options["dpi"] = tuple(map(float, dpi[::-1] if page.orientation > 4 else dpi))
    for key, value in carried.get("text", {}).items():
        text.add_text(key, value)
    if "gamma" in carried:
        text.add(b"gAMA", round(carried["gamma"] * 100_000).to_bytes(4, "big"))
    if isinstance(xmp := carried.get("xmp"), bytes):
        options["xmp"] = XMP_ORIENTATION.sub(rb"\g<1>1", xmp)
        text.add_itxt("XML:com.adobe.xmp", options["xmp"].decode(errors="replace"))
    if kind == "TIFF":
        others = {Tag.XMLPacket: options.get("xmp"), **place}
        return options | {"tiffinfo": {**tags, **_verbatim(others, lambda tag: bool(others[tag]))}}
    return options | {"pnginfo": text} | ({"exif": tags.tobytes()} if tags else {})


def date_of(frame: Frame) -> datetime | None:
    """By its stamp; or by the recorder's clock, where the camera's counts from its own start."""
    dated = (one for one in (frame.stamp_s or 0, frame.time_ns / 1e9) if one > FIRST_DATE_S)
    return next((datetime.fromtimestamp(one, timezone.utc) for one in dated), None)


def write_still(path: Path, frame: Frame, place: dict[str, float]) -> None:
    """As JPEG. EXIF has no tags for a place in a local frame, so that goes in the description."""
    tags = Image.Exif()
    if date := date_of(frame):
        tags[Tag.DateTime] = clock = f"{date:%Y:%m:%d %H:%M:%S}"
        tags[ExifTags.IFD.Exif] = {
            Tag.DateTimeOriginal: clock,
            Tag.SubsecTimeOriginal: f"{date:%f}",
            Tag.OffsetTimeOriginal: "+00:00",
        }
    if "latitude" in place:
        tags[ExifTags.IFD.GPSInfo] = _gps(**place)
    if "east_m" in place:
        tags[Tag.ImageDescription] = " ".join(f"{k}={v:.3f}" for k, v in place.items() if "_" in k)
    Image.fromarray(frame.picture).save(data := BytesIO(), "JPEG", quality=QUALITY, exif=tags)
    with staged(path) as draft:
        draft.write_bytes(data.getbuffer())


def _gps(latitude: float, longitude: float, **others: float) -> dict[int, Any]:
    tags: dict[int, Any] = {
        Gps.GPSVersionID: bytes([2, 3, 0, 0]),
        Gps.GPSLatitudeRef: "NS"[latitude < 0],
        Gps.GPSLatitude: _sexagesimal(latitude),
        Gps.GPSLongitudeRef: "EW"[longitude < 0],
        Gps.GPSLongitude: _sexagesimal(longitude),
    }
    if (altitude_m := others.get("altitude_m")) is not None:
        tags |= {Gps.GPSAltitudeRef: bytes([altitude_m < 0]), Gps.GPSAltitude: abs(altitude_m)}
    return tags


def _sexagesimal(angle: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(angle) * 3600, 5), 60)
    return (*divmod(minutes, 60), round(seconds, 5))
