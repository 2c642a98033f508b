"""A picture file's pages, as its author meant them.

No one library reads them all. OpenCV is the fastest at what cameras send, Pillow knows the web's
formats, OpenImageIO the layouts and depths of TIFF and HDR, and GDAL those of JPEG 2000.
"""

import re
import struct
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence

from uie_ros.codecs.pixels import as_grey, as_rgb, tone_mapped
from uie_ros.errors import InputError
from uie_ros.parameters import MOST_PIXELS

BY_OPENCV = ("JPEG", "PNG", "PPM")
BY_PILLOW = ("BMP", "WEBP", "GIF", "AVIF", "PCX", "QOI", "SUN", "TGA")
WITH_HEADERS = (*BY_OPENCV, *BY_PILLOW, "TIFF", "JPEG2000")
JPEG_END = b"\xff\xd9"
OTHER_STARTS = PAM_START, ERDAS_START = b"P7\n", b"EHFA_HEADER_TAG"
# The primaries and transfer of a PNG or an AVIF in PQ or HLG, which Pillow does not pass on.
HDR = re.compile(rb"(?:cICP|colrnclx\0)(.)\0?([\x10\x12])", re.DOTALL)
NO_PICTURE = "not a whole picture in a known format"
PAST_LIMIT = f"is past the limit of {MOST_PIXELS:,} pixels"
PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, KeyError, RuntimeError, struct.error)
# Most of these hold a small TIFF preview, which would pass for the picture.
RAW_SUFFIXES = (".dng", ".gpr", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".rw2", ".raf", ".pef")
MIN_IS_WHITE = 0
LAYOUT_NAME = re.compile("oiio:|compression|screenWindow|texture|Orientation|PixelAspect")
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
    hdr: tuple[int, ...] = ()  # H.273's primaries and transfer
    is_photograph: bool = False  # in a format that has no room for a georeference
    left_out: list[str] = field(default_factory=list)
    tags: tuple[str, ...] = ()  # the names of those that only OpenImageIO sees


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise InputError(f"a {width}x{height} image {PAST_LIMIT}")


