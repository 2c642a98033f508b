"""The `realtime` network: a frame's thumbnail in, a 16x16 coefficient grid out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.networks.apply_grid import tone
from uie_ros.networks.blocks import convolution, mean_and_spread, red_attenuation, zeroed

QUANTILES = 9  # of each channel, rising
SUMMARY = 3 * QUANTILES + 1  # and the noise
# Detail and its limit; lift and exposure, each with a share that follows darkness; then, for each
# output channel: a colour mix, the same in units of each input's spread, square, offset, and a pull
# toward mid-grey.
CONTROLS = (1, 1, 2, 2, 9, 9, 3, 3, 3)
MOST_LOG_GAIN = 3.5


def _signal_present(thumbnail: Tensor) -> Tensor:
    """0 for a dark frame that holds only noise, rising to 1 with structure or with light."""
    mean, structure = mean_and_spread(functional.avg_pool2d(thumbnail[:, :3], 4))
    noise = thumbnail[:, 3:].mean((2, 3), keepdim=True) + 0.2 / 255
    by_structure = (structure.amax(1, keepdim=True) / noise - 0.2) / 0.5
    by_light = (mean.amax(1, keepdim=True) - 0.1) / 0.1
    return torch.maximum(by_structure, by_light).clamp(0, 1)


class _Member(nn.Module):
    """A global branch sets the look; a local one, steered by it, varies the look over the frame.

    It is shallow on purpose: a network that can recognise whole scenes learns them by heart.
    """

    def __init__(self, maps: int, width: int) -> None:
        super().__init__()
        local, hidden, controls = 2 * width, 8 * width, sum(CONTROLS)
        self.stem = nn.Sequential(
            convolution(maps, width),
            convolution(width, local, 2),
            nn.Dropout2d(0.05),
        )
        self.look = nn.Sequential(
            nn.Linear(local + 2 * SUMMARY, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()
        )
        self.steer = nn.Linear(hidden, 2 * local)
        self.local = convolution(local, local)
        self.global_head = zeroed(nn.Linear(hidden, controls))
        self.local_head = zeroed(nn.Conv2d(local, controls, 1, bias=False))

    def forward(self, maps: Tensor, numbers: Tensor) -> Tensor:
        features = self.stem(maps)
        look = self.look(torch.cat([features.mean((2, 3)), numbers], 1))
        scale, shift = self.steer(look)[:, :, None, None].chunk(2, 1)
        local = self.local_head(self.local((features * (1 + scale) + shift).relu()))
        return 0.5 * self.global_head(look)[:, :, None, None] + 0.4 * local


class GridPredictor(nn.Module):
    """The mean of a few small networks. Each trains alone, so their errors partly cancel."""

    identity: Tensor

    def __init__(self, width: int, members: int, attenuation_input: bool) -> None:
        super().__init__()
        self.attenuation_input = attenuation_input
        self.members = nn.ModuleList(_Member(10 + attenuation_input, width) for _ in range(members))
        self.register_buffer("identity", torch.eye(3).reshape(1, 3, 3, 1, 1))

    def forward(self, thumbnail: Tensor, summary: Tensor) -> Tensor:
        maps = self._features(functional.avg_pool2d(thumbnail, 2))
        numbers = torch.cat([4 * summary - 1.5, (summary + 0.004).log() / 2 + 1], 1)
        count = len(self.members)
        if self.training:
            shares = self.members, maps.tensor_split(count), numbers.tensor_split(count)
            controls = torch.cat([member(*share) for member, *share in zip(*shares, strict=True)])
        else:
            controls = torch.stack([member(maps, numbers) for member in self.members]).mean(0)
        return self._grid(controls.float().contiguous(), thumbnail, summary[:, :, None, None])

    def _features(self, thumbnail: Tensor) -> Tensor:
        rgb = thumbnail[:, :3]
        mean, spread = mean_and_spread(rgb)
        maps = [4 * rgb - 1.5, (thumbnail + 0.004).log() / 2 + 1, (rgb - mean) / (spread + 0.005)]
        if self.attenuation_input:
            maps.append(4 * red_attenuation(rgb))
        return torch.cat(maps, 1).contiguous(memory_format=torch.channels_last)

    def _grid(self, controls: Tensor, thumbnail: Tensor, summary: Tensor) -> Tensor:
        """Controls are relative to the frame's own mean and spread, so they suit any water."""
        detail, limit, fixed, by_darkness, *colour_controls = controls.split(CONTROLS, 1)
        mix, stretch, square, offset, pull = colour_controls
        limit = (2 * summary[:, -1:] + 1 / 255) * (2 * limit).clamp(-1, 1.5).exp()
        small = functional.avg_pool2d(thumbnail[:, :3], 4)
        signal = _signal_present(thumbnail)
        darkness = -(small.mean((1, 2, 3), keepdim=True) + 0.004).log()
        log_gains = functional.softplus(4 * (fixed + by_darkness * darkness) - 2) / 4
        slope, exposure = (signal * log_gains.clamp(max=MOST_LOG_GAIN)).exp().chunk(2, 1)
        # Gain that would burn the highlights moves into the tone curve, which keeps white at white.
        highlight = summary[:, QUANTILES - 1 :: QUANTILES].amax(1, keepdim=True) + 1e-3
        gain = slope * exposure
        slope = torch.maximum(slope, gain + 1 - 1 / highlight)
        lift, exposure = slope - 1, gain / slope
        mean, spread = mean_and_spread(exposure * tone(small, lift))
        by_channel = (-1, 3, 3, *small.shape[2:])
        per_spread = (0.15 / (spread + 0.03))[:, None]
        change = mix.reshape(by_channel) + stretch.reshape(by_channel) * per_spread
        change, square = signal[:, None] * change, signal * square
        # A parabola that turned over short of white would make a lamp in a dark frame black.
        slopes = torch.minimum(change.sum(2), (change * self.identity).sum(2)) + 1
        square = torch.maximum(square, -0.5 * slopes.relu() / ((exposure - mean).relu() + 0.05))
        offset = signal * (0.3 * offset + pull * (0.45 - mean))
        offset = offset - (change * mean[:, None]).sum(2) + square * mean * mean
        matrix = change + self.identity * (1 - 2 * square * mean)[:, :, None]
        matrix, square = matrix * exposure[:, None], square * exposure * exposure
        colour = torch.cat([matrix, square[:, :, None], offset[:, :, None]], 2)
        return torch.cat([(3 * detail).clamp(-1, 2), limit, lift, colour.flatten(1, 2)], 1)
