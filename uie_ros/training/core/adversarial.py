"""Adversarial losses.

Each game gives the generator's loss and the critic's. Neither has a gradient in the other's
weights, so one backward pass over their sum serves both players, on any number of machines.
"""

import torch
from torch import Tensor, nn
from torch.func import functional_call

Losses = tuple[Tensor, Tensor]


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
