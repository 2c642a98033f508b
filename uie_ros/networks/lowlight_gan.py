"""The generator of `lowlight_gan`: a U-Net with SAdaIN and self-attention merges."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.networks.blocks import LEAK, convolution, zeroed
from uie_ros.networks.gan import HALVINGS, Generator, Statistic, halving_stack, level_widths

BLACK = 1 / 255  # keeps the logit of 0 and of 1 finite


def normalised(features: Tensor, axes: tuple[int, ...], statistic: Statistic) -> Tensor:
    """Instance norm over the axes (2, 3); layer norm over (1, 2, 3)."""
    centred = features - statistic(features.mean(axes, keepdim=True))
    variance = statistic((centred * centred).mean(axes, keepdim=True))
    return centred * (1 / (variance + 1e-5).sqrt())


class SAdaIN(nn.Module):
    """Instance norm, then a scale and a shift that are computed from a code of the whole input."""

    def __init__(self, channels: int, width: int, side: int) -> None:
        super().__init__()
        widths = level_widths(width, channels, HALVINGS)
        self.code = nn.Sequential(
            halving_stack(3, widths),
            nn.Flatten(),
            nn.Linear(widths[-1] * (side >> HALVINGS) ** 2, channels),
            nn.LeakyReLU(LEAK),
        )
        self.scale = nn.Linear(channels, channels)
        self.shift = nn.Linear(channels, channels)
        nn.init.ones_(self.scale.bias)

    def forward(self, features: Tensor, whole: Tensor, statistic: Statistic) -> Tensor:
        code = self.code(whole)
        scale = statistic(self.scale(code)[:, :, None, None])
        shift = statistic(self.shift(code)[:, :, None, None])
        return scale * normalised(features, (2, 3), statistic) + shift


class AttentionMerge(nn.Module):
    """Weights features by place, from the input's brightness, and then by channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.places = nn.Conv2d(1, channels, 3, 1, 1)
        nn.init.ones_(self.places.get_parameter("bias"))
        squeezed = max(channels // 4, 4)
        self.channels = nn.Sequential(
            nn.Conv2d(channels, squeezed, 1), nn.ReLU(), nn.Conv2d(squeezed, channels, 1)
        )

    def forward(self, features: Tensor, brightness: Tensor, statistic: Statistic) -> Tensor:
        weighted = features * self.places(brightness)
        return weighted * self.channels(statistic(weighted.mean((2, 3), keepdim=True))).sigmoid()


class _UpBlock(nn.Module):
    def __init__(self, coarse: int, fine: int, merge: bool) -> None:
        super().__init__()
        self.convolve = nn.Conv2d(coarse + fine, fine, 3, 1, 1)
        self.scale = nn.Parameter(torch.ones(fine, 1, 1))
        self.shift = nn.Parameter(torch.zeros(fine, 1, 1))
        self.merge = AttentionMerge(fine) if merge else None

    def forward(
        self, features: Tensor, skip: Tensor, brightness: Tensor, statistic: Statistic
    ) -> Tensor:
        features = functional.interpolate(features, scale_factor=2, mode="nearest")
        features = normalised(self.convolve(torch.cat([features, skip], 1)), (1, 2, 3), statistic)
        scale, shift = self.scale.to(features.dtype), self.shift.to(features.dtype)
        features = functional.leaky_relu(features * scale + shift, LEAK)
        return self.merge(features, brightness, statistic) if self.merge else features


class LowLightGenerator(Generator):
    def __init__(self, width: int, widest: int, side: int, sadain: bool, merge: bool) -> None:
        super().__init__()
        widths = level_widths(width, widest, 4)
        self.stem = convolution(3, width, leaky=True)
        self.down = nn.ModuleList(convolution(*step, 2, True) for step in pairwise(widths))
        self.sadain = SAdaIN(widths[-1], width, side) if sadain else None
        self.up = nn.ModuleList(_UpBlock(*step, merge) for step in pairwise(widths[::-1]))
        self.head = zeroed(nn.Conv2d(width, 3, 3, 1, 1))

    def enhance(self, picture: Tensor, whole: Tensor, statistic: Statistic) -> Tensor:
        levels = _logit(picture)
        features = self.stem(levels / 2)
        brightness = (picture * picture).sum(1, keepdim=True).sqrt()
        skips = []
        for stage in self.down:
            skips.append((features, brightness))
            features, brightness = stage(features), functional.avg_pool2d(brightness, 2)
        if self.sadain:
            features = self.sadain(features, _logit(whole) / 2, statistic)
        else:
            features = normalised(features, (2, 3), statistic)
        for stage in self.up:
            features = stage(features, *skips.pop(), statistic)
        result = (levels + 2 * self.head(features).float()).sigmoid() * (1 + 2 * BLACK) - BLACK
        # Dark training pictures hold few highlights, and what it does to one is arbitrary.
        return result if self.training else torch.maximum(result, picture)


def _logit(picture: Tensor) -> Tensor:
    """On this scale a change of exposure is a shift, and the darkest levels lie well apart."""
    return ((picture + BLACK) / (1 + BLACK - picture)).log()
