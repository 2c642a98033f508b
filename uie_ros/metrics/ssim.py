"""Structural similarity."""

import numpy as np

from uie_ros.metrics.pictures import Picture, checked_pair, fast_kernel

WINDOW = 7
AREA = WINDOW**2
# The usual constants, scaled for sums in place of means, and for the sample covariance.
LUMINANCE_FLOOR = (0.01 * 255) ** 2 * AREA**2
CONTRAST_FLOOR = (0.03 * 255) ** 2 * AREA * (AREA - 1)


def ssim(picture: Picture, reference: Picture) -> float:
    """The mean over the three channels, equal to scikit-image's with its defaults."""
    first, second = checked_pair(picture, reference, "SSIM", WINDOW)
    return _mean_similarity(first.reshape(len(first), -1), second.reshape(len(second), -1))


@fast_kernel
def _mean_similarity(first: Picture, second: Picture) -> float:
    """Column sums slide down the picture. They stay below 2^24, so float32 holds them exactly."""
    height, span = first.shape
    inner, real = span - 3 * (WINDOW - 1), np.float32
    columns, windows = np.zeros((4, span), np.float32), np.empty((4, inner), np.float32)
    total = 0.0
    for y in range(height):
        _slide(columns, first[y], second[y], real(1))
        if y < WINDOW - 1:
            continue
        for term in range(4):
            column, window = columns[term], windows[term]
            for x in range(inner):
                window[x] = column[x]
                for step in range(1, WINDOW):
                    window[x] += column[x + 3 * step]
        for x in range(inner):
            a, b = np.float64(windows[0, x]), np.float64(windows[1, x])
            both, each = 2 * a * b, a * a + b * b
            covariance = 2 * AREA * np.float64(windows[3, x]) - both + CONTRAST_FLOOR
            variance = AREA * np.float64(windows[2, x]) - each + CONTRAST_FLOOR
            total += (both + LUMINANCE_FLOOR) * covariance / ((each + LUMINANCE_FLOOR) * variance)
        _slide(columns, first[y - WINDOW + 1], second[y - WINDOW + 1], real(-1))
    return total / (inner * (height - WINDOW + 1))


@fast_kernel
def _slide(columns: np.ndarray, first: Picture, second: Picture, sign: np.float32) -> None:
    for x in range(len(first)):
        a, b = np.float32(first[x]), np.float32(second[x])
        columns[0, x] += sign * a
        columns[1, x] += sign * b
        columns[2, x] += sign * (a * a + b * b)
        columns[3, x] += sign * a * b
