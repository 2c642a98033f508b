"""A picture file's pages, as its author meant them.

No one library reads them all. OpenCV is the fastest at what cameras send, Pillow knows the web's
formats, and OpenImageIO the layouts and depths of TIFF and HDR.
"""

import struct
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence

from uie_ros.codecs.pixels import as_grey, as_rgb, tone_mapped
from uie_ros.errors import InputError
from uie_ros.parameters import MOST_PIXELS

BY_OPENCV = ("JPEG", "PNG", "PPM")
BY_PILLOW = ("BMP", "WEBP", "GIF", "AVIF", "JPEG2000", "PCX", "QOI", "TGA")
JPEG_END = b"\xff\xd9"
NO_PICTURE = "not a whole picture in a known format"
PAST_LIMIT = f"is past the limit of {MOST_PIXELS:,} pixels"
PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, KeyError, RuntimeError, struct.error)
# Most of these hold a small TIFF preview, which would pass for the picture.
RAW_SUFFIXES = (".dng", ".gpr", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2", ".raf", ".pef")
MIN_IS_WHITE = 0
PREVIEW_OR_MASK = 0b101  # in a TIFF's NewSubfileType
WRITTEN_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")


@dataclass
class Page:
    samples: NDArray[Any]  # upright grey or RGB, at the file's depth
    orientation: int = 1  # EXIF's, of the stored pixels
    alpha: NDArray[np.uint8] | None = None
    black: int = 0
    white: int = 0  # where the file declares it
    is_linear: bool = False
    is_photograph: bool = False  # in a format that has no room for a georeference
    left_out: list[str] = field(default_factory=list)


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise InputError(f"a {width}x{height} image {PAST_LIMIT}")


def upright(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    turned = stored.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else stored
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(turned[::down, ::across])


def header_of(file: Path | BytesIO, formats: tuple[str, ...]) -> Image.Image | None:
    """None, unless Pillow knows it as one of `formats`."""
    # It warns from two thirds of our limit, and of odd tags that it then skips.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
    try:
        header = Image.open(file, formats=formats)
    except Image.DecompressionBombError:
        raise InputError(f"the image {PAST_LIMIT}") from None
    except PILLOW_ERRORS:
        return None
    check_pixels(*header.size)
    return header


def decode_image(data: Any) -> NDArray[Any]:
    """Upright grey or RGB, at the depth that the bytes hold."""
    if header := header_of(BytesIO(data := bytes(data)), BY_OPENCV):
        return _decoded(data, header).samples
    with tempfile.NamedTemporaryFile() as file:  # OpenImageIO's Python reads only files
        file.write(data)
        file.flush()
        try:
            return next(_pages(Path(file.name))).samples
        except PILLOW_ERRORS as error:
            raise InputError(str(error)) from None


def read_pages(path: Path) -> Iterator[Page]:
    """At least one."""
    try:
        yield from _pages(path)
    except PILLOW_ERRORS as error:  # InputError is among them
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


def _pages(path: Path) -> Iterator[Page]:
    if path.suffix.lower() in RAW_SUFFIXES:
        raise InputError("camera RAW is not read; export it as TIFF")
    file = BytesIO(data := path.read_bytes())
    if header := header_of(file, BY_OPENCV):
        yield _whole(data, header)
    elif header := header_of(file, BY_PILLOW):
        yield from map(_by_pillow, ImageSequence.Iterator(header))
    else:
        yield from _by_openimageio(path)


def _orientation(header: Image.Image) -> int:
    with suppress(*PILLOW_ERRORS):
        return header.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def _decoded(data: bytes, header: Any) -> Page:
    if header.format in ("JPEG", "MPO") and data.rfind(JPEG_END, header.fp.tell()) < 0:
        raise InputError(NO_PICTURE)  # OpenCV 4 would fill in grey, and say nothing
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    stored = None
    with suppress(cv2.error):  # a side past OpenCV's limit
        stored = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if stored is None:
        raise InputError(NO_PICTURE)
    if stored.ndim == 3:
        cv2.cvtColor(stored, cv2.COLOR_BGR2RGB, stored)
    # Pillow would decode every PNG again, to look for tags behind its pixels.
    has_tags = "exif" in header.info or b"eXIf" in data[-(2**14) :]
    orientation = _orientation(header) if has_tags else 1
    return Page(upright(stored, orientation), orientation)


def _whole(data: bytes, header: Any) -> Page:
    """With what a camera's frame has no time for."""
    page = _decoded(data, header)
    page.is_photograph = True
    if header.format in ("JPEG", "MPO") and _is_damaged_jpeg(data):
        raise InputError("the JPEG is damaged part-way; copy it again")
    if header.format == "PNG" and (at := data.find(b"sBIT", 0, data.find(b"IDAT"))) > 0:
        page.white = 2 ** data[at + 4] - 1 if page.samples.itemsize == 2 else 0  # Pillow skips it
    if header.format == "PPM" and header.tile[0][0] == "ppm":
        page.white = header.tile[0][3][1]
    if header.has_transparency_data:
        page.alpha = upright(np.asarray(header.convert("RGBA"))[..., 3], page.orientation)
    if getattr(header, "is_animated", False):
        page.left_out.append("the frames after the first")
    return page


def _by_pillow(frame: Image.Image) -> Page:
    orientation = _orientation(frame)
    if frame.mode in ("L", "I;16"):
        return Page(upright(np.array(frame), orientation), orientation)
    rgba = upright(np.asarray(frame.convert("RGBA")), orientation)
    alpha = rgba[..., 3] if frame.has_transparency_data else None
    return Page(rgba[..., :3].copy(), orientation, alpha)


def _is_damaged_jpeg(data: bytes) -> bool:
    """OpenCV paints on past the damage. FFmpeg stops, and needs only an eighth of the size."""
    import av

    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode", "lowres": "3"}
    try:
        decoder.decode(av.Packet(data))
    except av.FFmpegError as error:  # any other is a rare kind of JPEG that it does not know
        return isinstance(error, av.InvalidDataError)
    return False


def _by_openimageio(path: Path) -> Iterator[Page]:
    import OpenImageIO as oiio
    import tifffile

    wishes = oiio.ImageSpec()
    wishes["oiio:UnassociatedAlpha"] = 1
    file = oiio.ImageInput.open(str(path), wishes)
    if not file:
        oiio.geterror()  # or it is printed at exit
        raise InputError(NO_PICTURE)
    try:
        index = 0
        while file.seek_subimage(index, 0):
            if not index or not file.spec().get("tiff:subfiletype", 0) & PREVIEW_OR_MASK:
                yield _page(file, path)
            index += 1
        if file.format_name() == "tiff":
            with tifffile.TiffFile(path) as tiff:  # OpenImageIO takes a broken link for the end
                tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
                if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
                    raise InputError(f"it is cut off after page {index}; copy it again")
    finally:
        file.geterror()
        file.close()


def _page(file: Any, path: Path) -> Page:
    import tifffile

    spec = file.spec()
    check_pixels(spec.width, spec.height * spec.depth * -(-spec.nchannels // 5))
    if spec.get("tiff:ColorSpace") == "CIELAB":
        with suppress(*PILLOW_ERRORS), Image.open(path) as lab:  # libtiff's has a colour cast
            lab.seek(file.current_subimage())
            return Page(np.array(lab.convert("RGB")))
    stored = file.read_image(file.current_subimage(), 0, 0, spec.nchannels, spec.format)
    if (
        stored is not None and spec.tile_width and spec.format == "double"
    ):  # which OpenImageIO garbles
        with tifffile.TiffFile(path) as tiff:
            tiled = tiff.pages[file.current_subimage()]
            stored = np.moveaxis(tiled.asarray(squeeze=False), 0, -1).reshape(stored.shape)
    if stored is None or stored.ndim != 3:
        raise InputError(NO_PICTURE)
    orientation, bits = spec.get("Orientation", 1), spec.get("oiio:BitsPerSample", 16)
    colours = 3 if spec.nchannels >= 3 else 1
    samples, alpha, black, white = stored[..., :colours], None, 0, 0
    if spec.get("tiff:PhotometricInterpretation") == MIN_IS_WHITE and samples.dtype == np.uint16:
        samples = ~samples  # OpenImageIO does this only up to 8 bits
    if spec.alpha_channel >= colours:
        opaque = 1 if stored.dtype.kind == "f" else np.iinfo(stored.dtype).max
        cover = np.nan_to_num(stored[..., [spec.alpha_channel]].astype("f4") / opaque).clip(0, 1)
        if not spec.get("oiio:UnassociatedAlpha"):
            samples = samples / np.where(cover > 0, cover, 1)
            samples = (samples if opaque == 1 else samples.round().clip(0, opaque)).astype(
                stored.dtype
            )
        alpha = upright(np.rint(255 * cover[..., 0]).astype(np.uint8), orientation)
    if samples.dtype == np.uint16 and bits < 16:  # which come stretched to 16
        white = 2**bits - 1
        samples = np.rint(samples * (white / 65535)).astype(np.uint16)
    elif samples.dtype == np.uint16 and file.format_name() == "tiff":
        with tifffile.TiffFile(path) as tiff:  # OpenImageIO skips this tag
            white = int(np.max(tiff.pages.first.tags.valueof("MaxSampleValue", 0)))
    elif samples.dtype.kind == "i":
        span = np.iinfo(samples.dtype)
        if np.unique(samples[samples < span.min / 8]).size > 1:  # one would mark missing data
            black, white = span.min, span.max
    if samples.dtype not in (np.uint8, np.uint16):
        samples = samples.astype(np.float32)  # the only other depth that OpenCV converts
    return Page(
        upright(samples if colours == 3 else samples[..., 0], orientation),
        orientation,
        alpha,
        black,
        white,
        is_linear=file.format_name() in ("hdr", "openexr"),
        left_out=["the further bands"] * (spec.nchannels > colours + (alpha is not None)),
    )


def encode_image(picture: NDArray[Any], suffix: str, quality: int = 95) -> bytes:
    if suffix.lower() not in WRITTEN_SUFFIXES:
        raise InputError(f"cannot write a picture as '{suffix}': use {', '.join(WRITTEN_SUFFIXES)}")
    if suffix.lower() == ".pgm":
        picture = as_grey(picture)
    elif picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix.lower() in (".jpg", ".jpeg") else []
    encoded, data = cv2.imencode(suffix, picture, options)
    if not encoded:
        raise InputError(f"a picture of shape {picture.shape} does not fit {suffix}: use .png")
    return data.tobytes()


def rgb_of(page: Page) -> NDArray[np.uint8]:
    if page.is_linear:
        return as_rgb(tone_mapped(page.samples))
    if page.black:
        return as_rgb(page.samples - page.black, page.white - page.black)
    if page.white and page.samples.max() > page.white:  # stretched to the full range
        return as_rgb(page.samples, 256**page.samples.itemsize - 1)
    return as_rgb(page.samples, page.white)
