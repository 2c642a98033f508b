"""Shannon entropy."""

import cv2
import numpy as np

from uie_ros.metrics.pictures import Picture, checked


def entropy(rgb: Picture) -> float:
    """Of the BT.601 grey levels, in bits: 0 to 8."""
    grey = cv2.cvtColor(checked(rgb, "entropy"), cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).astype(float)
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))
