"""The published `per_image` method: SLIC, and a fresh network trained on the picture itself."""

from itertools import pairwise

import numpy as np
import torch
from skimage.segmentation import slic
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.kernels import Bytes, Floats, Indices
from uie_ros.runtime.tiles import tiles
from uie_ros.sonar.methods.clustering import named
from uie_ros.sonar.methods.strip import Method
from uie_ros.sonar.pings import Echoes

PIXELS_A_SUPERPIXEL = 64
COMPACTNESS = 0.2
BRIGHTEST = 3
LARGEST = 1024  # a side of what is trained on at once: a megapixel takes 2 GB
WIDTHS = (3, 64, 64, 32)
STEPS = 64
FEWEST_CLUSTERS = 3
SEED = 0


class PerImage(Method):
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> Bytes:
        labels, before = np.zeros(echoes.shape, np.uint8), torch.get_num_threads()
        torch.set_num_threads(min(self._threads, before))
        try:
            for tile in tiles(echoes.shape, (LARGEST, LARGEST), 0):
                if echoes[tile.source].size > 1:
                    labels[tile.target] = _labels(echoes[tile.source])
        finally:
            torch.set_num_threads(before)
        return labels


def _labels(echoes: Echoes) -> Bytes:
    picture = np.minimum(echoes / BRIGHTEST, 1)
    count = max(picture.size // PIXELS_A_SUPERPIXEL, 1)
    superpixels = slic(picture, count, COMPACTNESS, sigma=1, start_label=0, channel_axis=None)
    return named(_clusters(picture, superpixels), echoes)


@torch.enable_grad()
def _clusters(picture: Floats, superpixels: Indices) -> Indices:
    """Teach the network its own superpixels' votes, until few clusters are left."""
    inputs = torch.from_numpy(picture).expand(1, WIDTHS[0], -1, -1)
    inputs = inputs.contiguous(memory_format=torch.channels_last)
    layers, regions = network(), torch.tensor(superpixels)
    optimiser = torch.optim.SGD(layers.parameters(), lr=0.1, momentum=0.9)
    for _ in range(STEPS):
        features = layers(inputs)
        target = commonest(features[0].argmax(0), regions)
        if len(target.unique()) <= FEWEST_CLUSTERS:
            break
        optimiser.zero_grad()
        by_pixel = features.permute(0, 2, 3, 1).flatten(0, 2)
        functional.cross_entropy(by_pixel, target.flatten()).backward()
        optimiser.step()
    return target.numpy()


def network() -> nn.Sequential:
    """Three layers of convolution, batch norm and ReLU. A last ReLU would tie the argmax."""
    generator, layers = torch.Generator().manual_seed(SEED), list[nn.Module]()
    for (inputs, outputs), size in zip(pairwise(WIDTHS), (3, 3, 1), strict=True):
        taps = nn.Conv2d(
            inputs, outputs, size, padding="same", padding_mode="replicate", bias=False
        )
        nn.init.xavier_uniform_(taps.weight, generator=generator)
        layers += [taps, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def commonest(labels: Tensor, superpixels: Tensor) -> Tensor:
    """For each pixel, the label that most of its superpixel has."""
    kinds = int(labels.max()) + 1
    pairs = (superpixels * kinds + labels).flatten()
    votes = pairs.bincount(minlength=(int(superpixels.max()) + 1) * kinds)
    return votes.view(-1, kinds).argmax(1)[superpixels]
