"""Picture files and their bytes. Colour pictures are RGB everywhere in this package."""

import logging
import re
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.atomic import staged
from uie_ros.io.picture_files import (
    BY_OPENCV,
    BY_PILLOW,
    RAW_SUFFIXES,
    Page,
    header_of,
    read_pages,
)
from uie_ros.io.picture_files import decode_image as decode_image

WRITTEN_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
# By these a file counts as a picture even if nothing here reads it, so that it is named.
SUFFIXES = (
    *WRITTEN_SUFFIXES,
    *RAW_SUFFIXES,
    *(".jfif", ".jpe", ".gif", ".jp2", ".avif", ".heic", ".heif", ".jxl"),
    *(".hdr", ".exr", ".pfm", ".dpx", ".psd", ".sgi", ".fits"),
)
JPEG_STREAMS = (".mjpeg", ".mjpg")  # videos that start like a picture
RECENT_FRAMES, PROOF = 60, 5
WHITES = (1023, 4095, 16383, 65535)  # of 10, 12, 14 and 16 bits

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


def as_rgb(picture: NDArray[Any], white: float = 0) -> NDArray[np.uint8]:
    """8-bit RGB, from grey or RGB of any depth. Without `white`, the values tell the depth."""
    if picture.dtype not in (np.uint8, np.uint16):
        is_float = picture.dtype.kind == "f"
        picture = np.nan_to_num(picture.astype(np.float32), posinf=0).clip(0)
        peak = picture.max()
        if is_float and peak < 4:  # highlights may overshoot
            white = white or 1
        elif is_float and np.median(picture[picture > 0]) < 1:
            picture, white = tone_mapped(picture), 1
        white = white or _white(peak, (255, *WHITES[1:]) if is_float else WHITES)
    if picture.dtype != np.uint8 or white:
        picture = cv2.convertScaleAbs(picture, alpha=255 / (white or _white(picture.max())))
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def _white(peak: float, whites: tuple[int, ...] = WHITES) -> float:
    return next((white for white in whites if peak <= white), float(peak))


def tone_mapped(light: NDArray[Any]) -> NDArray[np.float32]:
    """Linear light as sRGB from 0 to 1, by Reinhard's curve, which leaves a peak of 1 alone."""
    light = np.nan_to_num(light, posinf=0).clip(0)
    light /= max(1, 2 * float(np.median(light)))  # it may be in physical units
    light *= (1 + light / max(1, float(light.max())) ** 2) / (1 + light)
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def rgb_of(page: Page) -> NDArray[np.uint8]:
    if page.is_linear:
        return as_rgb(tone_mapped(page.samples))
    if page.black:
        return as_rgb(page.samples - page.black, page.white - page.black)
    if page.white and page.samples.max() > page.white:  # stretched to the full range
        return as_rgb(page.samples, 256**page.samples.itemsize - 1)
    return as_rgb(page.samples, page.white)


class SteadyRgb:
    """`as_rgb` for one camera's frames: a dark frame is not taken for one of fewer bits.

    A garbled frame seems to have more bits, so over 12 count for good only once several need them.
    """

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=RECENT_FRAMES)
        self._proven = 0.0
        self._shape: tuple[int, ...] = ()

    def __call__(self, picture: NDArray[Any]) -> NDArray[np.uint8]:
        if picture.dtype != np.uint16:
            return as_rgb(picture)
        if picture.shape != self._shape:
            self._recent.clear()
            self._proven, self._shape = 0, picture.shape
        self._recent.append(white := _white(int(picture.max())))
        if white <= 4095 or sum(one >= white for one in self._recent) >= PROOF:
            self._proven = max(self._proven, white)
        return as_rgb(picture, max(self._proven, *self._recent))


def reduced(picture: NDArray[Any], longest: int) -> NDArray[Any]:
    """With no side over `longest`."""
    scale = longest / max(picture.shape[:2])
    if scale >= 1:
        return picture
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def as_grey(picture: NDArray[Any]) -> NDArray[Any]:
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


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


def read_grey(path: Path) -> NDArray[Any]:
    return as_grey(read_image(path))


def write_image(path: Path, picture: NDArray[Any]) -> None:
    data = encode_image(picture, path.suffix)
    with staged(path) as draft:
        draft.write_bytes(data)
