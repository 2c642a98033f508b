"""Frames as the kernels take them."""

import numpy as np
from numpy.typing import NDArray


def read_only(frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A view. Numba would compile a kernel once for writable arrays and again for a message's."""
    view = frame.view()
    view.flags.writeable = False
    return view
