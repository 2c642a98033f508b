"""What the measures of pictures take."""

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.kernels import kernel

Picture = NDArray[np.uint8]

fast_kernel = kernel(nogil=True, fastmath=True, error_model="numpy")


def checked(rgb: Picture, measure: str, least_side: int = 1) -> Picture:
    """C-contiguous and read-only, so that each kernel is compiled once."""
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        raise InputError(f"{measure} takes an H x W x 3 uint8 RGB array")
    if min(rgb.shape[:2]) < least_side:
        raise InputError(f"{measure} needs a picture of {least_side}x{least_side} pixels or more")
    view = np.ascontiguousarray(rgb).view()
    view.flags.writeable = False
    return view


def checked_pair(
    picture: Picture, reference: Picture, measure: str, least_side: int = 1
) -> tuple[Picture, Picture]:
    first, second = (checked(one, measure, least_side) for one in (picture, reference))
    if first.shape != second.shape:
        raise InputError(f"{measure} needs one size, not {first.shape} and {second.shape}")
    return first, second
