"""A GAN at video rate, where a grid carries its effect on a reduced frame; or on every pixel."""

from functools import cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.camera.grid import (
    DETAIL,
    LIFT,
    LIMIT,
    NODES,
    OFFSET,
    Grid,
    Rgb,
    colour_terms,
    identity_grid,
    node_positions,
)
from uie_ros.camera.thumbnail import CELLS, Thumbnail
from uie_ros.kernels import Floats
from uie_ros.runtime.backends import Runner
from uie_ros.runtime.bundle import Bundle
from uie_ros.runtime.tiles import tiles

LEAST_SMOOTHED_GAIN = 2
ADDED_NOISE = (1 / 255, 8 / 255)  # a deviation: not smoothed below, fully above
STRIDE = 16  # of a generator's coarsest level
LARGEST_TILE = 1088
CORE = 384  # of a tile, inside its margins; memory grows with its square
Planes = NDArray[np.float32]  # channels x rows x columns, of 0 to 1

LIFTS = np.array([0, 0.5, 1.2, 2.2, 3.5, 5.5, 8, 12, 18, 27], np.float32)
# How firmly slopes are held where the colours hardly vary, as a variance. A reduced frame hides
# the noise and fine texture that a steep slope would blow up at full size.
GLOBAL_RIDGE = 2e-5
LOCAL_RIDGE = 2e-3
# How far around itself a node is fitted, in nodes. It follows the light and the haze across a
# frame, but not the blotches that a small generator paints into it.
NODE_REACH = 6


def is_gan(bundle: Bundle) -> bool:
    return "tile" in bundle.shape_ranges


def side_of(bundle: Bundle) -> int:
    """The side of the reduced frame that the generator was trained on."""
    _, usual, _ = bundle.shape_ranges["tile"]
    return usual[-1]


def reach_of(bundle: Bundle) -> int:
    """How far from a pixel the generator looks, in whole strides."""
    if bundle.network == "bcgan":
        return 32 + 48 * bundle.network_settings["layers"]
    return {"attention_gan": 80, "lowlight_gan": 32}[bundle.network]


def gan_grid(runner: Runner, frame: Rgb, thumbnail: Thumbnail, side: int) -> Grid:
    whole = reduced_frame(frame, thumbnail, side)
    source, result = whole[0], runner({"tile": whole, "whole": whole})[0].clip(0, 1)
    signal = thumbnail.signal_present()
    grid = fit_grid(source, source + np.float32(signal) * (result - source))
    # The generator saw no sensor noise, which the reduction averages away, but its gain lifts it.
    gain = signal * result[1].std() / (source[1].std() + 1e-4)
    added_noise = thumbnail.noise * (gain - LEAST_SMOOTHED_GAIN)
    grid[DETAIL] = np.interp(added_noise, ADDED_NOISE, (0, -1))
    grid[LIMIT] = 3 * thumbnail.noise
    return grid


def reduced_frame(frame: Rgb, thumbnail: Thumbnail, side: int) -> Floats:
    """1 x 3 x side x side. At the shipped models' sides, the thumbnail has done the work."""
    shrunk = partial(cv2.resize, dsize=(side, side), interpolation=cv2.INTER_AREA)
    if side <= CELLS:
        return np.stack([shrunk(plane) for plane in thumbnail.planes[:3]])[None]
    return np.stack(cv2.split(shrunk(frame)))[None] / np.float32(255)


def run_native(runner: Runner, bundle: Bundle, frame: Rgb, thumbnail: Thumbnail) -> Rgb:
    whole = reduced_frame(frame, thumbnail, side_of(bundle))
    result = np.empty_like(frame)
    margin = reach_of(bundle)
    side = min(CORE + 2 * margin, LARGEST_TILE)
    for tile in tiles(frame.shape, (side, side), margin):
        piece = frame[tile.source]
        below, right = (-size % STRIDE for size in piece.shape[:2])
        padded = cv2.copyMakeBorder(piece, 0, below, 0, right, cv2.BORDER_REPLICATE)
        planes = np.stack(cv2.split(padded))[None] * np.float32(1 / 255)
        generated = runner({"tile": planes, "whole": whole})[0].clip(0, 1)
        levels = cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in generated])
        result[tile.target] = levels[tile.kept]
    if (colour := thumbnail.colourfulness()) < 1:
        cv2.transform(result, colour * np.eye(3) + (1 - colour) / 3, result)
    if (signal := thumbnail.signal_present()) < 1:
        cv2.addWeighted(result, signal, frame, 1 - signal, 0, result)
    return result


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
