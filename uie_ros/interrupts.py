"""Ctrl-C ends a command or a node promptly, whatever it is doing, and leaves nothing half done."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from uie_ros.errors import explained

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_undoings: list[Callable[[], object]] = []
_aborting = threading.Lock()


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
def ending_promptly(grace_s: float = 0.8, code: int = 130) -> Iterator[None]:
    """Compiled code and other threads do not heed a KeyboardInterrupt, or turn it into another
    error. So a thread of its own hears the signal too, and ends the process after `grace_s`.
    A failure that is no bug of ours ends it with one line.
    """
    heard = threading.Event()
    listening, ringing = os.pipe()
    os.set_blocking(ringing, False)
    signal.set_wakeup_fd(ringing)

    def interrupt(*_: object) -> None:
        if not heard.is_set():  # a second one would cut the clearing up short
            heard.set()
            sys.excepthook = lambda *_: None  # an extension or a finaliser would print it
            sys.unraisablehook = lambda _: None
            raise KeyboardInterrupt

    def watch() -> None:
        while os.read(listening, 1)[0] not in ENDINGS:
            pass
        time.sleep(grace_s)
        _abort(code)

    for ending in ENDINGS:
        if signal.getsignal(ending) != signal.SIG_IGN:  # as nohup leaves one
            signal.signal(ending, interrupt)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except Exception as error:
        if (cause := explained(error)) is None:
            raise
        sys.exit(f"error: {cause}")
    finally:
        if heard.is_set():
            _abort(code)


def _abort(code: int) -> None:
    _aborting.acquire()
    for undo in (*reversed(_undoings), sys.stdout.flush):
        with suppress(Exception):
            undo()
    os._exit(code)
