"""Ctrl-C ends a command promptly, whatever it is doing, and leaves nothing half done."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Timer

GRACE_S = 0.8  # to unwind in the ordinary way
INTERRUPTED = 130
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_undoings: list[Callable[[], object]] = []
_aborting = threading.Lock()
NODE_GRACE_S = 2.0


@contextmanager
def undone_on_abort(undo: Callable[[], object]) -> Iterator[None]:
    """`undo` is called if the process has to end in the middle of this block."""
    with _aborting:
        _undoings.append(undo)
    try:
        yield
    finally:
        with _aborting:  # a thread that the undoing has made fail gets no further
            _undoings.remove(undo)


@contextmanager
def ending_promptly() -> Iterator[None]:
    """Compiled code and other threads do not heed a KeyboardInterrupt, or turn it into another
    error. So a thread of its own hears the signal too, and ends the process after `GRACE_S`.
    """
    heard = threading.Event()
    listening, ringing = os.pipe()
    os.set_blocking(ringing, False)
    signal.set_wakeup_fd(ringing)

    def interrupt(*_: object) -> None:
        if not heard.is_set():  # a second one would cut the clearing up short
            heard.set()
            raise KeyboardInterrupt

    def watch() -> None:
        while os.read(listening, 1)[0] not in ENDINGS:
            pass
        time.sleep(GRACE_S)
        _abort()

    for ending in ENDINGS:
        if signal.getsignal(ending) != signal.SIG_IGN:  # as nohup leaves one
            signal.signal(ending, interrupt)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        if heard.is_set():
            _abort()


def _abort() -> None:
    _aborting.acquire()
    for undo in (*reversed(_undoings), sys.stdout.flush):
        with suppress(Exception):
            undo()
    os._exit(INTERRUPTED)


@contextmanager
def interrupt_deferred() -> Iterator[None]:
    """Compiled modules and Numba turn a KeyboardInterrupt into other errors, or swallow it.

    So it is raised at the end. A block that is slow to end, such as a first compile, is cut short.
    """
    deadline = Timer(NODE_GRACE_S, os._exit, [0])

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
