"""SLIC superpixels, and their vote on the network's probabilities.

scikit-image's SLIC rescales each picture and places its seeds by the picture's size. This one
depends only on the pixels nearby, so overlapping tiles agree. It does without fast math, whose
rounding differs between a fresh compile and a cached one.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SPACING = 3  # between seeds, in the network's output pixels
COMPACTNESS = 0.25  # the difference in echo that counts as much as one spacing
ITERATIONS = 2


@njit(cache=True, nogil=True, error_model="numpy")
def slic(picture: Floats) -> NDArray[np.int32]:
    """Each pixel's superpixel, chosen among the four seeds around it."""
    height, width = picture.shape
    across = width // SPACING + 2
    segments = np.empty((height, width), np.int32)
    for y in range(height):
        for x in range(width):
            segments[y, x] = (y + SPACING // 2) // SPACING * across + (x + SPACING // 2) // SPACING
    centres = np.empty(((height // SPACING + 2) * across, 4), np.float32)
    scale = np.float32(SPACING / COMPACTNESS)
    for _ in range(ITERATIONS):
        centres[:] = 0
        for y in range(height):
            for x in range(width):
                seed = segments[y, x]
                centres[seed, 0] += y
                centres[seed, 1] += x
                centres[seed, 2] += scale * picture[y, x]
                centres[seed, 3] += 1
        for seed in range(len(centres)):
            for part in range(3):
                count = centres[seed, 3]
                centres[seed, part] = centres[seed, part] / count if count else -1e6
        for y in range(height):
            for x in range(width):
                corner = y // SPACING * across + x // SPACING
                nearest, least = corner, np.float32(1e30)
                for seed in (corner, corner + 1, corner + across, corner + across + 1):
                    down, along = centres[seed, 0] - np.float32(y), centres[seed, 1] - np.float32(x)
                    echo = centres[seed, 2] - scale * picture[y, x]
                    distance = down * down + along * along + echo * echo
                    nearest = seed if distance < least else nearest
                    least = min(distance, least)
                segments[y, x] = nearest
    return segments


@njit(cache=True, nogil=True, error_model="numpy")
def vote(probabilities: Floats, segments: NDArray[np.int32]) -> Floats:
    """Move each pixel toward its superpixel's mean probabilities, as far as it is unsure."""
    classes, height, width = probabilities.shape
    sums = np.zeros((segments.max() + 1, classes + 1), np.float32)
    for y in range(height):
        for x in range(width):
            for label in range(classes):
                sums[segments[y, x], label] += probabilities[label, y, x]
            sums[segments[y, x], classes] += 1
    voted = np.empty_like(probabilities)
    for y in range(height):
        for x in range(width):
            seed, best = segments[y, x], np.float32(0)
            for label in range(classes):
                best = max(best, probabilities[label, y, x])
            doubt = min(2 * (1 - best), 1)
            for label in range(classes):
                own = probabilities[label, y, x]
                voted[label, y, x] = own + doubt * (sums[seed, label] / sums[seed, classes] - own)
    return voted
