"""The generator of `bcgan`: residual dense blocks, with a boosted decoder."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.networks.blocks import LEAK, zeroed
from uie_ros.networks.gan import Generator, Statistic, Summary, level_widths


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


class BoostedGenerator(Generator):
    def __init__(self, width: int, widest: int, layers: int, boosting: bool, summary: bool) -> None:
        super().__init__()
        self.boosting = boosting
        self.summary = Summary(width) if summary else None
        widths = level_widths(width, widest, 5)
        self.down = nn.ModuleList([nn.Conv2d(3, width, 3, 1, 1)])
        self.down.extend(nn.Conv2d(fine, coarse, 3, 2, 1) for fine, coarse in pairwise(widths))
        self.encode = nn.ModuleList(ResidualDenseBlock(channels, layers) for channels in widths)
        rising = list(pairwise(widths[::-1]))
        self.up = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for coarse, fine in rising)
        self.refine = nn.ModuleList(
            ResidualDenseBlock(fine, layers)
            if boosting
            else nn.Sequential(nn.Conv2d(2 * fine, fine, 1), ResidualDenseBlock(fine, layers))
            for _, fine in rising
        )
        self.head = zeroed(nn.Conv2d(width, 6, 3, 1, 1))
        # With no norm between the levels, torch's default would start the coarse ones far weaker.
        for down in self.down:
            nn.init.kaiming_normal_(down.get_parameter("weight"), 1, "fan_in")
        for up in self.up:
            nn.init.kaiming_normal_(up.get_parameter("weight"), 1, "fan_out")

    def enhance(self, picture: Tensor, whole: Tensor, statistic: Statistic) -> Tensor:
        features = 4 * picture - 2
        encoded: list[Tensor] = []
        shift, overall = self.summary(whole) if self.summary else (0, 0)
        for down, encode in zip(self.down, self.encode, strict=True):
            features = down(features) if encoded else down(features) + shift
            features = encode(functional.leaky_relu(features, LEAK))
            encoded.append(features)
        for up, refine, skip in zip(self.up, self.refine, encoded[-2::-1], strict=True):
            if self.boosting:
                features = boosted(refine, skip, up(features))
            else:
                features = refine(torch.cat([skip, up(features)], 1))
        # The water model's inverse is a gain and an offset, so the last layer gives those.
        controls = self.head(features).float() + overall
        return picture + controls[:, :3] * (picture - 0.5) + 0.25 * controls[:, 3:]
