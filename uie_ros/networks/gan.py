"""What the three GANs share: the frame of a generator, and the critics."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from uie_ros.networks.blocks import LEAK, mean_and_spread, zeroed

HALVINGS = 5  # of a discriminator that sees the whole picture

Statistic = Callable[[Tensor], Tensor]  # from a picture's own statistic to the one to use


class Generator(nn.Module):
    """N x 3 x H x W pictures of 0 to 1 in and out; H and W are multiples of 16.

    Given `whole`, a reduced copy of the frame, every statistic over the picture is taken from that
    copy. A pixel's result then depends on its surroundings alone, so tiles meet without seams.
    """

    def forward(self, tile: Tensor, whole: Tensor | None = None) -> Tensor:
        if whole is None:
            return self.enhance(_packed(tile), tile, lambda own: own)
        noted: list[Tensor] = []

        def note(own: Tensor) -> Tensor:
            noted.append(own)
            return own

        self.enhance(_packed(whole), whole, note)
        result = self.enhance(_packed(tile), whole, lambda _: noted.pop(0))
        return result + 0 * whole.mean()  # or export drops the input where no layer reads it

    def enhance(self, picture: Tensor, whole: Tensor, statistic: Statistic) -> Tensor:
        raise NotImplementedError


def _packed(picture: Tensor) -> Tensor:
    return picture.contiguous(memory_format=torch.channels_last)


class Summary(nn.Module):
    """From each channel's mean, deviation and extremes: a shift of the first features, and six
    controls of the last layer. No paper has it. A small generator is slow to gather these itself,
    and a tile cannot.
    """

    def __init__(self, width: int, hidden: int = 64) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(12, hidden, 1),
            nn.LeakyReLU(LEAK),
            nn.Conv2d(hidden, hidden, 1),
            nn.LeakyReLU(LEAK),
        )
        self.shift = nn.Conv2d(hidden, width, 1)
        self.controls = zeroed(nn.Conv2d(hidden, 6, 1))

    def forward(self, whole: Tensor) -> tuple[Tensor, Tensor]:
        mean, deviation = mean_and_spread(whole)
        low, high = whole.amin((2, 3), keepdim=True), whole.amax((2, 3), keepdim=True)
        numbers = torch.cat([4 * mean - 2, 12 * deviation - 2, 4 * low - 1, 4 * high - 3], 1)
        hidden = self.layers(numbers)
        return self.shift(hidden), self.controls(hidden).float()


def level_widths(width: int, widest: int, levels: int) -> list[int]:
    return [min(width * 2**level, widest) for level in range(levels)]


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
    """An unbounded score for each patch. A last kernel of 1 is a dense layer at each place."""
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
