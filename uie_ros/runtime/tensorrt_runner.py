"""The `tensorrt` backend, in calls that TensorRT 10.3 to 11 share."""

import ctypes
import math
import threading
import weakref
from typing import Any

import numpy as np
import tensorrt as trt
from cuda.bindings import runtime as cudart
from numpy.typing import NDArray

from uie_ros.errors import BackendError
from uie_ros.runtime.bundle import OUTPUT, Arrays, Bundle
from uie_ros.runtime.engines import build_plan, cached_engine, engine_path, trt_logger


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


class TensorRtRunner:
    def __init__(self, bundle: Bundle) -> None:
        self.path = engine_path(bundle, gpu_name(), trt.__version__)
        self._runtime = trt.Runtime(trt_logger(trt))
        self._engine = cached_engine(
            self.path, lambda: build_plan(trt, bundle), self._runtime.deserialize_cuda_engine
        )
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise BackendError(f"the GPU has no memory left for {bundle.name}")
        self._output_type = np.dtype(trt.nptype(self._engine.get_tensor_dtype(OUTPUT)))
        self._stream = checked(cudart.cudaStreamCreate())
        weakref.finalize(self, cudart.cudaStreamDestroy, self._stream)
        self._buffers: dict[str, Buffer] = {}
        self._lock = threading.Lock()  # the context and the buffers serve one call at a time

    def __call__(self, inputs: Arrays) -> NDArray[Any]:
        with self._lock:
            for name, values in inputs.items():
                if not self._context.set_input_shape(name, values.shape):
                    raise BackendError(f"the engine does not take {name} of shape {values.shape}")
                self._upload(name, values)
            shape = tuple(self._context.get_tensor_shape(OUTPUT))
            result = self._bound(OUTPUT, shape, self._output_type)
            if not self._context.execute_async_v3(int(self._stream)):
                raise BackendError("the engine did not start: TensorRT's log above says why")
            return self._download(result)

    def round_trip(self, frame: NDArray[Any]) -> NDArray[Any]:
        """To the GPU and back with no work between: the benchmark's floor."""
        with self._lock:
            return self._download(self._upload(OUTPUT, frame))

    def _upload(self, name: str, values: NDArray[Any]) -> NDArray[Any]:
        staging = self._bound(name, values.shape, values.dtype)
        np.copyto(staging, values)
        pair, kind = self._buffers[name], cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        checked(cudart.cudaMemcpyAsync(pair.device, pair.host, staging.nbytes, kind, self._stream))
        return staging

    def _download(self, staging: NDArray[Any]) -> NDArray[Any]:
        pair, kind = self._buffers[OUTPUT], cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost
        checked(cudart.cudaMemcpyAsync(pair.host, pair.device, staging.nbytes, kind, self._stream))
        checked(cudart.cudaStreamSynchronize(self._stream))
        return staging.copy()

    def _bound(self, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        """A tensor's staging array. Buffers only grow, so a steady stream allocates nothing."""
        size = math.prod(shape) * dtype.itemsize
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers[name] = Buffer(size)
            if not self._context.set_tensor_address(name, self._buffers[name].device):
                raise BackendError(f"the engine has no tensor {name}")
        return self._buffers[name].view(shape, dtype)
