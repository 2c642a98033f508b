"""Picture files and their bytes. Colour pictures are RGB everywhere in this package."""

import re
from collections import deque
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.atomic import staged
from uie_ros.io.image_headers import JPEG_START, NO_PICTURE, check_header

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
RECENT_FRAMES, PROOF = 60, 5
WHITE_OF_12_BITS = 4095


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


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
        raise InputError(f"{path} holds no pictures: give a folder of {', '.join(SUFFIXES)} files")
    return sorted(found, key=natural_order)


def contents_of(folder: Path) -> list[Path]:
    """In natural order, without what is hidden. A file has none."""
    return sorted(folder.glob("[!.]*"), key=natural_order)


def natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def decode_image(data: Any) -> NDArray[Any]:
    """Upright grey or RGB, at the depth that the bytes hold."""
    check_header(bytes(data))
    try:
        picture = cv2.imdecode(
            np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        )
    except cv2.error:  # a side past OpenCV's limit
        picture = None
    if picture is None:
        raise InputError(NO_PICTURE)
    if picture.dtype not in (np.uint8, np.uint16):
        picture = picture.astype(np.float32)  # the only other depth that OpenCV converts
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB, picture)


def encode_image(picture: NDArray[Any], suffix: str, quality: int = 95) -> bytes:
    if suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot write a picture as '{suffix}': use {', '.join(SUFFIXES)}")
    if suffix.lower() == ".pgm":
        picture = as_grey(picture)
    elif picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix.lower() in (".jpg", ".jpeg") else []
    encoded, data = cv2.imencode(suffix, picture, options)
    if not encoded:
        raise InputError(f"a picture of shape {picture.shape} does not fit {suffix}: use .png")
    return data.tobytes()


def as_rgb(picture: NDArray[Any], least_peak: int = 0) -> NDArray[np.uint8]:
    """8-bit RGB, from grey or RGB of any depth."""
    if picture.dtype != np.uint8:
        is_float = picture.dtype.kind == "f"
        levels = (
            picture
            if picture.dtype == np.uint16
            else np.nan_to_num(picture.astype(np.float32), posinf=0).clip(0)
        )
        picture = cv2.convertScaleAbs(
            levels, alpha=255 / _white(max(levels.max(), least_peak), is_float)
        )
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


class SteadyRgb:
    """`as_rgb` for one camera's frames: a dark frame is not taken for one of fewer bits.

    A garbled frame seems to have 16 bits, so those count for good only once several need them.
    """

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=RECENT_FRAMES)
        self._proven = 0
        self._shape: tuple[int, ...] = ()

    def __call__(self, picture: NDArray[Any]) -> NDArray[np.uint8]:
        if picture.dtype != np.uint16:
            return as_rgb(picture)
        if picture.shape != self._shape:
            self._recent.clear()
            self._proven, self._shape = 0, picture.shape
        self._recent.append(peak := int(picture.max()))
        if peak <= WHITE_OF_12_BITS or sum(one > WHITE_OF_12_BITS for one in self._recent) >= PROOF:
            self._proven = max(self._proven, peak)
        return as_rgb(picture, max(self._proven, *self._recent))


def _white(peak: float, is_float: bool) -> int:
    """Files do not say: cameras put 10 or 12 bits in 16, and floats run to 1 or to 255."""
    if is_float and peak < 4:  # highlights may overshoot
        return 1
    usual = (255, 4095, 65535) if is_float else (1023, 4095, 65535)
    return next((white for white in usual if peak <= white), int(peak))


def reduced(picture: NDArray[Any], longest: int) -> NDArray[Any]:
    """With no side over `longest`."""
    scale = longest / max(picture.shape[:2])
    if scale >= 1:
        return picture
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def as_grey(picture: NDArray[Any]) -> NDArray[Any]:
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def read_image(path: Path) -> NDArray[Any]:
    try:
        picture = decode_image(data := path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if data.startswith(JPEG_START) and _is_damaged_jpeg(data):
        raise InputError(f"cannot read {path}: the JPEG is damaged part-way; copy it again")
    return picture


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


def read_rgb(path: Path) -> NDArray[np.uint8]:
    return as_rgb(read_image(path))


def read_grey(path: Path) -> NDArray[Any]:
    return as_grey(read_image(path))


def write_image(path: Path, picture: NDArray[Any]) -> None:
    data = encode_image(picture, path.suffix)
    with staged(path) as draft:
        draft.write_bytes(data)
