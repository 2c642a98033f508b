"""Picture files, and the folders that hold them."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.codecs.stills import (
    BY_OPENCV,
    BY_PILLOW,
    RAW_SUFFIXES,
    WRITTEN_SUFFIXES,
    Page,
    encode_image,
    header_of,
    read_pages,
    rgb_of,
)
from uie_ros.errors import InputError
from uie_ros.io.drafts import staged

# By these a file counts as a picture even if nothing here reads it, so that it is named.
SUFFIXES = (
    *WRITTEN_SUFFIXES,
    *RAW_SUFFIXES,
    *(".jfif", ".jpe", ".gif", ".jp2", ".avif", ".heic", ".heif", ".jxl"),
    *(".hdr", ".exr", ".pfm", ".dpx", ".psd", ".sgi", ".fits"),
)
JPEG_STREAMS = (".mjpeg", ".mjpg")  # videos that start like a picture

logger = logging.getLogger(__name__)


def is_image(path: Path) -> bool:
    """By its extension, or else by its content."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if not path.is_file() or path.suffix.lower() in JPEG_STREAMS:
        return False
    with suppress(InputError):  # too large, which reading it will say
        if not (header := header_of(path, (*BY_OPENCV, *BY_PILLOW, "TIFF"))):
            return False
        header.close()
    return True


def list_images(path: Path) -> list[Path]:
    """The picture itself, or a folder's pictures with `frame2` before `frame10`."""
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    if not path.is_dir():
        return [path]
    # Hidden files include the `._name.jpg` that macOS leaves on memory cards.
    found = [p for p in path.iterdir() if is_image(p) and p.is_file() and p.name[0] != "."]
    if not found and (path / "input").is_dir():  # a data set, with its answers beside it
        return list_images(path / "input")
    if not found:
        raise InputError(f"{path} holds no pictures: check the path")
    return sorted(found, key=natural_order)


def contents_of(folder: Path) -> list[Path]:
    """In natural order, without what is hidden. A file has none."""
    return sorted(folder.glob("[!.]*"), key=natural_order)


def natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _first_page(path: Path) -> Page:
    first = next(pages := read_pages(path))
    left_out = first.left_out + ["the pages after the first"] * (next(pages, None) is not None)
    if left_out:
        logger.warning("%s: left out: %s", path, ", ".join(left_out))
    return first


def read_image(path: Path) -> NDArray[Any]:
    """Upright grey or RGB samples. Coloured HDR, which no sonar writes, is tone-mapped."""
    page = _first_page(path)
    return rgb_of(page) if page.is_linear and page.samples.ndim == 3 else page.samples


def read_rgb(path: Path) -> NDArray[np.uint8]:
    return rgb_of(_first_page(path))


def write_image(path: Path, picture: NDArray[Any]) -> None:
    data = encode_image(picture, path.suffix)
    with staged(path) as draft:
        draft.write_bytes(data)
