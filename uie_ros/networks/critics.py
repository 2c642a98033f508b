"""The discriminators. Each gives N x 1 x rows x columns of unbounded scores."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn

from uie_ros.networks.blocks import LEAK

HALVINGS = 5  # of a discriminator that sees the whole picture


def halving_stack(inputs: int, widths: Sequence[int], batch_norm: bool = False) -> nn.Sequential:
    """For each width: a 4x4 convolution of stride 2, perhaps batch norm, and leaky ReLU."""
    stack = nn.Sequential()
    for before, after in pairwise([inputs, *widths]):
        stack.append(nn.Conv2d(before, after, 4, 2, 1, bias=not batch_norm))
        if batch_norm:  # a discriminator never leaves training, so it needs no running means
            stack.append(nn.BatchNorm2d(after, track_running_stats=False))
        stack.append(nn.LeakyReLU(LEAK, inplace=True))
    return stack


def patch_critic(
    inputs: int, widths: Sequence[int], last_kernel: int = 3, batch_norm: bool = False
) -> nn.Sequential:
    """A score for each patch. A last kernel of 1 is a fully connected layer at each place."""
    last = nn.Conv2d(widths[-1], 1, last_kernel, 1, last_kernel // 2)
    return halving_stack(inputs, widths, batch_norm).append(last)


def whole_critic(widths: Sequence[int], side: int) -> nn.Sequential:
    """One score for a picture of this side, through two fully connected layers."""
    features = widths[-1]
    return nn.Sequential(
        *halving_stack(3, widths),
        nn.Flatten(),
        nn.Linear(features * (side >> len(widths)) ** 2, features),
        nn.LeakyReLU(LEAK),
        nn.Linear(features, 1),
        nn.Unflatten(1, (1, 1, 1)),
    )
