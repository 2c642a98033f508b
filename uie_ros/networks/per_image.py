"""The network of the published `per_image` method, which is trained anew on each picture."""

from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (3, 64, 64, 32)
STEPS = 64
FEWEST_CLUSTERS = 3
SEED = 0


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


def cluster(
    picture: NDArray[np.float32], superpixels: NDArray[np.intp], threads: int
) -> NDArray[np.intp]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(threads, before))
    try:
        return _taught(picture, superpixels)
    finally:
        torch.set_num_threads(before)


@torch.enable_grad()
def _taught(picture: NDArray[np.float32], superpixels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Teach the network its own superpixels' votes, until few clusters are left."""
    inputs = torch.from_numpy(picture).expand(1, WIDTHS[0], -1, -1)
    inputs, regions = (
        inputs.contiguous(memory_format=torch.channels_last),
        torch.tensor(superpixels),
    )
    layers = network()
    optimiser = torch.optim.SGD(layers.parameters(), lr=0.1, momentum=0.9)
    for _ in range(STEPS):
        features = layers(inputs)
        target = commonest(features[0].argmax(0), regions)
        if len(target.unique()) <= FEWEST_CLUSTERS:
            break
        optimiser.zero_grad()
        functional.cross_entropy(
            features.permute(0, 2, 3, 1).flatten(0, 2), target.flatten()
        ).backward()
        optimiser.step()
    return target.numpy()
