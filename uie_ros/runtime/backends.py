"""Choosing a backend. Each one turns a bundle into a runner: named arrays in, one array out."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import BackendError
from uie_ros.parameters import BACKEND
from uie_ros.runtime.bundle import Arrays, Bundle
from uie_ros.runtime.gpu import require_driver

Runner = Callable[[Arrays], NDArray[Any]]
PREFERENCE = ("tensorrt", "cuda", "cpu")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backend:
    name: str
    reason: str
    runners: dict[str, Runner]  # by the kind of their bundles


def open_backend(
    wanted: str, model: Bundle, *, on_gpu: Sequence[Bundle] = (), threads: int = 1
) -> Backend:
    """Load `model` on the wanted backend, and `on_gpu` too unless that is `cpu`."""
    refusals = []
    for name in PREFERENCE if BACKEND.check(wanted) == "auto" else (wanted,):
        bundles = [model] if name == "cpu" else [model, *on_gpu]
        try:
            runners = {bundle.kind: load_checked(name, bundle, threads) for bundle in bundles}
        except BackendError as error:
            refusals.append(str(error))
            continue
        reason = "; ".join(refusals) or ("the first choice" if wanted == "auto" else "as asked")
        logger.info("%s runs on %s (%s)", model.name, name, reason)
        return Backend(name, reason, runners)
    advice = "" if wanted == "auto" else ". Use the backend auto or cpu, or see `uie doctor`"
    raise BackendError("; ".join(refusals) + advice)


def load_checked(backend: str, bundle: Bundle, threads: int = 1) -> Runner:
    """A runner that has given the CPU's answer to the bundle's probe."""
    try:
        runner = _load(backend, bundle, threads)
        check_probe(runner, bundle)
    except ModuleNotFoundError as error:
        raise BackendError(f"{backend}: the module {error.name} is not installed") from error
    except Exception as error:  # drivers and their bindings raise every kind
        raise BackendError(f"{backend}: {' '.join(str(error).split())}") from error
    return runner


def _load(backend: str, bundle: Bundle, threads: int) -> Runner:
    # Each import waits until here: ONNX Runtime can abort on an Orin, and torch takes seconds.
    if backend == "tensorrt":
        from uie_ros.runtime.tensorrt_runner import TensorRtRunner

        return TensorRtRunner(bundle)
    if backend == "cuda":
        require_driver()
        from uie_ros.runtime.torch_runner import TorchRunner

        return TorchRunner(bundle)
    from uie_ros.runtime.cpu import CpuRunner

    return CpuRunner(bundle, threads)


def check_probe(runner: Runner, bundle: Bundle) -> None:
    inputs, expected = bundle.probe()
    result = runner(inputs)
    if result.shape != expected.shape:
        raise BackendError(f"{bundle.name} gave shape {result.shape}, not {expected.shape}")
    error = np.abs(result.astype(np.float64) - expected)
    allowed = 1 if expected.dtype == np.uint8 else 1e-3 * (1 + np.abs(expected))
    if not (error <= allowed).all():
        raise BackendError(f"{bundle.name} differs from the CPU's result by {error.max():.3g}")
