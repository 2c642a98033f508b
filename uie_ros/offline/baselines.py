"""The classical enhancer that ours is measured against."""

import cv2
import numpy as np
from numpy.typing import NDArray


def clahe(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """OpenCV's CLAHE on the L of Lab: clip limit 2, 8x8 tiles."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    cv2.insertChannel(cv2.createCLAHE(2, (8, 8)).apply(cv2.extractChannel(lab, 0)), lab, 0)
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
