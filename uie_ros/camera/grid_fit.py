"""The grid that comes nearest to turning one small picture into another."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from uie_ros.camera.grid import (
    LIFT,
    NODES,
    OFFSET,
    Grid,
    colour_terms,
    identity_grid,
    node_positions,
)

Planes = NDArray[np.float32]  # channels x rows x columns, of 0 to 1

LIFTS = np.array([0, 0.5, 1.2, 2.2, 3.5, 5.5, 8, 12, 18, 27], np.float32)
# How firmly slopes are held where the colours hardly vary, as a variance. A reduced frame hides
# the noise and fine texture that a steep slope would blow up at full size.
GLOBAL_RIDGE = 2e-5
LOCAL_RIDGE = 2e-3
# How far around itself a node is fitted, in nodes. It follows the light and the haze across a
# frame, but not the blotches that a small generator paints into it.
NODE_REACH = 6


def fit_grid(source: Planes, target: Planes) -> Grid:
    """A tone curve and a colour map for the whole picture, then an affine change at each node."""
    lift = _best_lift(source.mean(0)[::2, ::2].ravel(), target.mean(0)[::2, ::2].ravel())
    toned = source * (1 + lift) / (1 + lift * source)
    whole, residual = _fit_whole(toned, target)
    grid = identity_grid()
    grid[LIFT] = lift
    terms = colour_terms(grid)
    terms[:] = whole[:, :, None, None]
    terms[:, [0, 1, 2, OFFSET]] += _fit_nodes(toned, residual)
    return grid


def _best_lift(source: Planes, target: Planes) -> np.float32:
    """The curve that correlates best, blended with near rivals so that it moves smoothly."""
    toned = source / (1 + LIFTS[:, None] * source)
    toned -= toned.mean(1, keepdims=True)
    centred = target - target.mean()
    explained = (toned @ centred) ** 2 / ((toned * toned).sum(1) + 1e-12)
    error = np.maximum(centred @ centred - explained, 0) + 1e-5 * len(source)
    votes = (error.min() / error) ** 20
    return np.float32(np.expm1(votes @ np.log1p(LIFTS) / votes.sum()))


def _fit_whole(toned: Planes, target: Planes) -> tuple[Planes, Planes]:
    """Each output's five terms, and what they leave unexplained."""
    flat = toned.reshape(3, -1)
    values = np.concatenate([flat, flat * flat, target.reshape(3, -1)])
    means = values.mean(1)
    values -= means[:, None]
    covariance = values @ values.T / values.shape[1]
    terms, residual = np.empty((3, 5), np.float32), values[6:].copy()
    for channel in range(3):
        used = [0, 1, 2, 3 + channel]
        # Held toward one gain for the channel itself, so that a flat frame keeps its texture.
        own = (covariance[channel, 6 + channel] + 1e-7) / (covariance[channel, channel] + 1e-7)
        wanted = covariance[used, 6 + channel] + GLOBAL_RIDGE * own * (np.arange(4) == channel)
        slopes = np.linalg.solve(covariance[used][:, used] + GLOBAL_RIDGE * np.eye(4), wanted)
        terms[channel, :OFFSET] = slopes
        terms[channel, OFFSET] = means[6 + channel] - slopes @ means[used]
        residual[channel] -= terms[channel, :OFFSET] @ values[used]
    return terms, residual.reshape(target.shape)


def _fit_nodes(toned: Planes, residual: Planes) -> Planes:
    """Output x (red, green, blue, offset) x rows x columns, by least squares around each node."""
    values = np.concatenate([toned, residual])
    down, across = (_node_weights(size) for size in toned.shape[1:])
    means = down @ values @ across.T
    covariance = down @ (toned[:, None] * values) @ across.T - means[:3, None] * means
    by_node = covariance.transpose(2, 3, 0, 1)
    held = by_node[..., :3] + LOCAL_RIDGE * np.eye(3, dtype=np.float32)
    slopes = np.linalg.solve(held, by_node[..., 3:]).transpose(3, 2, 0, 1)
    offsets = means[3:] - (slopes * means[:3]).sum(1)
    return np.concatenate([slopes, offsets[:, None]], 1)


@cache
def _node_weights(pixels: int) -> Planes:
    """Nodes x pixels: a tent around each node, with a sum of 1."""
    places = np.arange(NODES, dtype=np.float32)[:, None]
    weights = np.maximum(NODE_REACH - np.abs(node_positions(pixels, NODES) - places), 0)
    return weights / weights.sum(1, keepdims=True)
