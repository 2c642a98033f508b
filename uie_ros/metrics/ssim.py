"""Structural similarity."""

import numpy as np
from numpy.typing import NDArray
from skimage.metrics import structural_similarity


def ssim(picture: NDArray[np.uint8], reference: NDArray[np.uint8]) -> float:
    """The mean over the three channels, with scikit-image's defaults."""
    return float(structural_similarity(picture, reference, channel_axis=2))
