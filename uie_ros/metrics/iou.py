"""Intersection over union."""

import numpy as np
from numpy.typing import NDArray


def iou(found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float:
    """Of two masks. Two empty masks score 0."""
    return float(np.count_nonzero(found & truth) / max(np.count_nonzero(found | truth), 1))
