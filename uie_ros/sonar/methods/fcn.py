"""The `fcn` method: one pass of a trained network, then the superpixels' vote."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.runtime.backends import Runner
from uie_ros.runtime.bundle import Bundle
from uie_ros.runtime.tiles import tiles
from uie_ros.sonar.methods.strip import ALIGNMENT, Method, Reach
from uie_ros.sonar.methods.superpixels import Floats, superpixel_vote
from uie_ros.sonar.pings import Echoes

STRIDE = ALIGNMENT  # the network's sides are multiples of this
# Tiles start at multiples of both the stride and the superpixels' spacing, and the margin covers
# the network's reach, so the labels have no seams.
MARGIN = 128
LARGEST = 1024
SPACING = 8  # between the superpixels of a tile, in the network's output pixels
BRIGHTEST = 3  # echoes above this count alike when superpixels form


class Fcn(Method):
    def __init__(self, network: Runner, bundle: Bundle, *, vote: bool = True) -> None:
        streaming = bundle.network_settings.get("streaming", False)
        self._vote = vote
        self._network, self._streaming = network, streaming
        self.reach = Reach(8, 1, 8, MARGIN) if streaming else Reach(STRIDE, 0, MARGIN, MARGIN)

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        labels = np.empty(echoes.shape, np.uint8)
        for tile in tiles(echoes.shape, (LARGEST, LARGEST), MARGIN):
            angles = None if grazing is None or not self._streaming else grazing[tile.source]
            labels[tile.target] = _labels(self.probabilities(echoes[tile.source], angles))[
                tile.kept
            ]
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


def _labels(probabilities: Floats) -> NDArray[np.uint8]:
    seabed, highlight, shadow = (cv2.resize(one, None, fx=2, fy=2) for one in probabilities)
    marked = np.maximum(highlight, shadow) > seabed
    return marked.view(np.uint8) << (shadow > highlight).view(np.uint8)
