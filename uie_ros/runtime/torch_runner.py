"""The `cuda` backend: a bundle's torch module on the GPU."""

import threading
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file

from uie_ros import networks
from uie_ros.errors import BackendError
from uie_ros.runtime.bundle import WEIGHTS, Arrays, Bundle

_FLAGS_LOCK = threading.Lock()  # cuDNN's flags belong to the whole process


class TorchRunner:
    def __init__(self, bundle: Bundle, device: str = "cuda") -> None:
        self._on_gpu = device != "cpu"
        if self._on_gpu and not torch.cuda.is_available():
            raise BackendError(f"torch {torch.__version__} cannot use a GPU here")
        self._device = device
        self._network = networks.build(bundle.network, bundle.network_settings)
        self._network.load_state_dict(load_file(bundle.folder / WEIGHTS))
        self._network.to(device).eval()

    @torch.inference_mode()
    def __call__(self, inputs: Arrays) -> NDArray[Any]:
        tensors = {name: self._upload(values) for name, values in inputs.items()}
        # TF32 keeps 10 bits, which a dark frame's gain turns into several grey levels.
        with _FLAGS_LOCK, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            return self._download(self._network(**tensors))

    def round_trip(self, values: NDArray[Any]) -> NDArray[Any]:
        """To the GPU and back with no work between: the benchmark's floor."""
        return self._download(self._upload(values))

    def _upload(self, values: NDArray[Any]) -> torch.Tensor:
        staging = self._staging(values.shape, getattr(torch, values.dtype.name))
        np.copyto(staging.numpy(), values)
        return staging.to(self._device, non_blocking=True)

    def _download(self, tensor: torch.Tensor) -> NDArray[Any]:
        # Copied out, so that frames which the caller keeps do not hold pinned memory.
        return self._staging(tensor.shape, tensor.dtype).copy_(tensor).numpy().copy()

    def _staging(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
        """Pinned memory, which torch caches and reuses once its transfer has ended."""
        return torch.empty(shape, dtype=dtype, pin_memory=self._on_gpu)
