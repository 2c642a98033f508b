"""How well two label masks agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError

NOT_SCORED = 255


def iou(found: NDArray[Any], truth: NDArray[Any]) -> float:
    """Intersection over union of two masks of one class each. Two empty masks score 0."""
    ours, theirs = _checked(found, truth)
    if any((mask[mask > 0] != mask.max()).any() for mask in (ours, theirs)):
        raise InputError("iou takes masks of one class: compare, say, labels == 1")
    either = int(np.count_nonzero(np.logical_or(ours, theirs)))
    return int(np.count_nonzero(np.logical_and(ours, theirs))) / max(either, 1)


def accuracy(found: NDArray[Any], truth: NDArray[Any]) -> float:
    """The share of pixels with the right label. Those whose truth is 255 are left out."""
    return float(np.trace(_confusion(found, truth)))


def kappa(found: NDArray[Any], truth: NDArray[Any]) -> float:
    """Cohen's: 0 is chance and 1 is full agreement. Pixels whose truth is 255 are left out."""
    shares = _confusion(found, truth)
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((np.trace(shares) - chance) / (1 - chance)) if chance < 1 else 1.0


def _confusion(found: NDArray[Any], truth: NDArray[Any]) -> NDArray[np.float64]:
    ours, theirs = _checked(found, truth)
    if not (scored := theirs != NOT_SCORED).any():
        raise InputError("the true mask has no pixel to score")
    ours, theirs = ours[scored].astype(np.intp), theirs[scored].astype(np.intp)
    labels = max(ours.max(), theirs.max()) + 1
    return np.bincount(theirs * labels + ours, minlength=labels**2).reshape(labels, -1) / len(ours)


def _checked(found: NDArray[Any], truth: NDArray[Any]) -> list[NDArray[np.uint8]]:
    for mask in (found, truth):
        if not isinstance(mask, np.ndarray) or mask.dtype.kind not in "buif" or not mask.size:
            raise InputError("a mask must be a NumPy array of labels, and not empty")
        if mask.dtype not in (bool, np.uint8) and not np.isin(mask, range(256)).all():
            raise InputError("labels must be whole numbers from 0 to 255")
    if found.shape != truth.shape:
        raise InputError(f"masks must have one size, not {found.shape} and {truth.shape}")
    return [mask.astype(np.uint8, copy=False) for mask in (found, truth)]
