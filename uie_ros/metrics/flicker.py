"""Flicker of a video."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray


def flicker(frames: Iterable[NDArray[np.uint8]]) -> float:
    """The mean absolute second difference of the frames' channel means, in grey levels."""
    means = np.array([cv2.mean(frame)[:3] for frame in frames])
    return float(np.abs(np.diff(means, 2, axis=0)).mean())
