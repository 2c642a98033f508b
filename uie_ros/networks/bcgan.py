"""The generator of `bcgan`: residual dense blocks, with a boosted decoder."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.networks.blocks import LEAK
from uie_ros.networks.generator import Generator, Statistic, level_widths, silent_head


class ResidualDenseBlock(nn.Module):
    """Each layer sees all before it; a 1x1 convolution fuses them, and the input is added."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        growth = max(width // 2, 8)
        seen = [width + growth * layer for layer in range(layers + 1)]
        self.layers = nn.ModuleList(nn.Conv2d(inputs, growth, 3, 1, 1) for inputs in seen[:-1])
        self.fuse = nn.Conv2d(seen[-1], width, 1)

    def forward(self, features: Tensor) -> Tensor:
        dense = features
        for layer in self.layers:
            dense = torch.cat([dense, functional.leaky_relu(layer(dense), LEAK, True)], 1)
        return features + self.fuse(dense)


def boosted(operate: Callable[[Tensor], Tensor], encoded: Tensor, coarser: Tensor) -> Tensor:
    """Strengthen, operate, subtract: j_n = RDB(i_n + up(j_n+1)) - up(j_n+1)."""
    return operate(encoded + coarser) - coarser


def _standardised(picture: Tensor, statistic: Statistic) -> list[Tensor]:
    """The picture by its channels' means and deviations, and those two at every pixel."""
    mean = statistic(picture.mean((2, 3), keepdim=True))
    centred = picture - mean
    deviation = (statistic((centred * centred).mean((2, 3), keepdim=True)) + 1e-3).sqrt()
    everywhere = 0 * picture
    return [centred / deviation, everywhere + (4 * mean - 2), everywhere + (12 * deviation - 2)]


class BoostedGenerator(Generator):
    def __init__(
        self, width: int, widest: int, layers: int, boosting: bool, standardised: bool
    ) -> None:
        super().__init__()
        self.boosting, self.standardised = boosting, standardised
        widths = level_widths(width, widest, 5)
        steps = [
            (12 if standardised else 3, width, 1),
            *((fine, coarse, 2) for fine, coarse in pairwise(widths)),
        ]
        self.down = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, outputs, 3, stride, 1),
                nn.LeakyReLU(LEAK, inplace=True),
                ResidualDenseBlock(outputs, layers),
            )
            for inputs, outputs, stride in steps
        )
        rising = list(pairwise(widths[::-1]))
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for coarse, fine in rising)
        self.refine = nn.ModuleList(
            ResidualDenseBlock(fine, layers)
            if boosting
            else nn.Sequential(nn.Conv2d(2 * fine, fine, 1), ResidualDenseBlock(fine, layers))
            for _, fine in rising
        )
        self.head = silent_head(width, 6)
        # With no norm between the levels, torch's default would start the coarse ones far weaker.
        for stage in self.down:
            nn.init.kaiming_normal_(stage.get_parameter("0.weight"), 1, "fan_in")
        for up in self.up:
            nn.init.kaiming_normal_(up.get_parameter("weight"), 1, "fan_out")

    def enhance(self, picture: Tensor, whole: Tensor, statistic: Statistic) -> Tensor:
        features, encoded = 4 * picture - 2, []
        if self.standardised:
            features = torch.cat([features, *_standardised(picture, statistic)], 1)
        for stage in self.down:
            features = stage(features)
            encoded.append(features)
        for up, refine, skip in zip(self.up, self.refine, encoded[-2::-1], strict=True):
            if self.boosting:
                features = boosted(refine, skip, up(features))
            else:
                features = refine(torch.cat([skip, up(features)], 1))
        # The water model's inverse is a gain and an offset, so the last layer gives those.
        controls = self.head(features).float()
        return picture + controls[:, :3] * (picture - 0.5) + 0.25 * controls[:, 3:]
