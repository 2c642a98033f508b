"""Whether there is an NVIDIA GPU, found out without importing a framework."""

import ctypes

from uie_ros.errors import BackendError


def require_driver() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise BackendError("no NVIDIA driver is installed") from None
    if status := driver.cuInit(0):
        raise BackendError(f"the NVIDIA driver finds no usable GPU (CUDA error {status})")
