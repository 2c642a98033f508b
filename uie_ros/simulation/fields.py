"""Smooth random fields, the raw material of synthetic seabeds."""

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]


def random_field(
    rng: np.random.Generator, shape: tuple[int, ...], size: float, aspect: float = 1.0
) -> Field:
    """Mean 0 and deviation near 1, with features `size` pixels long and `aspect` times as wide."""
    nodes = (int(shape[0] / size) + 2, int(shape[1] / (size * aspect)) + 2)
    coarse = rng.standard_normal(nodes, np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
