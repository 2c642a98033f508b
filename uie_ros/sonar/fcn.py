"""The `fcn` method: one pass of a trained network, then the superpixels' vote."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.runtime.backends import Runner
from uie_ros.runtime.tiles import tiles
from uie_ros.sonar.gain import Echoes
from uie_ros.sonar.superpixels import slic, vote

STRIDE = 32  # the network's sides are multiples of this
# Tiles start at multiples of both the stride and the superpixels' spacing, and the margin covers
# the network's reach, so the labels have no seams.
MARGIN = 128
LARGEST = 1024
BRIGHTEST = 3  # echoes above this count alike when superpixels form


def label_echoes(echoes: Echoes, network: Runner) -> NDArray[np.uint8]:
    labels = np.empty(echoes.shape, np.uint8)
    for tile in tiles(echoes.shape, (LARGEST, LARGEST), MARGIN):
        labels[tile.target] = _label_tile(echoes[tile.source], network)[tile.kept]
    return labels


def _label_tile(echoes: Echoes, network: Runner) -> NDArray[np.uint8]:
    height, width = echoes.shape
    padded = cv2.copyMakeBorder(echoes, 0, -height % STRIDE, 0, -width % STRIDE, cv2.BORDER_REFLECT)
    probabilities = network({"echoes": padded[None, None]})[0]
    reduced = cv2.resize(padded, probabilities.shape[:0:-1], interpolation=cv2.INTER_AREA)
    voted = vote(probabilities, slic(cv2.blur(np.minimum(reduced, BRIGHTEST), (3, 3))))
    seabed, highlight, shadow = (cv2.resize(one, padded.shape[::-1]) for one in voted)
    marked = np.maximum(highlight, shadow) > seabed
    return marked.view(np.uint8) << (shadow > highlight).view(np.uint8)
