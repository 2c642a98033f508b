"""What a picture's bytes declare. OpenCV has no call for it, and takes the memory at once."""

import re
import struct
import warnings
from collections.abc import Iterator
from io import BytesIO

from uie_ros.errors import InputError
from uie_ros.parameters import MOST_PIXELS

JPEG_START, JPEG_END, PNG_START = b"\xff\xd8", b"\xff\xd9", b"\x89PNG"
SEGMENT = re.compile(rb"\xff[^\0\1\xd0-\xd8\xff]")  # the markers that a length follows
FRAMES, SCAN = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}, 0xDA
NO_PICTURE = "not a whole picture in a known format"
PAST_LIMIT = f"is past the limit of {MOST_PIXELS:,} pixels"


def check_pixels(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise InputError(f"a {width}x{height} image {PAST_LIMIT}")


def check_header(data: bytes) -> None:
    """Refuse a picture that is too large or does not tell its size, and a cut-off JPEG."""
    if data.startswith(JPEG_START):
        _check_jpeg(data)
    elif data.startswith(PNG_START) and data[12:16] == b"IHDR" and len(data) > 24:
        check_pixels(*struct.unpack_from(">II", data, 16))
    else:
        check_pixels(*_size_by_pillow(data))


def _check_jpeg(data: bytes) -> None:
    """OpenCV 4 fills a missing end with grey, and says nothing."""
    for marker, at in _segments(data):
        if marker in FRAMES:
            height, width = struct.unpack(">3xHH", data[at : at + 7].ljust(7, b"\0"))
            check_pixels(width, height)
        elif marker == SCAN:
            if data.rfind(JPEG_END, at) >= 0:
                return
            break
    raise InputError(NO_PICTURE)


def _segments(data: bytes) -> Iterator[tuple[int, int]]:
    """Each is stepped over, since one may hold a whole thumbnail."""
    at = len(JPEG_START)
    while found := SEGMENT.search(data, at):
        yield found[0][1], found.end()
        at = found.end() + int.from_bytes(data[found.end() : found.end() + 2], "big")


def _size_by_pillow(data: bytes) -> tuple[int, int]:
    from PIL import Image, TiffImagePlugin

    # Its own limit warns from two thirds of ours, and refuses from four thirds.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    file = BytesIO(data)
    try:
        if data[:4] not in TiffImagePlugin.PREFIXES:
            return Image.open(file).size
        # Only the tags: Pillow opens no TIFF of coloured floats. BigTIFF has a longer header.
        tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(16 if b"+" in data[:4] else 8))
        file.seek(tags.next)
        tags.load(file)
        return int(tags[TiffImagePlugin.IMAGEWIDTH]), int(tags[TiffImagePlugin.IMAGELENGTH])
    except Image.DecompressionBombError:
        raise InputError(f"the image {PAST_LIMIT}") from None
    except Exception:  # each format's parser fails in ways of its own
        raise InputError(NO_PICTURE) from None
