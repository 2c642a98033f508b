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
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin, TiffTags

from uie_ros.codecs import stills
from uie_ros.codecs.stills import PILLOW_ERRORS, WRITTEN_SUFFIXES, Page
from uie_ros.errors import InputError
from uie_ros.io.drafts import staged
from uie_ros.io.exports.tables import FIRST_DATE_S
from uie_ros.messages.images import Frame

Tag, Gps = ExifTags.Base, ExifTags.GPS
Tags = dict[int, Any]
FORMATS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 1},
    "TIFF": {},
    "WEBP": {"lossless": True},
    "AVIF": {"quality": 95},
    "JPEG2000": {},
}
MAIN_TAGS = (
    *(Tag.DateTime, Tag.Make, Tag.Model, Tag.ImageDescription, Tag.Artist, Tag.Copyright),
    *(Tag.Software, Tag.HostComputer, Tag.DocumentName, Tag.PageName, Tag.Rating),
    *(Tag.XPTitle, Tag.XPComment, Tag.XPAuthor, Tag.XPKeywords, Tag.XPSubject),
)
# These tell how the old pixels were stored or turned, or hold one of NAMES. Any other is named.
SILENT_TAGS = {*range(254, 286), *range(288, 701), *ExifTags.IFD, 33723, 34377, 34675, 42113}
STALE_TAGS = (Tag.ExifImageWidth, Tag.ExifImageHeight, Tag.ExifInteroperabilityOffset)
XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:=["']|>))\d""")
NAMES: dict[Any, str] = {
    "exif": "the EXIF tags",
    "damaged": "the damaged EXIF tags",
    "xmp": "the XMP",
    "photoshop": "the IPTC",
    "icc_profile": "the colour profile",
    "gamma": "the gamma",
    "dpi": "the DPI",
    "comment": "the comment",
    "text": "the PNG text",
}

logger = logging.getLogger(__name__)


def copy_name(original: Path) -> str:
    """Its own name, with `.tif` added if that format is not written."""
    is_written = _format_of(original) in FORMATS or original.suffix.lower() in WRITTEN_SUFFIXES
    return original.name if is_written else f"{original.name}.tif"


def write_copy(
    path: Path, original: Path, enhance: Callable[[NDArray[np.uint8]], NDArray[np.uint8]]
) -> None:
    kind, pages = _format_of(path), stills.read_pages(original)
    first, carried = next(pages), _carried(original)
    place, lost = _georeference(original, first), dict.fromkeys(first.left_out)

    def enhanced(page: Page) -> Image.Image:
        picture = Image.fromarray(enhance(stills.rgb_of(page)))
        if page.samples.dtype != np.uint8 or page.hdr:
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
        is_plain = kind != "TIFF" and picture.mode == "RGB" and not carried
        if path.suffix.lower() in WRITTEN_SUFFIXES and (is_plain or kind not in FORMATS):
            draft.write_bytes(stills.encode_image(np.asarray(picture), path.suffix))  # it is faster
        elif kind in FORMATS:
            pictures = chain([picture], map(enhanced, pages))
            _save(draft, pictures, kind, _options(carried, first, kind, place))
        else:
            raise InputError(f"cannot write a picture as '{path.suffix}': use .png, .jpg or .tif")
        if next(pages, None):
            lost["the pages after the first (a .tif holds them)"] = None
        if place and kind != "TIFF":
            lost["the georeference (a .tif holds it)"] = None
        kept = _carried(draft) if carried else {}
    missing: list[Any] = [key for key in (*carried, *first.tags) if key not in {*kept, *place}]
    names = (NAMES.get(key) or f"the tag {TiffTags.TAGS.get(key, key)}" for key in missing)
    if lost := lost | dict.fromkeys(names):
        logger.warning("%s lacks what %s had: %s", path, original.name, ", ".join(lost))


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
        tags[ExifTags.IFD.GPSInfo] = _gps(place)
    if "east_m" in place:
        tags[Tag.ImageDescription] = " ".join(f"{k}={v:.3f}" for k, v in place.items() if "_" in k)
    with staged(path) as draft:
        _save(draft, [Image.fromarray(frame.picture)], "JPEG", {"exif": tags})


