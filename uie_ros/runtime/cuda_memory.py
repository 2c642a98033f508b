"""The few CUDA runtime calls that feeding an engine takes."""

import ctypes
import weakref
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart
from numpy.typing import NDArray

from uie_ros.errors import BackendError


def checked(result: tuple[Any, ...]) -> Any:
    """The value of a CUDA call, which returns its status first."""
    status, *values = result
    if status != cudart.cudaError_t.cudaSuccess:
        raise BackendError(f"CUDA failed with {status.name}")
    return values[0] if values else None


def gpu_name() -> str:
    properties = checked(cudart.cudaGetDeviceProperties(checked(cudart.cudaGetDevice())))
    name = properties.name.split(b"\0")[0].decode()
    return f"{name} sm{properties.major}{properties.minor} x{properties.multiProcessorCount}"


class Stream:
    def __init__(self) -> None:
        self._stream = checked(cudart.cudaStreamCreate())
        weakref.finalize(self, cudart.cudaStreamDestroy, self._stream)
        self.handle = int(self._stream)

    def upload(self, buffer: "Buffer", size: int) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        checked(cudart.cudaMemcpyAsync(buffer.device, buffer.host, size, kind, self._stream))

    def download(self, buffer: "Buffer", size: int) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost
        checked(cudart.cudaMemcpyAsync(buffer.host, buffer.device, size, kind, self._stream))

    def wait(self) -> None:
        checked(cudart.cudaStreamSynchronize(self._stream))


class Buffer:
    """Device memory, and pinned host memory of the same size."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.host = int(checked(cudart.cudaMallocHost(size)))
        weakref.finalize(self, cudart.cudaFreeHost, self.host)
        self.device = int(checked(cudart.cudaMalloc(size)))
        weakref.finalize(self, cudart.cudaFree, self.device)

    def view(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """The host memory as an array, valid while this buffer lives."""
        memory = (ctypes.c_byte * self.size).from_address(self.host)
        return np.ndarray(shape, dtype, memoryview(memory))
