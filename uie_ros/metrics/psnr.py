"""Peak signal-to-noise ratio."""

import cv2
import numpy as np
from numpy.typing import NDArray


def psnr(picture: NDArray[np.uint8], reference: NDArray[np.uint8]) -> float:
    """In dB, over all three channels. Equal pictures give OpenCV's ceiling of 361."""
    return cv2.PSNR(picture, reference)