def _format_of(path: Path) -> str:
    return Image.registered_extensions().get(path.suffix.lower(), "")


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


def _georeference(path: Path, page: Page) -> Tags:
    """GDAL is slow to load, so the usual photograph is spared it."""
    suffix = path.suffix
    sidecars = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld", f"{suffix}.aux.xml", ".tab")
    names = (path.stem + case(end) for end in sidecars for case in (str, str.upper))
    if page.is_photograph and not any(path.with_name(name).exists() for name in names):
        return {}
    from uie_ros.io.exports.geotiff import GEO_TAGS, georeference

    place = georeference(path, page)
    return place and dict.fromkeys(GEO_TAGS) | place  # also for those that it words anew


def _carried(path: Path) -> dict[Any, Any]:
    """The metadata under Pillow's names, and the numbers of the tags that no copy keeps."""
    tags, found = Image.Exif(), {}
    with path.open("rb") as file:
        with suppress(*PILLOW_ERRORS):
            if opened := stills.header_of(file):
                tags, found = opened.getexif(), dict(opened.info)
                text = getattr(opened, "text", {})
                found["text"] = {key: text[key] for key in text if key != "XML:com.adobe.xmp"}
            else:  # such as a TIFF of coloured floats
                file.seek(0)
                tags.load_from_fp(file)
        try:
            found["exif"] = _kept_tags(tags)
        except (*PILLOW_ERRORS, TypeError):
            found |= {"exif": None, "damaged": True}
    found["xmp"] = found.get("xmp") or tags.get(Tag.XMLPacket)
    found["photoshop"] = found.get("photoshop") or tags.get(Tag.IPTCNAA)
    # Pillow makes up 72 or 1 where a file gives none.
    is_given = found.get("dpi") != (72, 72) or found.get("jfif_unit") or Tag.XResolution in tags
    if not (is_given and all(dots > 1 for dots in found.get("dpi", ()))):
        del found["dpi"]
    if abs(found.get("gamma", 0) - 1 / 2.2) < 0.01:  # which goes without saying
        del found["gamma"]
    others = dict.fromkeys(sorted({*tags} - SILENT_TAGS - {*MAIN_TAGS}))
    return {key: found[key] for key in NAMES if found.get(key)} | others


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


def _options(carried: dict[str, Any], page: Page, kind: str, place: Tags) -> dict[str, Any]:
    """What Pillow's writers take. Each skips what its format cannot hold."""
    options = {"comment": carried["comment"]} if "comment" in carried else {}
    tags, text = carried.get("exif", Image.Exif()), PngImagePlugin.PngInfo()
    if carried.get("icc_profile", b"")[16:20] == b"RGB " and not page.hdr:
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


class _Verbatim(str):
    """Pillow reads a tag's text as Latin-1, and would write all but ASCII as question marks."""

    __slots__ = ()

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return str(self).encode("latin-1")


def _verbatim(tags: Any, wanted: Callable[[int], bool] = bool) -> Tags:
    kept = {tag: value for tag, value in tags.items() if wanted(tag)}
    return kept | {tag: _Verbatim(text) for tag, text in kept.items() if isinstance(text, str)}


def _gps(place: dict[str, float]) -> Tags:
    tags: Tags = {Gps.GPSVersionID: bytes([2, 3, 0, 0])}
    for name, sides in (("Latitude", "NS"), ("Longitude", "EW")):
        minutes, seconds = divmod(round(abs(angle := place[name.lower()]) * 3600, 5), 60)
        tags[Gps[f"GPS{name}"]] = (*divmod(minutes, 60), round(seconds, 5))
        tags[Gps[f"GPS{name}Ref"]] = sides[angle < 0]
    if (altitude_m := place.get("gps_altitude_m")) is not None:
        tags |= {Gps.GPSAltitudeRef: bytes([altitude_m < 0]), Gps.GPSAltitude: abs(altitude_m)}
    return tags
