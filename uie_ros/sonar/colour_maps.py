"""From a screenshot in false colour back to echo strength."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

NAMES = "JET TURBO RAINBOW HOT BONE OCEAN PINK PARULA VIRIDIS INFERNO MAGMA PLASMA CIVIDIS"
RAINBOWS = ("JET", "TURBO", "RAINBOW")
PROBES = 512
NEAR = 14  # the distance in RGB that a program's own variant of a map may add
SMEARED = 75  # and that JPEG adds, which mixes the hues of neighbouring speckle
CELL = 4


def echo_strength(rgb: NDArray[Any]) -> NDArray[Any]:
    """The place of each colour in its map. Amber, copper and other tints count by brightness."""
    if rgb.dtype != np.uint8:
        return rgb.mean(2, np.float32)
    pixels = rgb.reshape(-1, 3)
    probes = pixels[np.linspace(0, len(pixels) - 1, PROBES).astype(int)]
    if np.ptp(probes, axis=1).mean() > 2:
        misfits = {
            name: np.percentile(_distances(probes, _palette(name)).min(1), 75)
            for name in NAMES.split()
        }
        best = min(misfits, key=misfits.__getitem__)
        is_rainbow = best in RAINBOWS and _has_many_hues(probes)
        if misfits[best] < (SMEARED if is_rainbow else NEAR):
            return _inverse(best)[tuple(np.moveaxis(rgb // CELL, 2, 0))]
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _has_many_hues(colours: NDArray[np.uint8]) -> bool:
    """Unlike a tint, whose brightness already follows the echo."""
    chroma = colours - colours.mean(1, keepdims=True)
    return bool(np.linalg.norm(chroma.mean(0)) < 0.96 * np.linalg.norm(chroma, axis=1).mean())


def _palette(name: str) -> NDArray[np.uint8]:
    ramp = np.arange(256, dtype=np.uint8)[None]
    return cv2.applyColorMap(ramp, getattr(cv2, f"COLORMAP_{name}"))[0, :, ::-1]


def _distances(colours: NDArray[np.generic], palette: NDArray[np.uint8]) -> NDArray[np.float32]:
    ours, theirs = colours.astype(np.float32), palette.astype(np.float32)
    squares = (ours * ours).sum(1)[:, None] - 2 * ours @ theirs.T + (theirs * theirs).sum(1)
    return np.sqrt(squares.clip(0))


@cache
def _inverse(name: str) -> NDArray[np.uint8]:
    cells = np.moveaxis(np.indices((256 // CELL,) * 3), 0, -1) * CELL + (CELL - 1) / 2
    places = [_distances(plane.reshape(-1, 3), _palette(name)).argmin(1) for plane in cells]
    return np.array(places, np.uint8).reshape(cells.shape[:3])
