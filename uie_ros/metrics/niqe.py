"""The natural image quality evaluator of Mittal, Soundararajan and Bovik. Lower is better."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from uie_ros.errors import InputError
from uie_ros.kernels import Bytes, Reals
from uie_ros.metrics.pictures import checked, fast_kernel

PATCH = 96
FEATURES = 36
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
WINDOW = cv2.getGaussianKernel(7, 7 / 6)
HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # MATLAB's antialiased bicubic


def niqe(rgb: Bytes, model: str | Path) -> float:
    """`model` is LIVE's `modelparameters.mat`. The picture needs two textured 96x96 patches."""
    pristine_mean, pristine_covariance = load_model(Path(str(model)))
    picture = checked(rgb, "NIQE", PATCH)
    whole = picture[: len(picture) // PATCH * PATCH, : picture.shape[1] // PATCH * PATCH]
    grey = cv2.cvtColor(whole, cv2.COLOR_RGB2GRAY).astype(float)
    half = cv2.sepFilter2D(grey, -1, HALVING, HALVING, anchor=(3, 3), borderType=cv2.BORDER_REFLECT)
    features = np.hstack([_features(grey, PATCH), _features(half[::2, ::2], PATCH // 2)])
    complete = features[np.isfinite(features).all(axis=1)]
    if len(complete) < 2:
        raise InputError(f"NIQE needs two {PATCH}x{PATCH} patches that are not flat")
    gap = pristine_mean - np.nanmean(features, axis=0)
    covariance = (pristine_covariance + np.cov(complete, rowvar=False)) / 2
    return float(np.sqrt(gap @ np.linalg.pinv(covariance, hermitian=True) @ gap))


@cache
def load_model(path: Path) -> tuple[Reals, Reals]:
    from scipy.io import loadmat

    try:
        with path.open("rb") as file:
            stored = loadmat(file)
        mean, covariance = stored["mu_prisparam"], stored["cov_prisparam"]
        return mean.reshape(FEATURES), covariance.reshape(FEATURES, FEATURES)
    except Exception as error:  # SciPy has a different one for each way to be no MAT file
        raise InputError(f"{path} is not LIVE's modelparameters.mat: {error}") from None


@cache
def _shapes() -> tuple[Reals, Reals, Reals]:
    """Generalised Gaussians: each shape, its ratio of moments, and its mean over its scale."""
    from scipy.special import gamma

    shapes = np.arange(200, 10_001) / 1000
    first, second, third = (gamma(order / shapes) for order in (1, 2, 3))
    return shapes, second**2 / (first * third), np.sqrt(first / third)


def _features(grey: Reals, patch: int) -> Reals:
    """For each patch, asymmetric Gaussians fitted to its contrasts and to neighbours' products."""
    mean, square = (
        cv2.sepFilter2D(one, -1, WINDOW, WINDOW, borderType=cv2.BORDER_REPLICATE)
        for one in (grey, grey * grey)
    )
    sums = _sums(np.ascontiguousarray(grey), mean, square, patch)
    below, below_squares, above, above_squares, magnitudes = np.moveaxis(sums, 2, 0)
    with np.errstate(invalid="ignore", divide="ignore"):  # a flat patch has no fit
        left, right = np.sqrt(below_squares / below), np.sqrt(above_squares / above)
        skew = left / right
        ratio = magnitudes**2 / (patch**2 * (below_squares + above_squares))
        ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shapes, ratios, scales = _shapes()
    # MATLAB's search for the nearest gives the first where there is no number.
    nearest = np.searchsorted((ratios[1:] + ratios[:-1]) / 2, np.nan_to_num(ratio))
    centre = (right - left) * np.sqrt(ratios[nearest])
    left, right = left * scales[nearest], right * scales[nearest]
    products = np.stack([shapes[nearest], centre, left, right], axis=2)[:, 1:]
    contrasts = [shapes[nearest[:, 0]], (left + right)[:, 0] / 2]
    return np.column_stack([*contrasts, products.reshape(len(sums), -1)])


@fast_kernel
def _sums(grey: Reals, mean: Reals, square: Reals, patch: int) -> Reals:
    across = grey.shape[1] // patch
    sums = np.empty((len(grey) // patch * across, 1 + len(NEIGHBOURS), 5))
    contrast, ones = np.empty((patch, patch + 2)), np.ones(patch)
    for index in range(len(sums)):
        top, left = index // across * patch, index % across * patch
        for y in range(patch):
            row, levels = contrast[y], grey[top + y, left:]
            means, squares = mean[top + y, left:], square[top + y, left:]
            for x in range(patch):
                deviation = np.sqrt(abs(squares[x] - means[x] * means[x]))
                row[x + 1] = (levels[x] - means[x]) / (deviation + 1)
            row[0], row[patch + 1] = row[patch], row[1]  # neighbours wrap around the patch
        sums[index] = 0
        for y in range(patch):
            row = contrast[y, 1:-1]
            _add(sums[index, 0], row, ones)
            for which, (down, right) in enumerate(NEIGHBOURS):
                _add(sums[index, 1 + which], row, contrast[y - down, 1 - right :])
    return sums


@fast_kernel
def _add(sums: Reals, first: Reals, second: Reals) -> None:
    below = below_squares = above = above_squares = magnitudes = 0.0
    for x in range(len(first)):
        value = first[x] * second[x]
        below += 1.0 if value < 0 else 0.0
        above += 1.0 if value > 0 else 0.0
        below_squares += min(value, 0.0) ** 2
        above_squares += max(value, 0.0) ** 2
        magnitudes += abs(value)
    for which, total in enumerate((below, below_squares, above, above_squares, magnitudes)):
        sums[which] += total
