"""Changes to a predicted grid that cost no pass over the frame: contrast, steadiness, and grey."""

import math

import cv2
import numpy as np

from uie_ros.camera.grid import DETAIL, OFFSET, Grid, colour_terms
from uie_ros.camera.passes.fused import apply_grid
from uie_ros.camera.thumbnail import ROUNDING_NOISE, STRUCTURE, Thumbnail
from uie_ros.kernels import Bytes, Floats, Reals

CLIPPED_SHARE = 0.01  # of the pixels, at each end of a full stretch
STRETCH_LIMITS = (1.6, 4)
NOISE_BUDGET = 8 / 255  # the deviation to which a stretch may raise the sensor noise
TIME_CONSTANT_S = 0.15
LONGEST_GAP_S = 1.0
# A step in the light, as a ratio's logarithm. From the first, the past counts less; at the second,
# as when a lamp comes on, not at all: the old gain would burn the frame.
JUMP = (0.15, 0.45)


def stretched(grid: Grid, thumbnail: Thumbnail, contrast: float) -> Grid:
    """Spread each channel of the result over the full range, as far as the noise allows."""
    results = _preview(thumbnail.pixels, grid).reshape(-1, 3).T.copy()
    ends = int(CLIPPED_SHARE * results.shape[1])
    low, high = np.sort(results, kind="stable")[:, [ends, -1 - ends]].T / 255
    span = np.maximum(high - low, 1 / 255)
    most = _most_stretch(grid, thumbnail, results)
    amount = contrast * np.minimum((most - 1) * span / (1.001 - span), 1)
    return _rescaled(grid, 1 + amount * (1 / span - 1), -amount * low / span)


def _most_stretch(grid: Grid, thumbnail: Thumbnail, results: Bytes) -> float:
    """How much more gain the picture bears before noise or banding shows."""
    gain = results[1].std() / (thumbnail.pixels[..., 1].std() + 0.1) + 1e-3
    # Of white noise, the blur keeps 0.27, and 0.14 of each pixel's own.
    detail = float(grid[DETAIL].mean())
    kept = np.sqrt((1 + detail) ** 2 - 0.28 * detail * (1 + detail) + 0.075 * detail**2)
    noise = max(thumbnail.noise * kept, ROUNDING_NOISE) * gain
    # Fine texture looks like noise too, so every picture with structure may have some stretch.
    bearable = np.clip(NOISE_BUDGET / noise, *STRETCH_LIMITS)
    return float(np.interp(thumbnail.structure(), STRUCTURE, (1, bearable)))


class Smoother:
    """Follows the grid, and the result's mean colour, with a lag that is set in seconds.

    Only coefficients are blended, never pixels, so nothing ghosts.
    """

    def __init__(self) -> None:
        self._stamp = 0.0
        self._shape: tuple[int, ...] = ()
        self._last: tuple[Floats, Grid, Reals]  # the light, the grid and the result's colour

    def __call__(
        self, grid: Grid, thumbnail: Thumbnail, stamp: float, shape: tuple[int, ...]
    ) -> Grid:
        light = np.log(thumbnail.planes[:3].mean((1, 2)) + 0.02)
        means = cv2.merge(tuple((255 * thumbnail.planes[:3] + 0.5).astype(np.uint8)))
        colour = _mean_colour(means, grid)
        if follows := self.follows(stamp, shape):
            last_light, last_grid, last_colour = self._last
            continuity = np.interp(np.abs(light - last_light).max(), JUMP, (1, 0))
            memory = continuity * math.exp((self._stamp - stamp) / TIME_CONSTANT_S)
            grid = grid + np.float32(memory) * (last_grid - grid)
            colour = colour + memory * (last_colour - colour)
        self._stamp, self._shape, self._last = stamp, shape, (light, grid, colour)
        # A steady grid alone would pass on the input's own flicker, times its gain.
        return _rescaled(grid, colour / _mean_colour(means, grid), np.zeros(3)) if follows else grid

    def follows(self, stamp: float, shape: tuple[int, ...]) -> bool:
        """Whether a frame continues the last. A stamp that stood still would freeze the look."""
        return self._shape == shape and 0 < stamp - self._stamp <= LONGEST_GAP_S


def _mean_colour(pixels: Bytes, grid: Grid) -> Reals:
    return np.array(cv2.mean(_preview(pixels, grid))[:3]) + 1


def kept_grey(grid: Grid, thumbnail: Thumbnail) -> Grid:
    """A grey frame has no cast to remove: give its three channels the same treatment."""
    colour = thumbnail.colourfulness()
    if colour == 1:
        return grid
    result = grid.copy()
    terms = colour_terms(result)
    shared = terms.mean(0, keepdims=True).repeat(3, 0)
    shared[:, :3] = np.eye(3)[:, :, None, None] * shared[0, :3].sum(0)
    terms[:] = shared + colour * (terms - shared)
    return result


def _preview(pixels: Bytes, grid: Grid) -> Bytes:
    """What the grid makes of a thumbnail's pixels. They are no neighbours, so no detail."""
    flat = grid.copy()
    flat[DETAIL] = 0
    return apply_grid(pixels, flat)


def _rescaled(grid: Grid, gain: Reals, offset: Reals) -> Grid:
    """The grid whose result is `gain` times this one's plus `offset`, channel by channel."""
    result = grid.copy()
    terms = colour_terms(result)
    terms *= gain.astype(np.float32)[:, None, None, None]
    terms[:, OFFSET] += offset.astype(np.float32)[:, None, None]
    return result
