"""The generator of `attention_gan`: a U-Net guided by the red channel's attenuation."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.networks.blocks import convolution, mean_and_spread, red_attenuation, zeroed
from uie_ros.networks.gan import Generator, Statistic, Summary, level_widths

MOST_LOG_GAIN = 4


class AttentionGenerator(Generator):
    def __init__(self, width: int, widest: int, attention: bool, summary: bool) -> None:
        super().__init__()
        self.attention = attention
        self.summary = Summary(width) if summary else None
        widths = level_widths(width, widest, 5)
        self.down = nn.ModuleList([convolution(3 + attention, width, leaky=True)])
        self.down.extend(convolution(fine, coarse, 2, True) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(
            convolution(coarse + fine, fine, leaky=True) for coarse, fine in pairwise(widths[::-1])
        )
        self.head = zeroed(nn.Conv2d(width, 3, 3, 1, 1))

    def enhance(self, picture: Tensor, whole: Tensor, statistic: Statistic) -> Tensor:
        features = 2 * picture - 1
        shift, overall = self.summary(whole) if self.summary else (0, picture.new_zeros(1, 6, 1, 1))
        if self.attention:
            attention = red_attenuation(picture, statistic).relu()
            features = torch.cat([features, attention], 1)
        skips: list[Tensor] = []
        for stage in self.down[:-1]:
            features = stage(features) if skips else stage(features) + shift
            if self.attention:
                skips.append(features * attention.to(features.dtype))
                attention = functional.avg_pool2d(attention, 2)
            else:
                skips.append(features)
        features = self.down[-1](features)
        for stage in self.up:
            features = functional.interpolate(features, scale_factor=2, mode="bilinear")
            features = stage(torch.cat([features, skips.pop()], 1))
        # As a logarithm, the tenfold gain that red may need is as near as a halving.
        log_gain = self.head(features).float() + overall[:, :3]
        log_gain = log_gain + overall[:, 3:] * _relief(picture, whole)
        weights = log_gain.clamp(max=MOST_LOG_GAIN).exp() - 1
        return weights * picture + picture


def _relief(picture: Tensor, whole: Tensor) -> Tensor:
    """Log levels about the frame's mean, in units of their spread: a gain by this is a gamma."""
    mean, spread = mean_and_spread((whole + 0.05).log())
    return 0.5 * ((picture + 0.05).log() - mean) / (spread + 0.05)
