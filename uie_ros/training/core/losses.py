"""Losses on N x C x H x W pictures of 0 to 1: first those that give one value a picture.

Each adversarial loss gives the generator's and the critic's. Neither has a gradient in the other's
weights, so one backward pass over their sum serves both, on any number of machines.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

Losses = tuple[Tensor, Tensor]  # the generator's, and the critic's


def clipped(result: Tensor) -> Tensor:
    """Nearly within 0 to 1. It keeps some gradient, or a value out of range would stay there."""
    return torch.lerp(result, result.clamp(0, 1), 0.9)


def log_error(result: Tensor, target: Tensor) -> Tensor:
    """Falls as PSNR rises, up to 37 dB. A reference that nothing can match pulls little."""
    return ((result - target).square().mean((1, 2, 3)) + 2e-4).log()


def block_ssim(result: Tensor, target: Tensor, block: int) -> Tensor:
    """SSIM over whole blocks, which need not be neighbours in the picture."""

    def mean(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values, block)

    return _ssim(result, target, mean, 0.01**2, 0.03**2)


def window_ssim(result: Tensor, target: Tensor, window: int, c1: float, c2: float) -> Tensor:
    """SSIM over a square window at every place where it fits."""

    def band(size: int) -> Tensor:
        places = torch.arange(size, device=result.device)
        offsets = places - places[: size - window + 1, None]
        return ((offsets >= 0) & (offsets < window)) / window

    down, across = band(result.shape[2]), band(result.shape[3]).T
    # Two products are ten times as fast as pooling; in 16 bits they would lose the variances.
    with torch.autocast(result.device.type, enabled=False):
        return _ssim(result, target, lambda values: down @ values.contiguous() @ across, c1, c2)


def _ssim(
    result: Tensor, target: Tensor, mean: Callable[[Tensor], Tensor], c1: float, c2: float
) -> Tensor:
    ours, theirs = mean(result), mean(target)
    squares = ours * ours + theirs * theirs
    variances = mean(result * result + target * target) - squares
    covariance = mean(result * target) - ours * theirs
    light = (2 * ours * theirs + c1) / (squares + c1)
    return (light * (2 * covariance + c2) / (variances + c2)).mean((1, 2, 3))


def roughness(values: Tensor) -> Tensor:
    """The mean square step between neighbours."""
    return values.diff(dim=2).square().mean((1, 2, 3)) + values.diff(dim=3).square().mean((1, 2, 3))


def magenta(result: Tensor, frame: Tensor) -> Tensor:
    """How far red and blue both stand over green, beyond the frame's own: too much correction."""

    def excess(picture: Tensor) -> Tensor:
        return (torch.minimum(picture[:, 0], picture[:, 2]) - picture[:, 1]).relu()

    return (excess(result) - excess(frame) - 0.02).relu().mean((1, 2))


def invention(result: Tensor, source: Tensor) -> Tensor:
    """The deviation of what no one affine map of the source's colours explains in the result."""
    with torch.autocast(result.device.type, enabled=False):
        given, made = (one.flatten(2) - one.mean((2, 3))[..., None] for one in (source, result))
        ridge = 1e-5 * given.shape[2] * torch.eye(3, device=result.device)
        slopes = made @ given.mT @ torch.linalg.inv(given @ given.mT + ridge)
        return ((made - slopes @ given).square().mean((1, 2)) + 1e-6).sqrt()


def total_variation(picture: Tensor) -> Tensor:
    """The sum of the steps between neighbours."""
    return _steps(picture).abs().sum(1)


def self_colour(result: Tensor, dark: Tensor, variation: float = 0.0) -> Tensor:
    """One minus the cosine between the result's colours and the standardised dark input's.

    `variation` weights the same measure between their steps from pixel to pixel.
    """
    axes = (1, 2, 3)
    guide = (dark - dark.mean(axes, keepdim=True)) / (dark.std(axes, keepdim=True) + 1e-4)
    loss = 1 - _cosine(2 * result - 1, guide).mean((1, 2))
    return loss + variation * (1 - _cosine(_steps(result), _steps(guide))) if variation else loss


def _cosine(first: Tensor, second: Tensor) -> Tensor:
    lengths = (one.square().sum(1).clamp(min=1e-4).sqrt() for one in (first, second))
    return (first * second).sum(1) / next(lengths) / next(lengths)


def _steps(picture: Tensor) -> Tensor:
    return torch.cat([picture.diff(dim=axis).flatten(1) for axis in (2, 3)], 1)


def least_squares(critic: nn.Module, fake: Tensor, real: Tensor) -> Losses:
    fooled, _ = _scores(critic, fake, real, frozen=True)
    fakes, reals = _scores(critic, fake.detach(), real)
    return (fooled - 1).square().mean(), (reals - 1).square().mean() + fakes.square().mean()


def relativistic(critic: nn.Module, fake: Tensor, real: Tensor) -> Losses:
    """Least squares on sigmoid(C(a) - mean C(b)): how much more real a looks than the average b."""

    def loss(truer: Tensor, falser: Tensor) -> Tensor:
        above, below = (truer - falser.mean()).sigmoid(), (falser - truer.mean()).sigmoid()
        return (above - 1).square().mean() + below.square().mean()

    fakes, reals = _scores(critic, fake.detach(), real)
    return loss(*_scores(critic, fake, real, frozen=True)), loss(reals, fakes)


def hinge(critic: nn.Module, fake: Tensor, real: Tensor) -> Losses:
    fakes, reals = _scores(critic, fake.detach(), real)
    return -_frozen(critic, fake).mean(), (1 - reals).relu().mean() + (1 + fakes).relu().mean()


def wasserstein(
    critic: nn.Module, given: Tensor, fake: Tensor, real: Tensor, penalty: float
) -> Losses:
    """WGAN-GP, for a critic that is shown the `given` picture beside each candidate."""
    faked, true = torch.cat([given, fake], 1), torch.cat([given, real], 1)
    fakes, reals = _scores(critic, faked.detach(), true)
    steepness = gradient_penalty(critic, given, fake.detach(), real)
    return -_frozen(critic, faked).mean(), fakes.mean() - reals.mean() + penalty * steepness


def gradient_penalty(critic: nn.Module, given: Tensor, fake: Tensor, real: Tensor) -> Tensor:
    """(|gradient| - 1)^2 of the mean patch score, at a random point between fake and real."""
    between = torch.lerp(fake, real, torch.rand_like(real[:, :1, :1, :1])).requires_grad_()
    scores = critic(torch.cat([given, between], 1)).float().mean((1, 2, 3))
    (gradient,) = torch.autograd.grad(scores.sum(), between, create_graph=True)
    return (gradient.flatten(1).norm(dim=1) - 1).square().mean()


def _scores(
    critic: nn.Module, fake: Tensor, real: Tensor, frozen: bool = False
) -> tuple[Tensor, ...]:
    """In one batch: apart, a batch norm would remove the very cast that tells them apart."""
    both = torch.cat([fake, real])
    return (_frozen(critic, both) if frozen else critic(both).float()).chunk(2)


def _frozen(critic: nn.Module, pictures: Tensor) -> Tensor:
    weights = {name: weight.detach() for name, weight in critic.named_parameters()}
    return functional_call(critic, weights, pictures).float()
