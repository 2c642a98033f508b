"""What the three GANs' generators share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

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


def level_widths(width: int, widest: int, levels: int) -> list[int]:
    return [min(width * 2**level, widest) for level in range(levels)]


def silent_head(inputs: int, outputs: int) -> nn.Conv2d:
    """A last layer that starts at zero, so that an untrained generator changes nothing."""
    head = nn.Conv2d(inputs, outputs, 3, 1, 1)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    return head
