"""Underwater colour image quality evaluation, as JOU-UIP's code has it."""

import cv2
import numpy as np

from uie_ros.metrics.checks import Picture, checked, fast_kernel


def uciqe(rgb: Picture) -> float:
    """On OpenCV's 8-bit Lab with a and b still offset, as published scores are."""
    lab = cv2.cvtColor(checked(rgb, "UCIQE"), cv2.COLOR_RGB2LAB)
    spread, saturation = _chroma_terms(lab.reshape(len(lab), -1))
    return 0.4680 * spread + 0.2745 * _contrast(lab) + 0.2576 * saturation


def _contrast(lab: Picture) -> float:
    """The span from the 1% to the 99% point of L, as a share of its whole range."""
    counts = cv2.calcHist([lab], [0], None, [256], [0, 256]).ravel().astype(np.int64)
    shares, present = counts.cumsum() / counts.sum(), np.flatnonzero(counts)
    span = np.argmax(shares >= 0.99) - np.argmax(shares > 0.01)
    return float(span / max(present[-1] - present[0], 1))


@fast_kernel
def _chroma_terms(rows: Picture) -> tuple[float, float]:
    width, real = rows.shape[1] // 3, np.float32
    chroma = saturation = spread = 0.0
    for y in range(len(rows)):
        row, row_chroma, row_saturation = rows[y], real(0), real(0)
        for x in range(width):
            light, a, b = real(row[3 * x]), real(row[3 * x + 1]), real(row[3 * x + 2])
            square = a * a + b * b
            row_chroma += np.sqrt(square)
            row_saturation += np.sqrt(square / (square + light * light))
        chroma, saturation = chroma + float(row_chroma), saturation + float(row_saturation)
    pixels = len(rows) * width
    mean_square = real((chroma / pixels) ** 2)
    for y in range(len(rows)):
        row, row_spread = rows[y], real(0)
        for x in range(width):
            a, b = real(row[3 * x + 1]), real(row[3 * x + 2])
            row_spread += abs(real(1) - mean_square / (a * a + b * b))
        spread += float(row_spread)
    return np.sqrt(spread / pixels), saturation / pixels
