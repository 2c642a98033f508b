"""Ctrl-C while a node starts."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

GRACE_S = 2.0


@contextmanager
def interrupt_deferred() -> Iterator[None]:
    """Compiled modules and Numba turn a KeyboardInterrupt into other errors, or swallow it.

    So it is raised at the end. A block that is slow to end, such as a first compile, is cut short.
    """
    deadline = Timer(GRACE_S, os._exit, [0])

    def note(*_: object) -> None:
        if not deadline.ident:
            deadline.start()

    usual = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        deadline.cancel()
    if deadline.ident:
        raise KeyboardInterrupt
