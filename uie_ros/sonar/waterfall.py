"""A whole waterfall picture: its checks, its scale, and its way through a method."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.parameters import MOST_PIXELS
from uie_ros.sonar.colour_maps import echo_strength
from uie_ros.sonar.front_end import Rows
from uie_ros.sonar.gain import Echoes, levelled_tile
from uie_ros.sonar.method import Method
from uie_ros.sonar.pings import halves
from uie_ros.sonar.scale import scale_of
from uie_ros.sonar.strip import BATCH, Strip


def samples_of(waterfall: NDArray[Any]) -> NDArray[Any]:
    """H x W, from a grey waterfall or a screenshot."""
    if not isinstance(waterfall, np.ndarray) or waterfall.dtype.kind not in "uif":
        raise InputError("a waterfall must be a NumPy array of numbers")
    if waterfall.shape[2:] not in ((), (3,)) or waterfall.ndim < 2 or not waterfall.size:
        raise InputError(f"a waterfall must be grey or RGB, and not empty; got {waterfall.shape}")
    if waterfall.shape[0] * waterfall.shape[1] > MOST_PIXELS:
        raise InputError(f"a waterfall may have {MOST_PIXELS:,} samples: split it")
    return echo_strength(waterfall) if waterfall.ndim == 3 else waterfall


def amplitudes_of(samples: NDArray[Any], scale: str = "auto") -> Echoes:
    return scale_of(samples, scale).amplitudes(samples)


def label_waterfall(method: Method, amplitudes: Echoes, nadir: int | None) -> NDArray[np.uint8]:
    labels = np.zeros(amplitudes.shape, np.uint8)
    if nadir is not None:
        for side, result in zip(halves(amplitudes, nadir), halves(labels, nadir), strict=True):
            if side.size:
                result[:] = _label_side(method, side)
    elif (has_data := amplitudes.any(1)).any():  # blank rows are padding, not shadow
        rows = slice(None) if has_data.all() else has_data
        labels[rows] = method(levelled_tile(amplitudes[rows]))
    return labels


def _label_side(method: Method, side: Echoes) -> NDArray[np.uint8]:
    def rows(part: Echoes) -> Rows:
        count, width = part.shape
        return Rows(np.ascontiguousarray(part), np.full(count, width), np.full(count, np.nan))

    strip = Strip(method, rows(side[:256:4]))
    return np.concatenate(
        [
            strip.push(rows(side[top : top + BATCH]), flush=top + BATCH >= len(side)).labels
            for top in range(0, len(side), BATCH)
        ]
    )
