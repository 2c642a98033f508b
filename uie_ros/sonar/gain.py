"""Echoes in units of the seabed's own level, which is what the network takes."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Echoes = NDArray[np.float32]

BLOCK = 8  # pixels averaged along each side to take the speckle out
BANDS = 8
SETTING_STEP = 0.35  # the logarithm of the least change in gain that is undone
USUAL = 0.35  # under the median, because slopes that face the sonar are bright


def _block_means(samples: NDArray[Any]) -> Echoes:
    height, width = samples.shape
    size = max(width // BLOCK, 1), max(height // BLOCK, 1)
    whole = samples[: size[1] * BLOCK, : size[0] * BLOCK]
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA)


def seabed_level(samples: Echoes) -> float:
    """The usual echo of lit seabed, whatever share is shadow, water or blank."""
    blocks = np.sort(_block_means(samples), axis=None)
    blocks = blocks[np.searchsorted(blocks, 0, "right") :]
    if not blocks.size:
        return 1.0
    lit = blocks[np.searchsorted(blocks, 0.3 * blocks[int(0.9 * len(blocks))]) :]
    return float(lit[int(USUAL * len(lit))])


def levelled_tile(samples: Echoes) -> Echoes:
    """Each stretch of pings with one setting of the receiver is scaled to its own seabed."""
    stretches = np.split(samples, _setting_changes(samples))
    echoes = [stretch / np.float32(seabed_level(stretch)) for stretch in stretches]
    return np.vstack(echoes) if len(echoes) > 1 else echoes[0]


def _setting_changes(samples: Echoes) -> list[int]:
    """Rows where the whole width steps up or down at once, and stays. No shadow does that."""
    height, width = samples.shape
    if height < 4 * BLOCK or width < 8 * BANDS:
        return []
    bands = cv2.resize(
        samples[:, : width // BANDS * BANDS], (BANDS, height), None, 0, 0, cv2.INTER_AREA
    )
    sums = np.log(bands + np.float32(0.01 * bands.max() + 1e-30)).cumsum(0)
    rows = np.arange(BLOCK + 1, height - BLOCK)
    sudden, lasting = (
        (sums[rows + span - 1] - 2 * sums[rows - 1] + sums[rows - span - 1]) / span
        for span in (2, BLOCK)
    )
    # In a water column or a shadow, which is near black anyway, the step may not show.
    brighter = np.maximum(bands[rows - 2], bands[rows + 1])
    is_lit = brighter > 0.25 * brighter.max(1, keepdims=True)
    steps = np.minimum(*(one * np.sign(lasting.sum(1, keepdims=True)) for one in (sudden, lasting)))
    sizes = np.where(is_lit, steps, 9).min(1) * (is_lit.sum(1) > BANDS / 2)
    changes: list[int] = []
    for index in np.argsort(-sizes)[: (sizes > SETTING_STEP).sum()]:
        if all(abs(rows[index] - change) > BLOCK for change in changes):
            changes.append(int(rows[index]))
    return sorted(changes)
