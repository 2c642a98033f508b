"""Numba kernels whose cache is a help, never a need: a vehicle's disk may be read-only or full.

Numba has no public call for that. This is the one place that uses its private parts, and
`test/test_kernels.py` fails when they change.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Reals = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`njit(cache=True, **options)`, which would raise where the cache cannot be used."""

    def compiled(function: Function) -> Function:
        try:
            dispatcher: Any = njit(cache=True, **options)(function)
        except RuntimeError:  # no folder can be written
            dispatcher = njit(**options)(function)
        else:
            with suppress(ImportError, AttributeError):  # a later Numba keeps its plain cache
                _make_forgiving(dispatcher._cache)
        return dispatcher

    return compiled


def _make_forgiving(cache: Any) -> None:
    from numba.core.runtime import rtsys

    # All are looked up first, so that a Numba which lacks one is left untouched.
    start_runtime, flush = rtsys.initialize, cache.flush
    load, save = cache._load_overload, cache.save_overload

    def load_overload(signature: Any, context: Any) -> Any:
        try:
            # Numba would first import all of its compiler, a third of a command's start-up.
            # Compiled code needs only the runtime.
            start_runtime(context)
            return load(signature, context)
        except Exception:  # a power cut leaves files that fail to unpickle in any way
            with suppress(OSError):
                flush()
            return None

    def save_overload(*arguments: Any) -> None:
        with suppress(Exception):
            save(*arguments)

    cache.load_overload, cache.save_overload = load_overload, save_overload


def read_only(frame: Bytes) -> Bytes:
    """A view. Numba would compile a kernel once for writable arrays and again for a message's."""
    view = frame.view()
    view.flags.writeable = False
    return view
