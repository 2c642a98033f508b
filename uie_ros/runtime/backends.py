"""Choosing a backend. Each one turns a bundle into a runner: named arrays in, one array out."""

import ctypes
import importlib.util
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros import parameters
from uie_ros.errors import BackendError
from uie_ros.parameters import BACKEND
from uie_ros.runtime.bundle import PASS, Arrays, Bundle, open_bundle

Runner = Callable[[Arrays], NDArray[Any]]
PREFERENCE = ("tensorrt", "cuda", "cpu")
PATIENCE_S = 5.0  # enough to load an engine that is already built

logger = logging.getLogger(__name__)


class Loaded(NamedTuple):
    name: str
    reason: str
    runners: dict[str, Runner]  # by the kind of their bundles


class Backend:
    """`model` on the wanted backend, and `on_gpu` too unless that is `cpu`.

    Only `auto` ever moves: on to the next backend when one fails, and, without `wait`, from the
    CPU to a backend that was slow to load, as one is that has an engine to build.
    """

    def __init__(
        self,
        wanted: str,
        model: Bundle,
        *,
        on_gpu: Sequence[Bundle] = (),
        threads: int = 1,
        wait: bool = True,
    ) -> None:
        self._bundles, self._threads = [model, *on_gpu], threads
        self._is_auto = BACKEND.check(wanted) == "auto"
        self._moving, self._loaded = threading.Lock(), Loaded("", "", {})
        self.failures = 0
        if wait or not self._is_auto:
            self._use(self._first_of(PREFERENCE if self._is_auto else (wanted,), []))
        else:
            self._load_meanwhile()

    @property
    def name(self) -> str:
        return self._loaded.name

    @property
    def reason(self) -> str:
        return self._loaded.reason

    @property
    def runners(self) -> dict[str, Runner]:
        """With `auto`, a runner that is kept follows the moves."""
        if not self._is_auto:
            return self._loaded.runners
        return {kind: partial(self._run, kind) for kind in self._loaded.runners}

    def _run(self, kind: str, inputs: Arrays) -> NDArray[Any]:
        loaded = self._loaded
        if kind not in loaded.runners:  # the CPU has taken over in the middle of a frame
            bundle = next(one for one in self._bundles if one.kind == kind)
            return _load("cpu", bundle, self._threads)(inputs)
        try:
            return loaded.runners[kind](inputs)
        except Exception as error:  # drivers and their bindings raise every kind
            if loaded.name == PREFERENCE[-1]:
                raise
            cause = f"{loaded.name} failed while running: {_one_line(error)}"
        with self._moving:
            if self._loaded is loaded:  # and no other thread has moved on already
                logger.warning("%s; going on with the next backend", cause)
                self.failures += 1
                self._use(self._first_of(PREFERENCE[PREFERENCE.index(loaded.name) + 1 :], [cause]))
        return self._run(kind, inputs)

    def _load_meanwhile(self) -> None:
        refusals: list[str] = []

        def load_gpu() -> None:
            try:
                loaded = self._first_of(PREFERENCE[:-1], refusals)
                with self._moving:
                    self._use(loaded)
            except BackendError:
                with self._moving:
                    self._loaded = self._loaded._replace(reason="; ".join(refusals))

        loader = threading.Thread(target=load_gpu, daemon=True)
        loader.start()
        loader.join(PATIENCE_S)
        with self._moving:
            if not self.name:
                causes = ["until a GPU backend has loaded"] if loader.is_alive() else refusals
                self._use(self._first_of(PREFERENCE[-1:], causes))

    def _first_of(self, names: Sequence[str], refusals: list[str]) -> Loaded:
        for name in names:
            bundles = self._bundles[:1] if name == "cpu" else self._bundles
            try:
                runners = {one.kind: load_checked(name, one, self._threads) for one in bundles}
            except BackendError as error:
                refusals.append(str(error))
                continue
            plain = "the first choice" if self._is_auto else "as asked"
            return Loaded(name, "; ".join(refusals) or plain, runners)
        advice = "" if self._is_auto else ". Use the backend auto or cpu, or see `uie doctor`"
        raise BackendError("; ".join(refusals) + advice)

    def _use(self, loaded: Loaded) -> None:
        self._loaded = loaded
        logger.info("%s runs on %s (%s)", self._bundles[0].name, loaded.name, loaded.reason)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())


def load_checked(backend: str, bundle: Bundle, threads: int = 1) -> Runner:
    """A runner that has given the CPU's answer to the bundle's probe."""
    try:
        runner = _load(backend, bundle, threads)
        check_probe(runner, bundle)
    except ModuleNotFoundError as error:
        raise BackendError(f"{backend}: the module {error.name} is not installed") from error
    except Exception as error:  # drivers and their bindings raise every kind
        raise BackendError(f"{backend}: {_one_line(error)}") from error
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


def require_driver() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise BackendError("no NVIDIA driver is installed") from None
    if status := driver.cuInit(0):
        raise BackendError(f"the NVIDIA driver finds no usable GPU (CUDA error {status})")


def export_engines(models: Sequence[str | Path] = ()) -> Iterator[Path]:
    """Yield each engine's file: for `models`, or for all that the default pipeline uses."""
    defaults = parameters.MODEL.default, parameters.SONAR_MODEL.default
    bundles = [open_bundle(model) for model in models or defaults]
    if any(bundle.kind == "camera" for bundle in bundles):
        bundles.append(open_bundle(PASS))
    for bundle in bundles:
        try:
            path: Path = load_checked("tensorrt", bundle).path  # type: ignore[attr-defined]
        except BackendError as error:
            raise BackendError(
                f"{error}. Run this where TensorRT works; see `uie doctor`"
            ) from None
        if not path.exists():
            raise BackendError(f"cannot write {path}: set XDG_CACHE_HOME to a writable folder")
        yield path


def export_if_possible(bundle: Path) -> list[Path]:
    """The engines of a bundle that has just been trained, where TensorRT is installed."""
    if not importlib.util.find_spec("tensorrt"):
        return []
    try:
        return list(export_engines([bundle]))
    except BackendError as error:
        logger.warning("the bundle is whole, but has no engine yet: %s", error)
        return []
