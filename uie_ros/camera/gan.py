"""A GAN at video rate: it runs on a reduced frame, and a grid carries its effect to full size."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.camera.grid import DETAIL, LIMIT, Grid
from uie_ros.camera.grid_fit import fit_grid
from uie_ros.camera.signal import signal_present
from uie_ros.camera.survey import CELLS, Survey
from uie_ros.runtime.backends import Runner
from uie_ros.runtime.bundle import Bundle

LEAST_SMOOTHED_GAIN = 2
ADDED_NOISE = (1 / 255, 8 / 255)  # a deviation: not smoothed below, fully above


def gan_grid(runner: Runner, frame: NDArray[np.uint8], survey: Survey, side: int) -> Grid:
    whole = reduced_frame(frame, survey, side)
    source, result = whole[0], runner({"tile": whole, "whole": whole})[0].clip(0, 1)
    grid = fit_grid(source, source + np.float32(signal_present(survey)) * (result - source))
    # The generator saw no sensor noise, which the reduction averages away, but its gain lifts it.
    gain = signal_present(survey) * result[1].std() / (source[1].std() + 1e-4)
    added_noise = survey.noise * (gain - LEAST_SMOOTHED_GAIN)
    grid[DETAIL] = np.interp(added_noise, ADDED_NOISE, (0, -1))
    grid[LIMIT] = 3 * survey.noise
    return grid


def is_gan(bundle: Bundle) -> bool:
    return "tile" in bundle.shape_ranges


def side_of(bundle: Bundle) -> int:
    """The side of the reduced frame that the generator was trained on."""
    _, usual, _ = bundle.shape_ranges["tile"]
    return usual[-1]


def reduced_frame(frame: NDArray[np.uint8], survey: Survey, side: int) -> NDArray[np.float32]:
    """1 x 3 x side x side. At the shipped models' sides, the survey has done the work."""
    if side <= CELLS:
        planes = survey.thumbnail[:3]
        return np.stack([_shrunk(plane, side) for plane in planes])[None]
    small = _shrunk(frame, side)
    return np.ascontiguousarray(small.transpose(2, 0, 1)[None]) / np.float32(255)


def _shrunk(picture: NDArray[Any], side: int) -> NDArray[Any]:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
