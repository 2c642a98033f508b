"""Changes to a predicted grid that cost no pass over the frame."""

import numpy as np
from numpy.typing import NDArray

from uie_ros.camera.grid import DETAIL, OFFSET, Grid, colour_terms
from uie_ros.camera.passes.fused import apply_grid
from uie_ros.camera.thumbnail import ROUNDING_NOISE, STRUCTURE, Survey, colourfulness, structure

CLIPPED_SHARE = 0.01  # of the pixels, at each end of a full stretch
STRETCH_LIMITS = (1.6, 4)
NOISE_BUDGET = 8 / 255  # the deviation to which a stretch may raise the sensor noise


def preview(pixels: NDArray[np.uint8], grid: Grid) -> NDArray[np.uint8]:
    """What the grid makes of a survey's pixels. They are no neighbours, so no detail."""
    flat = grid.copy()
    flat[DETAIL] = 0
    return apply_grid(pixels, flat)


def rescaled(grid: Grid, gain: NDArray[np.floating], offset: NDArray[np.floating]) -> Grid:
    """The grid whose result is `gain` times this one's plus `offset`, channel by channel."""
    result = grid.copy()
    terms = colour_terms(result)
    terms *= gain.astype(np.float32)[:, None, None, None]
    terms[:, OFFSET] += offset.astype(np.float32)[:, None, None]
    return result


def kept_grey(grid: Grid, survey: Survey) -> Grid:
    """A grey frame has no cast to remove: give its three channels the same treatment."""
    colour = colourfulness(survey)
    if colour == 1:
        return grid
    result = grid.copy()
    terms = colour_terms(result)
    shared = terms.mean(0, keepdims=True).repeat(3, 0)
    shared[:, :3] = np.eye(3)[:, :, None, None] * shared[0, :3].sum(0)
    terms[:] = shared + colour * (terms - shared)
    return result


def stretched(grid: Grid, survey: Survey, contrast: float) -> Grid:
    """Spread each channel of the result over the full range, as far as the noise allows."""
    results = preview(survey.pixels, grid).reshape(-1, 3).T.copy()
    ends = int(CLIPPED_SHARE * results.shape[1])
    low, high = np.sort(results, kind="stable")[:, [ends, -1 - ends]].T / 255
    span = np.maximum(high - low, 1 / 255)
    amount = contrast * np.minimum(
        (_most_stretch(grid, survey, results) - 1) * span / (1.001 - span), 1
    )
    return rescaled(grid, 1 + amount * (1 / span - 1), -amount * low / span)


def _most_stretch(grid: Grid, survey: Survey, results: NDArray[np.uint8]) -> float:
    """How much more gain the picture bears before noise or banding shows."""
    gain = results[1].std() / (survey.pixels[..., 1].std() + 0.1) + 1e-3
    # Of white noise, the blur keeps 0.27, and 0.14 of each pixel's own.
    detail = float(grid[DETAIL].mean())
    kept = np.sqrt((1 + detail) ** 2 - 0.28 * detail * (1 + detail) + 0.075 * detail**2)
    noise = max(survey.noise * kept, ROUNDING_NOISE) * gain
    # Fine texture looks like noise too, so every picture with structure may have some stretch.
    bearable = np.clip(NOISE_BUDGET / noise, *STRETCH_LIMITS)
    return float(np.interp(structure(survey), STRUCTURE, (1, bearable)))
