"""What the three GANs' generators share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uie_ros.networks.blocks import LEAK, mean_and_spread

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
        self.controls = silent_head(hidden, 6, 1)

    def forward(self, whole: Tensor) -> tuple[Tensor, Tensor]:
        mean, deviation = mean_and_spread(whole)
        low, high = whole.amin((2, 3), keepdim=True), whole.amax((2, 3), keepdim=True)
        numbers = torch.cat([4 * mean - 2, 12 * deviation - 2, 4 * low - 1, 4 * high - 3], 1)
        hidden = self.layers(numbers)
        return self.shift(hidden), self.controls(hidden).float()


def level_widths(width: int, widest: int, levels: int) -> list[int]:
    return [min(width * 2**level, widest) for level in range(levels)]


def silent_head(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    """A last layer that starts at zero, so that an untrained generator changes nothing."""
    head = nn.Conv2d(inputs, outputs, kernel, 1, kernel // 2)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    return head
