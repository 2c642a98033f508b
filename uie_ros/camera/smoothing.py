"""Steadiness over time. Only coefficients are blended, never pixels, so nothing ghosts."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.camera.adjustments import preview, rescaled
from uie_ros.camera.grid import Grid
from uie_ros.camera.thumbnail import Survey

TIME_CONSTANT_S = 0.15
LONGEST_GAP_S = 1.0
# A step in the light, as a ratio's logarithm. From the first, the past counts less; at the second,
# as when a lamp comes on, not at all: the old gain would burn the frame.
JUMP = (0.15, 0.45)


@dataclass(frozen=True)
class _State:
    stamp: float
    shape: tuple[int, ...]
    light: NDArray[np.floating]
    grid: Grid
    colour: NDArray[np.floating]


class Smoother:
    """Follows the grid, and the result's mean colour, with a lag that is set in seconds."""

    def __init__(self) -> None:
        self._last: _State | None = None

    def __call__(self, grid: Grid, survey: Survey, stamp: float, shape: tuple[int, ...]) -> Grid:
        light = np.log(survey.thumbnail[:3].mean((1, 2)) + 0.02)
        means = (255 * survey.thumbnail[:3] + 0.5).astype(np.uint8)
        thumbnail = cv2.merge(tuple(means))
        colour = _mean_colour(thumbnail, grid)
        last = self._last
        if not last or not self.follows(stamp, shape):
            self._last = _State(stamp, shape, light, grid, colour)
            return grid
        continuity = np.interp(np.abs(light - last.light).max(), JUMP, (1, 0))
        memory = continuity * math.exp((last.stamp - stamp) / TIME_CONSTANT_S)
        grid = grid + np.float32(memory) * (last.grid - grid)
        colour = colour + memory * (last.colour - colour)
        self._last = _State(stamp, shape, light, grid, colour)
        # A steady grid alone would pass on the input's own flicker, times its gain.
        return rescaled(grid, colour / _mean_colour(thumbnail, grid), np.zeros(3))

    def follows(self, stamp: float, shape: tuple[int, ...]) -> bool:
        """Whether a frame continues the last. A stamp that stood still would freeze the look."""
        last = self._last
        return last is not None and last.shape == shape and 0 < stamp - last.stamp <= LONGEST_GAP_S


def _mean_colour(thumbnail: NDArray[np.uint8], grid: Grid) -> NDArray[np.floating]:
    return np.array(cv2.mean(preview(thumbnail, grid))[:3]) + 1
