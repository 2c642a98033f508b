"""The published `per_image` method: SLIC, and a fresh network trained on the picture itself."""

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import slic

from uie_ros.networks.per_image import cluster
from uie_ros.runtime.tiles import tiles
from uie_ros.sonar.methods.clustering import named
from uie_ros.sonar.methods.strip import Method
from uie_ros.sonar.pings import Echoes

PIXELS_A_SUPERPIXEL = 64
COMPACTNESS = 0.2
BRIGHTEST = 3
LARGEST = 1024  # a side of what is trained on at once: a megapixel takes 2 GB


class PerImage(Method):
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        labels = np.zeros(echoes.shape, np.uint8)
        for tile in tiles(echoes.shape, (LARGEST, LARGEST), 0):
            part = echoes[tile.source]
            if part.size > 1:
                picture = np.minimum(part / BRIGHTEST, 1)
                count = max(picture.size // PIXELS_A_SUPERPIXEL, 1)
                superpixels = slic(
                    picture, count, COMPACTNESS, sigma=1, start_label=0, channel_axis=None
                )
                labels[tile.target] = named(cluster(picture, superpixels, self._threads), part)
        return labels
