"""The side-scan network: a U-Net from echo strength to class probabilities."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.networks.blocks import convolution

CLASSES = 3  # seabed, highlight, shadow. The water column comes from bottom tracking.


class SonarFcn(nn.Module):
    """Takes N x 2 x H x W, where H and W divide by 32, and gives a result of half the size.

    The first plane holds echoes in units of the seabed's level. The second holds the sine of the
    grazing angle for pings, near to far, and 0 for a tile. A tile's label draws on all around it.
    A ping's does not wait for much: rows up to 8k need only the rows up to 8k + 8.

    Without `streaming` there is only the first plane, and everything is a tile.
    """

    def __init__(self, widths: Sequence[int], streaming: bool = False) -> None:
        super().__init__()
        self.streaming = streaming
        self.stem = nn.Sequential(
            nn.Conv2d(2 + 2 * streaming, widths[0], 4, 2, 1, bias=False),
            nn.BatchNorm2d(widths[0]),
            nn.ReLU(),
        )
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, 2), convolution(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], CLASSES, 1)

    def logits(self, echoes: Tensor) -> Tensor:
        levels, grazing = echoes[:, :1].clamp(0, 6), echoes[:, 1:]
        planes = [levels - 1, (levels + 0.05).log()]
        is_tile = None
        if self.streaming:
            planes += [grazing, (1e4 * grazing).clamp(0, 1)]
            is_tile = 1 - planes[-1][:, :, :1, :1]
        skips = [self.stem(torch.cat(planes, 1).contiguous(memory_format=torch.channels_last))]
        for level, down in enumerate(self.down, 1):
            skips.append(_descend(down, skips[-1], level, is_tile))
        features = skips.pop()
        for level in reversed(range(len(self.up))):
            gate = is_tile if level >= 2 else None
            features = skips.pop() + functional.interpolate(
                self.narrow[level](features),
                scale_factor=(2 if gate is None else 1, 2),
                mode="nearest",
            )
            up = self.up[level]
            features = up(features) if gate is None else _gated(up, features, gate, level - 1)
        return self.head(features)

    def forward(self, echoes: Tensor) -> Tensor:
        # ONNX Runtime's Softmax transposes the whole map twice, which costs more than this.
        odds = self.logits(echoes).clamp(-30, 30).exp()
        return odds / odds.sum(1, keepdim=True)


def _descend(down: nn.Module, features: Tensor, level: int, is_tile: Tensor | None) -> Tensor:
    """Past eight pings to a row, only the columns are halved, and the taps spread instead."""
    if is_tile is None:
        return down(features)
    first, second = down.children()
    features = first(features) if level < 3 else _gated(first, features, is_tile, level - 2, 2)
    return _gated(second, features, is_tile, max(level - 1, 1))


def _gated(
    block: nn.Module, features: Tensor, is_tile: Tensor, spread: int, stride: int = 1
) -> Tensor:
    """The block, with its tap on later pings switched off for all but tiles."""
    taps, norm, _ = cast(Any, block)
    weight, bias = taps.weight, None
    if not block.training:  # export folds a norm only into a lone convolution
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        weight, bias = weight * gain[:, None, None, None], norm.bias - gain * norm.running_mean
    earlier = functional.pad(features, (0, 0, spread, 0))
    later = functional.pad(features[:, :, spread:] * is_tile.to(features.dtype), (0, 0, 0, spread))
    past = functional.conv2d(earlier, weight[:, :, :2], bias, (1, stride), (0, 1), (spread, 1))
    both = past + functional.conv2d(later, weight[:, :, 2:], None, (1, stride), (0, 1))
    return (norm(both) if block.training else both).relu()
