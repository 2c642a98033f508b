"""The classical measures of a picture: against a reference, and of its information."""

import cv2
import numpy as np

from uie_ros.metrics.checks import Picture, checked, checked_pair

SSIM_WINDOW = 7


def psnr(picture: Picture, reference: Picture) -> float:
    """In dB, over all three channels. Equal pictures give OpenCV's ceiling of 361."""
    return cv2.PSNR(*checked_pair(picture, reference, "PSNR"))


def ssim(picture: Picture, reference: Picture) -> float:
    """Structural similarity, as the mean over the three channels."""
    from skimage.metrics import structural_similarity

    pair = checked_pair(picture, reference, "SSIM", SSIM_WINDOW)
    return float(structural_similarity(*pair, channel_axis=2))


def entropy(rgb: Picture) -> float:
    """Of the BT.601 grey levels, in bits: 0 to 8."""
    grey = cv2.cvtColor(checked(rgb, "entropy"), cv2.COLOR_RGB2GRAY)
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).astype(float)
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))
