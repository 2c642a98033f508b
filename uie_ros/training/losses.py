"""Losses on N x C x H x W pictures of 0 to 1. Each gives one value a picture."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional


def log_error(result: Tensor, target: Tensor) -> Tensor:
    """Falls as PSNR rises, up to 37 dB. A reference that nothing can match pulls little."""
    return ((result - target).square().mean((1, 2, 3)) + 2e-4).log()


def block_ssim(result: Tensor, target: Tensor, block: int) -> Tensor:
    """SSIM over whole blocks, which need not be neighbours in the picture."""

    def mean(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, block)

    ours, theirs = mean(result), mean(target)
    squares = ours * ours + theirs * theirs
    variances = mean(result * result + target * target) - squares
    covariance = mean(result * target) - ours * theirs
    light = (2 * ours * theirs + 0.01**2) / (squares + 0.01**2)
    return (light * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean((1, 2, 3))


def roughness(values: Tensor) -> Tensor:
    """The mean square step between neighbours."""
    return values.diff(dim=2).square().mean((1, 2, 3)) + values.diff(dim=3).square().mean((1, 2, 3))


def magenta(result: Tensor, frame: Tensor) -> Tensor:
    """How far red and blue both stand over green, beyond the frame's own: too much correction."""

    def excess(picture: Tensor) -> Tensor:
        return (torch.minimum(picture[:, 0], picture[:, 2]) - picture[:, 1]).relu()

    return (excess(result) - excess(frame) - 0.02).relu().mean((1, 2))


def self_colour(result: Tensor, dark: Tensor) -> Tensor:
    """One minus the cosine between the result's colours and the standardised dark input's."""
    axes = (1, 2, 3)
    guide = (dark - dark.mean(axes, keepdim=True)) / (dark.std(axes, keepdim=True) + 1e-4)
    return 1 - functional.cosine_similarity(2 * result - 1, guide, eps=1e-2).mean((1, 2))


def least_squares_game(critic: nn.Module, result: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """The generator's loss and the critic's. Neither has a gradient in the other's weights."""
    frozen = {name: weight.detach() for name, weight in critic.named_parameters()}
    fooling = (functional_call(critic, frozen, result) - 1).square()
    judging = (critic(real) - 1).square() + critic(result.detach()).square()
    return fooling.mean((1, 2, 3)), judging.mean((1, 2, 3))