def upright(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    turned = stored.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else stored
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(turned[::down, ::across])


def header_of(file: BinaryIO, formats: tuple[str, ...] = WITH_HEADERS) -> Image.Image | None:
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
        (path := Path(file.name)).write_bytes(data)
        return next(read_pages(path, "the picture")).samples


def read_pages(path: Path, name: str = "") -> Iterator[Page]:
    """At least one."""
    try:
        header = header_of(BytesIO(data := path.read_bytes()))
        kind = header and header.format
        found = kind in ("PNG", "AVIF") and HDR.search(data, 0, 2**16)
        hdr = (*found[1], *found[2]) if found else ()
        if kind in (*BY_OPENCV, "MPO"):
            yield _whole(data, header, hdr)
        elif path.suffix.lower() in RAW_SUFFIXES:
            raise InputError("camera RAW is not read; export it as TIFF")
        elif header and (kind in BY_PILLOW or header.mode == "LAB"):  # libtiff's has a colour cast
            yield from (_by_pillow(frame, hdr) for frame in ImageSequence.Iterator(header))
        elif data.startswith(PAM_START):
            order = "rgba" if b"TUPLTYPE" in data[:4096] else "bgra"  # as OpenCV writes it
            data = data.replace(b"\n", b"\nTUPLTYPE ANY\n", 1)  # optional, but FFmpeg needs one
            yield _by_pillow(Image.fromarray(_by_ffmpeg(data, "pam").to_ndarray(format=order)))
        else:
            is_for_gdal = kind == "JPEG2000" or data.startswith(ERDAS_START)
            yield from (_by_gdal if is_for_gdal else _by_openimageio)(path)
    except PILLOW_ERRORS as error:  # InputError is among them
        reason = getattr(error, "strerror", 0) or error
        raise InputError(f"cannot read {name or path}: {reason}") from None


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


def _whole(data: bytes, header: Any, hdr: tuple[int, ...]) -> Page:
    """With what a camera's frame has no time for."""
    page = _decoded(data, header)
    page.is_photograph, page.hdr = True, hdr
    if header.format in ("JPEG", "MPO"):  # OpenCV paints on past damage, where FFmpeg stops
        _by_ffmpeg(data, "mjpeg", lowres="3")  # an eighth of the size is enough to tell
    if header.format == "PNG" and (at := data.find(b"sBIT", 0, data.find(b"IDAT"))) > 0:
        page.white = 2 ** data[at + 4] - 1 if page.samples.itemsize == 2 else 0  # Pillow skips it
    if header.format == "PPM" and header.tile[0][0] == "ppm":
        page.white = header.tile[0][3][1]
    if header.has_transparency_data:
        page.alpha = upright(np.asarray(header.convert("RGBA"))[..., 3], page.orientation)
    if getattr(header, "is_animated", False):
        page.left_out.append("the frames after the first")
    return page


def _by_pillow(frame: Image.Image, hdr: tuple[int, ...] = ()) -> Page:
    rgba = upright(np.asarray(frame.convert("RGBA")), orientation := _orientation(frame))
    alpha = rgba[..., 3] if frame.has_transparency_data else None
    return Page(rgba[..., 0 if frame.mode == "L" else slice(3)].copy(), orientation, alpha, hdr=hdr)


def _by_ffmpeg(data: bytes, codec: str, **options: str) -> Any:
    import av

    decoder: Any = av.CodecContext.create(codec, "r")
    decoder.options = {"err_detect": "explode", "max_pixels": str(MOST_PIXELS), **options}
    try:
        return decoder.decode(av.Packet(data))[0]
    except (av.FFmpegError, IndexError) as error:
        # Any other is a rare kind of JPEG that it does not know.
        if isinstance(error, av.InvalidDataError) or codec != "mjpeg":
            raise InputError("it is damaged part-way; copy it again") from None


def _by_gdal(path: Path) -> Iterator[Page]:
    import rasterio.shutil

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    with rasterio.open(path.absolute()) as source, tempfile.NamedTemporaryFile() as tiff:
        check_pixels(source.width, source.height * -(-source.count // 5))
        source.read()  # which tells of damage by an OSError, as copying does not
        rasterio.shutil.copy(source, tiff.name, driver="GTiff")
        yield from _by_openimageio(Path(tiff.name))


def _by_openimageio(path: Path) -> Iterator[Page]:
    import OpenImageIO as oiio
    import tifffile

    wishes = oiio.ImageSpec()
    wishes["oiio:UnassociatedAlpha"] = 1
    if not (file := oiio.ImageInput.open(str(path), wishes)):
        oiio.geterror()  # or it is printed at exit
        raise InputError(NO_PICTURE)
    with ExitStack() as stack:
        stack.callback(lambda: (file.geterror(), file.close()))
        tiff: Any = file.format_name() == "tiff" and stack.enter_context(tifffile.TiffFile(path))
        imagej = (tiff and tiff.imagej_metadata) or {}
        planes = imagej.get("channels", 1) if imagej.get("mode") == "composite" else 1
        index = 0
        while file.seek_subimage(index, 0):
            if not index or not file.spec().get("tiff:subfiletype", 0) & PREVIEW_OR_MASK:
                yield _page(file, tiff, range(index, index + planes))
            index += planes
        if tiff:  # OpenImageIO takes a broken link for the end
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
                raise InputError(f"it is cut off after page {index}; copy it again")


def _page(file: Any, tiff: Any, planes: range) -> Page:
    """ImageJ stores each colour of a page as a plane of its own."""
    spec, kind = file.spec(), file.format_name()
    bands = spec.nchannels * len(planes)
    check_pixels(spec.width, spec.height * spec.depth * -(-bands // 5))
    parts = [file.read_image(one, 0, 0, spec.nchannels, spec.format) for one in planes]
    if any(part is None or part.ndim != 3 for part in parts):
        raise InputError(NO_PICTURE)
    stored = np.dstack(parts)
    if tiff and spec.tile_width and spec.format == "double":  # which OpenImageIO garbles
        tiled = tiff.pages[planes[0]].asarray(squeeze=False)
        stored = np.moveaxis(tiled, 0, -1).reshape(stored.shape)
    colours, orientation = 3 if bands >= 3 else 1, spec.get("Orientation", 1)
    samples, page = stored[..., :colours], Page(stored, orientation)
    is_float = stored.dtype.kind == "f"
    full = 1 if is_float else np.iinfo(stored.dtype).max
    if spec.get("tiff:PhotometricInterpretation") == MIN_IS_WHITE and stored.itemsize > 1:
        # OpenImageIO does this only up to 8 bits.
        samples = np.nanmax(samples, initial=1) - samples if is_float else ~samples
    if spec.alpha_channel >= colours:
        cover = np.nan_to_num(stored[..., [spec.alpha_channel]].astype("f4") / full).clip(0, 1)
        if not spec.get("oiio:UnassociatedAlpha"):
            samples = samples / np.where(cover > 0, cover, 1)
            samples = (samples if is_float else samples.round().clip(0, full)).astype(stored.dtype)
        page.alpha = upright(np.rint(255 * cover[..., 0]).astype(np.uint8), orientation)
    if samples.dtype == np.uint16 and (bits := spec.get("oiio:BitsPerSample", 16)) < 16:
        page.white = 2**bits - 1  # they come stretched to 16
        samples = np.rint(samples * (page.white / full)).astype(np.uint16)
    elif samples.dtype == np.uint16 and tiff:  # OpenImageIO skips this tag
        page.white = int(np.max(tiff.pages.first.tags.valueof("MaxSampleValue", 0)))
    elif samples.dtype.kind == "i" and np.unique(samples[samples < ~full / 8]).size > 1:
        page.black, page.white = ~full, full  # a single such value would mark missing data
    if samples.dtype not in (np.uint8, np.uint16):
        samples = samples.astype(np.float32)  # the only other depth that OpenCV converts
    page.samples = upright(samples if colours == 3 else samples[..., 0], orientation)
    page.is_linear = is_float and kind in ("hdr", "openexr", "pnm")
    page.left_out = ["the further bands"] * (bands > colours + (page.alpha is not None))
    names = (one.name for one in spec.extra_attribs if not (tiff or LAYOUT_NAME.match(one.name)))
    page.tags = tuple(name.split(":")[0] for name in names if not name.startswith(kind))
    return page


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
    if page.hdr:
        import av

        from uie_ros.codecs.video import ToRgb

        rgb = np.broadcast_to(np.atleast_3d(page.samples), (*page.samples.shape[:2], 3)).copy()
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24" if rgb.itemsize == 1 else "rgb48le")
        frame.color_primaries, frame.color_trc = page.hdr
        return ToRgb()(frame)
    if page.is_linear:
        return as_rgb(tone_mapped(page.samples))
    if page.black:
        return as_rgb(page.samples - page.black, page.white - page.black)
    is_stretched = page.white and page.samples.max() > page.white  # to the full range
    return as_rgb(page.samples, 256**page.samples.itemsize - 1 if is_stretched else page.white)
