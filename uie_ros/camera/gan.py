"""A GAN at video rate, where a grid carries its effect on a reduced frame; or on every pixel."""

from functools import partial

import cv2
import numpy as np

from uie_ros.camera.grid import DETAIL, LIMIT, Frame, Grid
from uie_ros.camera.grid_fit import fit_grid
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


def gan_grid(runner: Runner, frame: Frame, thumbnail: Thumbnail, side: int) -> Grid:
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


def reduced_frame(frame: Frame, thumbnail: Thumbnail, side: int) -> Floats:
    """1 x 3 x side x side. At the shipped models' sides, the thumbnail has done the work."""
    shrunk = partial(cv2.resize, dsize=(side, side), interpolation=cv2.INTER_AREA)
    if side <= CELLS:
        return np.stack([shrunk(plane) for plane in thumbnail.planes[:3]])[None]
    return np.stack(cv2.split(shrunk(frame)))[None] / np.float32(255)


def run_native(runner: Runner, bundle: Bundle, frame: Frame, thumbnail: Thumbnail) -> Frame:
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
