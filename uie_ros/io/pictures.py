"""Picture files, and the folders that hold them."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.codecs import stills
from uie_ros.errors import InputError
from uie_ros.io.drafts import staged

# By these a file counts as a picture even if nothing here reads it, so that it is named.
SUFFIXES = (
    *stills.WRITTEN_SUFFIXES,
    *stills.RAW_SUFFIXES,
    *(".jfif", ".jpe", ".gif", ".jp2", ".avif", ".heic", ".heif", ".jxl"),
    *(".hdr", ".exr", ".pfm", ".dpx", ".psd", ".sgi", ".fits", ".iff", ".rla", ".cin"),
)
JPEG_STREAMS = (".mjpeg", ".mjpg")  # videos that start like a picture

logger = logging.getLogger(__name__)


def is_image(path: Path) -> bool:
    """By its content, or else by its extension."""
    is_named_so = path.suffix.lower() in SUFFIXES
    if not path.is_file() or path.suffix.lower() in JPEG_STREAMS:
        return is_named_so
    try:
        with suppress(OSError), path.open("rb") as file:
            if file.peek().startswith(stills.OTHER_STARTS) or stills.header_of(file):
                return True
    except InputError:  # too large, which reading it will say
        return True
    from uie_ros.io.video import content_of

    return content == "picture" if (content := content_of(path)) else is_named_so


def list_images(path: Path) -> list[Path]:
    """The picture itself, or a folder's pictures with `frame2` before `frame10`."""
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    if not path.is_dir():
        return [path]
    found = [one for one in contents_of(path) if one.is_file() and is_image(one)]
    if not found and (path / "input").is_dir():  # a data set, with its answers beside it
        return list_images(path / "input")
    if not found:
        raise InputError(f"{path} holds no pictures: check the path")
    return found


def contents_of(folder: Path) -> list[Path]:
    """In natural order, without what is hidden, such as macOS's `._name.jpg`. A file has none."""
    return sorted(folder.glob("[!.]*"), key=natural_order)


def natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _first_page(path: Path) -> stills.Page:
    first = next(pages := stills.read_pages(path))
    left_out = first.left_out + ["the pages after the first"] * (next(pages, None) is not None)
    if left_out:
        logger.warning("%s: left out: %s", path, ", ".join(left_out))
    return first


def read_image(path: Path) -> NDArray[Any]:
    """Upright grey or RGB samples. Coloured HDR, which no sonar writes, is tone-mapped."""
    page = _first_page(path)
    return stills.rgb_of(page) if page.is_linear and page.samples.ndim == 3 else page.samples


def read_rgb(path: Path) -> NDArray[np.uint8]:
    return stills.rgb_of(_first_page(path))


def write_image(path: Path, picture: NDArray[Any]) -> None:
    data = stills.encode_image(picture, path.suffix)
    with staged(path) as draft:
        draft.write_bytes(data)
