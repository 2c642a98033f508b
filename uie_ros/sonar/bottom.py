"""Where the water column ends and the seabed begins."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.gain import Echoes, seabed_level

FLOOR = 0.02  # of the seabed's level, so that black has a logarithm
LEAST_STEP = np.log(1.6)  # between water and seabed
LONGEST_PULSE = 0.15  # of the range


def track_bottom(side: Echoes) -> NDArray[np.intp]:
    """For each ping of one side, near to far: its first seabed sample, or 0 if no water shows."""
    pings, samples = side.shape
    strength = cv2.log(cv2.blur(side, (3, 5)) / np.float32(seabed_level(side)) + np.float32(FLOOR))
    profile = np.median(strength[:: 1 + pings // 64], axis=0)
    water_level = profile[: 1 + int(LONGEST_PULSE * samples)].min()
    if water_level > -LEAST_STEP:
        return np.zeros(pings, np.intp)
    threshold = 0.62 * water_level
    pulse = int(np.argmax(profile < threshold))
    # The best split leaves little that is bright before it, and little that is dark just after.
    excess = (strength[:, pulse:] - threshold).clip(-0.5, 0.5)
    bright = np.pad(np.maximum(excess, 0).cumsum(1), ((0, 0), (1, 0)))[:, :-1]
    reach = max(samples // 12, 1)
    dark = cv2.boxFilter(np.maximum(-excess, 0), -1, (reach, 1), anchor=(0, 0), normalize=False)
    bottom = (pulse + (bright + dark).argmin(1)).astype(np.float32)
    return cv2.medianBlur(bottom[None], 5)[0].astype(np.intp)


def has_central_nadir(waterfall: Echoes) -> bool:
    """Whether most pings show a dark water column that ends alike on both sides."""
    half = waterfall.shape[1] // 2
    if half < 16:
        return False
    pings = waterfall[:: 1 + len(waterfall) // 128]
    sides = [np.ascontiguousarray(side) for side in (pings[:, half - 1 :: -1], pings[:, -half:])]
    port = track_bottom(sides[0])
    if not port.any():
        return False
    starboard = track_bottom(sides[1])
    nearest = np.minimum(port, starboard)
    alike = (np.abs(port - starboard) < 3 + 0.15 * nearest) & (nearest > 2) & (nearest < 0.9 * half)
    return bool(alike.mean() > 0.7) and all(
        _steps_up(side, bottom) for side, bottom in zip(sides, (port, starboard), strict=True)
    )


def _steps_up(side: Echoes, bottom: NDArray[np.intp]) -> bool:
    share = np.arange(side.shape[1]) / np.maximum(bottom[:, None], 1)
    water, seabed = side[(share > 0.4) & (share < 1)], side[(share >= 1) & (share < 1.6)]
    return bool(water.size and seabed.size and np.median(water) < 0.6 * np.median(seabed))
