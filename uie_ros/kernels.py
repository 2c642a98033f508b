"""Numba kernels whose cache is a help, never a need: a vehicle's disk may be read-only or full."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba would first import all of its compiler, a third of a command's start-up.
            # Compiled code needs only the runtime.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # a power cut leaves files that fail to unpickle in any way
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`njit(cache=True, **options)`, which would raise where the cache cannot be used."""

    def compiled(function: Function) -> Function:
        dispatcher: Any = njit(**options)(function)
        with suppress(RuntimeError):  # no folder can be written
            dispatcher._cache = _ForgivingCache(function)
        return dispatcher

    return compiled


def read_only(frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A view. Numba would compile a kernel once for writable arrays and again for a message's."""
    view = frame.view()
    view.flags.writeable = False
    return view
