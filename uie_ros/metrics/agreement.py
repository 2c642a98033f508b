"""How well two label masks agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError

NOT_SCORED = 255


def accuracy(found: NDArray[Any], truth: NDArray[Any]) -> float:
    """The share of pixels with the right label. Those whose truth is 255 are left out."""
    return float(np.trace(_confusion(found, truth)))


def kappa(found: NDArray[Any], truth: NDArray[Any]) -> float:
    """Cohen's: 0 is chance and 1 is full agreement. Pixels whose truth is 255 are left out."""
    shares = _confusion(found, truth)
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((np.trace(shares) - chance) / (1 - chance)) if chance < 1 else 1.0


def _confusion(found: NDArray[Any], truth: NDArray[Any]) -> NDArray[np.float64]:
    if found.shape != truth.shape:
        raise InputError(f"masks must have one size, not {found.shape} and {truth.shape}")
    scored = truth != NOT_SCORED
    if not scored.any():
        raise InputError("the true mask has no pixel to score")
    ours, theirs = found[scored].astype(np.intp), truth[scored].astype(np.intp)
    labels = max(ours.max(), theirs.max()) + 1
    if labels > NOT_SCORED + 1 or min(ours.min(), theirs.min()) < 0:
        raise InputError("labels must be whole numbers from 0 to 255")
    return np.bincount(theirs * labels + ours, minlength=labels**2).reshape(labels, -1) / len(ours)
