"""Echoes in units of the seabed's own level, which is what the network takes."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Echoes = NDArray[np.float32]

BLOCK = 8  # pixels averaged along each side to take the speckle out
BANDS = 48
FAINTEST_GAIN = 0.1  # of the seabed's level: anything darker is shadow, not range loss


def block_means(samples: NDArray[Any]) -> Echoes:
    height, width = samples.shape
    size = max(width // BLOCK, 1), max(height // BLOCK, 1)
    whole = samples[: size[1] * BLOCK, : size[0] * BLOCK]
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA)


def seabed_level(samples: Echoes) -> float:
    """The usual echo of lit seabed, whatever share is shadow, water or blank."""
    blocks = np.sort(block_means(samples), axis=None)
    blocks = blocks[np.searchsorted(blocks, 0, "right") :]
    if not blocks.size:
        return 1.0
    lit = blocks[np.searchsorted(blocks, 0.3 * blocks[int(0.9 * len(blocks))]) :]
    return float(lit[len(lit) // 2])


def level_side(side: Echoes, bottom: NDArray[np.intp]) -> Echoes:
    """Level one side, near to far. Its water column becomes plain seabed.

    The beam pattern follows the angle off nadir and the range loss follows the range, so the
    gain is a product of one curve in each.
    """
    blocks = block_means(side)
    ranges = (np.arange(blocks.shape[1]) + 0.5) * side.shape[1] / blocks.shape[1]
    middle_pings = ((np.arange(len(blocks)) + 0.5) * len(side) / len(blocks)).astype(int)
    off_nadir = np.log(ranges / (bottom[middle_pings, None] + 1))
    on_seabed = ranges > bottom[middle_pings, None] + BLOCK  # clear of the water, whole
    if not on_seabed.any():
        return np.ones_like(side)
    level = seabed_level(side)
    residual = np.log(blocks / level + 0.01)
    log_gain = np.zeros_like(residual)
    for coordinate in (np.sqrt(off_nadir.clip(0)), np.broadcast_to(ranges, blocks.shape)):
        log_gain += _curve(coordinate, residual - log_gain, on_seabed)
    gain = level * np.exp(log_gain).clip(FAINTEST_GAIN)
    echoes = side / cv2.resize(gain, side.shape[::-1])
    echoes[np.arange(side.shape[1]) < bottom[:, None]] = 1
    return echoes


def _curve(coordinate: NDArray[Any], values: Echoes, used: NDArray[np.bool_]) -> NDArray[Any]:
    """A smooth curve through the medians of `values`, which targets and shadows barely move."""
    places, samples = coordinate[used], values[used]
    bands = (places * (BANDS / (places.max() * 1.001))).astype(np.uint8)
    counts = np.bincount(bands)
    filled = np.flatnonzero(counts)
    middles = (counts.cumsum() - (counts + 1) // 2)[filled]
    medians = samples[np.lexsort((samples, bands))[middles]]
    steadied = cv2.medianBlur(medians[None], 5)[0]
    return np.interp(coordinate, (filled + 0.5) * places.max() / BANDS, steadied)
