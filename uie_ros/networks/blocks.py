"""Layers that several networks share."""

from collections.abc import Callable

from torch import Tensor, nn

LEAK = 0.2


def convolution(inputs: int, outputs: int, stride: int = 1, leaky: bool = False) -> nn.Sequential:
    """3x3 convolution, batch norm, ReLU. Export folds the norm into the convolution."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(LEAK, inplace=True) if leaky else nn.ReLU(inplace=True),
    )


def zeroed(head: nn.Module) -> nn.Module:
    """A last layer that starts at zero, so that an untrained network changes nothing."""
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    return head


def mean_and_spread(picture: Tensor) -> tuple[Tensor, Tensor]:
    mean = picture.mean((2, 3), keepdim=True)
    return mean, ((picture - mean).square().mean((2, 3), keepdim=True) + 1e-8).sqrt()


def red_attenuation(rgb: Tensor, statistic: Callable[[Tensor], Tensor] = lambda own: own) -> Tensor:
    """A = 1 - t, where t = D + 1 - max D and D = R - max(G, B): high where most red is lost."""
    difference = rgb[:, :1] - rgb[:, 1:].amax(1, keepdim=True)
    return statistic(difference.amax((2, 3), keepdim=True)) - difference
