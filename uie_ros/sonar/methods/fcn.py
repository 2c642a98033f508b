"""The `fcn` method: one pass of a trained network, then the vote of SLIC superpixels.

scikit-image's SLIC rescales each picture and places its seeds by the picture's size. This one
depends only on the pixels nearby, so overlapping tiles agree. It does without fast math, whose
rounding differs between a fresh compile and a cached one.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.kernels import Bytes, Floats, kernel
from uie_ros.runtime.backends import Runner
from uie_ros.runtime.bundle import Bundle
from uie_ros.runtime.tiles import tiles
from uie_ros.sonar.methods.strip import ALIGNMENT, Method, Reach
from uie_ros.sonar.pings import Echoes

STRIDE = ALIGNMENT  # the network's sides are multiples of this
# Tiles start at multiples of both the stride and the superpixels' spacing, and the margin covers
# the network's reach, so the labels have no seams.
MARGIN = 128
LARGEST = 1024
SPACING = 8  # between the superpixels of a tile, in the network's output pixels
BRIGHTEST = 3  # echoes above this count alike when superpixels form
COMPACTNESS = 0.25  # the difference in echo that counts as much as one spacing
ITERATIONS = 2


class Fcn(Method):
    def __init__(self, network: Runner, bundle: Bundle, *, vote: bool = True) -> None:
        streaming = bundle.network_settings.get("streaming", False)
        self._vote = vote
        self._network, self._streaming = network, streaming
        self.reach = Reach(8, 1, 8, MARGIN) if streaming else Reach(STRIDE, 0, MARGIN, MARGIN)

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> Bytes:
        labels = np.empty(echoes.shape, np.uint8)
        for tile in tiles(echoes.shape, (LARGEST, LARGEST), MARGIN):
            angles = None if grazing is None or not self._streaming else grazing[tile.source]
            probabilities = self.probabilities(echoes[tile.source], angles)
            labels[tile.target] = _labels(probabilities)[tile.kept]
        return labels

    def probabilities(self, echoes: Echoes, grazing: Echoes | None) -> Floats:
        """Of one tile, at half size."""
        below, beside = (-size % STRIDE for size in echoes.shape)
        height, width = len(echoes) + below, echoes.shape[1] + beside
        planes = np.empty((1 + self._streaming, height, width), np.float32)
        for plane, values in zip(planes, (echoes, grazing), strict=False):
            if values is None:
                plane[:] = 0
            else:
                cv2.copyMakeBorder(values, 0, below, 0, beside, cv2.BORDER_REFLECT, plane)
        probabilities = self._network({"echoes": planes[None]})[0]
        if not self._vote:
            return probabilities
        if grazing is None:
            return superpixel_vote(probabilities, outlines(planes[0]), SPACING, height, 0)
        # A superpixel of pings stays within its block, or the block would have to wait for it.
        band = self.reach.block // 2
        return superpixel_vote(probabilities, outlines(planes[0]), band, band, self.reach.phase)


def outlines(echoes: Echoes) -> Floats:
    """What superpixels form on: the echoes at the network's half size, with less speckle."""
    reduced = cv2.resize(echoes, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.blur(np.minimum(reduced, BRIGHTEST), (3, 3))


def _labels(probabilities: Floats) -> Bytes:
    seabed, highlight, shadow = (cv2.resize(one, None, fx=2, fy=2) for one in probabilities)
    marked = np.maximum(highlight, shadow) > seabed
    return marked.view(np.uint8) << (shadow > highlight).view(np.uint8)


@kernel(nogil=True, error_model="numpy")
def superpixel_vote(
    probabilities: Floats, picture: Floats, spacing: int, band: int, phase: int
) -> Floats:
    """The vote, in bands of rows that start `phase` rows after each multiple of `band`."""
    voted = probabilities.copy()
    for start in range(phase - band, len(picture), band):
        top, end = max(start, 0), start + band
        if end > top and probabilities[0, top:end].min() < 0.5:
            rows = np.ascontiguousarray(probabilities[:, top:end])
            voted[:, top:end] = vote(rows, slic(picture[top:end], spacing))
    return voted


@kernel(nogil=True, error_model="numpy")
def slic(picture: Floats, spacing: int) -> NDArray[np.int32]:
    """Each pixel's superpixel, chosen among the four seeds around it."""
    height, width = picture.shape
    across = width // spacing + 2
    segments = np.empty((height, width), np.int32)
    cells, nearest_cells = np.arange(width) // spacing, (np.arange(width) + spacing // 2) // spacing
    for y in range(height):
        for x in range(width):
            segments[y, x] = (y + spacing // 2) // spacing * across + nearest_cells[x]
    centres = np.empty(((height // spacing + 2) * across, 4), np.float32)
    scale = np.float32(spacing / COMPACTNESS)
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
            row = y // spacing * across
            for x in range(width):
                corner = row + cells[x]
                nearest, least = corner, np.float32(1e30)
                for seed in (corner, corner + 1, corner + across, corner + across + 1):
                    down, along = centres[seed, 0] - np.float32(y), centres[seed, 1] - np.float32(x)
                    echo = centres[seed, 2] - scale * picture[y, x]
                    distance = down * down + along * along + echo * echo
                    nearest = seed if distance < least else nearest
                    least = min(distance, least)
                segments[y, x] = nearest
    return segments


@kernel(nogil=True, error_model="numpy")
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
