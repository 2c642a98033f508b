"""The side-scan network: a U-Net from echo strength to class probabilities."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.networks.blocks import convolution

CLASSES = 3  # seabed, highlight, shadow. The water column comes from bottom tracking.


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2, mode="nearest")


class SonarFcn(nn.Module):
    """Takes N x 1 x H x W echoes in units of the seabed's level; H and W divide by 32.

    The result has half the input's size: speckle leaves no finer outline to find.
    """

    def __init__(self, widths: Sequence[int] = (16, 16, 32, 48, 64)) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(2, widths[0], 4, 2, 1, bias=False), nn.BatchNorm2d(widths[0]), nn.ReLU()
        )
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, 2), convolution(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], CLASSES, 1)

    def logits(self, echoes: Tensor) -> Tensor:
        echoes = echoes.clamp(0, 6)
        inputs = torch.cat([echoes - 1, (echoes + 0.05).log()], 1)
        skips = [self.stem(inputs.contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = skips.pop()
        for narrow, up in reversed(list(zip(self.narrow, self.up, strict=True))):
            features = up(skips.pop() + _doubled(narrow(features)))
        return self.head(features)

    def forward(self, echoes: Tensor) -> Tensor:
        # ONNX Runtime's Softmax transposes the whole map twice, which costs more than this.
        odds = self.logits(echoes).clamp(-30, 30).exp()
        return odds / odds.sum(1, keepdim=True)
