"""UIQM as FUnIE-GAN's evaluation has it, and UCIQE as JOU-UIP's code has it."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.kernels import Bytes, Floats, Reals
from uie_ros.metrics.pictures import checked, fast_kernel

BLOCK = 10
TRIMMED = 0.1  # from each end
CHANNEL_WEIGHTS = (0.299, 0.587, 0.144)  # not luma's 0.114: published scores have this slip


def uiqm(rgb: Bytes) -> float:
    return uiqm_of_parts(uicm(rgb), uism(rgb), uiconm(rgb))


def uiqm_of_parts(colourfulness: float, sharpness: float, contrast: float) -> float:
    return 0.0282 * colourfulness + 0.2953 * sharpness + 3.5753 * contrast


def uicm(rgb: Bytes) -> float:
    """Colourfulness, from the red-green and yellow-blue differences."""
    red_green, yellow_blue = _opponent_counts(checked(rgb, "UICM").reshape(-1, 3))
    first_mean, first_variance = _trimmed_moments(red_green, np.arange(-255.0, 256))
    second_mean, second_variance = _trimmed_moments(yellow_blue, np.arange(-510, 511) / 2)
    spread = math.sqrt(first_variance + second_variance)
    return 0.1586 * spread - 0.0268 * math.hypot(first_mean, second_mean)


def uism(rgb: Bytes) -> float:
    """Sharpness, from the range of each block's edge strengths."""
    padded = cv2.copyMakeBorder(checked(rgb, "UISM", BLOCK), 1, 1, 1, 1, cv2.BORDER_REFLECT)
    least, most = _edge_ranges(padded.reshape(len(padded), -1))
    # The squares double the logarithm, as the measure does, and its scaling to 255 cancels.
    logs = np.log(np.divide(most, least, out=np.ones_like(most), where=least > 0))
    return float(logs.reshape(-1, 3).mean(axis=0, dtype=float) @ CHANNEL_WEIGHTS)


def uiconm(rgb: Bytes) -> float:
    """Contrast, from the range of each block's levels."""
    least, most = _level_ranges(checked(rgb, "UIConM", BLOCK).reshape(len(rgb), -1))
    ratios = np.divide(most - least, most + least, out=np.ones_like(most), where=most > least)
    return float(np.mean(ratios * np.log(1 / ratios)))


def _trimmed_moments(counts: NDArray[np.int64], values: Reals) -> tuple[float, float]:
    """The trimmed mean, and the variance of all values about it."""
    total = counts.sum()
    cut = math.floor(TRIMMED * total)
    kept = np.diff(counts.cumsum().clip(cut, total - cut), prepend=cut)
    mean = kept @ values / kept.sum()
    return mean, counts @ (values - mean) ** 2 / total


@fast_kernel
def _opponent_counts(pixels: Bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    red_green, yellow_blue = np.zeros(511, np.int64), np.zeros(1021, np.int64)
    for at in range(len(pixels)):
        red, green = np.int64(pixels[at, 0]), np.int64(pixels[at, 1])
        red_green[np.uint64(255 + red - green)] += 1
        yellow_blue[np.uint64(510 + red + green - 2 * np.int64(pixels[at, 2]))] += 1
    return red_green, yellow_blue


@fast_kernel
def _edge_ranges(padded: Bytes) -> tuple[Floats, Floats]:
    """The least and the greatest square of Sobel magnitude times level, by block and channel."""
    shape = ((len(padded) - 2) // BLOCK, (padded.shape[1] // 3 - 2) // BLOCK, 3)
    least, most = np.full(shape, 1e30, np.float32), np.zeros(shape, np.float32)
    span, real = shape[1] * BLOCK * 3, np.float32
    for band in range(shape[0]):
        lows, highs = np.full(span, 1e30, np.float32), np.zeros(span, np.float32)
        for y in range(band * BLOCK, (band + 1) * BLOCK):
            above, row, below = padded[y], padded[y + 1], padded[y + 2]
            for x in range(span):
                falling = real(below[x + 6]) - real(above[x])
                rising = real(above[x + 6]) - real(below[x])
                across = falling + rising + real(2) * (real(row[x + 6]) - real(row[x]))
                down = falling - rising + real(2) * (real(below[x + 3]) - real(above[x + 3]))
                level = real(row[x + 3])
                edge = (across * across + down * down) * level * level
                lows[x], highs[x] = min(lows[x], edge), max(highs[x], edge)
        for block in range(shape[1]):
            for channel in range(3):
                for x in range(block * BLOCK * 3 + channel, (block + 1) * BLOCK * 3, 3):
                    least[band, block, channel] = min(least[band, block, channel], lows[x])
                    most[band, block, channel] = max(most[band, block, channel], highs[x])
    return least, most


@fast_kernel
def _level_ranges(rows: Bytes) -> tuple[Reals, Reals]:
    shape = (len(rows) // BLOCK, rows.shape[1] // (3 * BLOCK))
    least, most = np.empty(shape), np.empty(shape)
    for band in range(shape[0]):
        lows, highs = rows[band * BLOCK].copy(), rows[band * BLOCK].copy()
        for y in range(band * BLOCK + 1, (band + 1) * BLOCK):
            row = rows[y]
            for x in range(len(row)):
                lows[x], highs[x] = min(lows[x], row[x]), max(highs[x], row[x])
        for block in range(shape[1]):
            low, high = lows[block * 3 * BLOCK], highs[block * 3 * BLOCK]
            for x in range(block * 3 * BLOCK, (block + 1) * 3 * BLOCK):
                low, high = min(low, lows[x]), max(high, highs[x])
            least[band, block], most[band, block] = low, high
    return least, most


def uciqe(rgb: Bytes) -> float:
    """On OpenCV's 8-bit Lab with a and b still offset, as published scores are."""
    lab = cv2.cvtColor(checked(rgb, "UCIQE"), cv2.COLOR_RGB2LAB)
    spread, saturation = _chroma_terms(lab.reshape(len(lab), -1))
    return 0.4680 * spread + 0.2745 * _contrast(lab) + 0.2576 * saturation


def _contrast(lab: Bytes) -> float:
    """The span from the 1% to the 99% point of L, as a share of its whole range."""
    counts = cv2.calcHist([lab], [0], None, [256], [0, 256]).ravel().astype(np.int64)
    shares, present = counts.cumsum() / counts.sum(), np.flatnonzero(counts)
    span = np.argmax(shares >= 0.99) - np.argmax(shares > 0.01)
    return float(span / max(present[-1] - present[0], 1))


@fast_kernel
def _chroma_terms(rows: Bytes) -> tuple[float, float]:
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
