"""Intersection over union."""

import numpy as np
from numpy.typing import NDArray


def iou(found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float:
    """Of two masks. Two empty masks score 0."""
    return int((found & truth).sum()) / max(int((found | truth).sum()), 1)
