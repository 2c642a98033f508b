"""Arrays of any depth as 8-bit pictures. Colour pictures are RGB everywhere in this package."""

from collections import deque
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

RECENT_FRAMES, PROOF = 60, 5
WHITES = (1023, 4095, 16383, 65535)  # of 10, 12, 14 and 16 bits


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
