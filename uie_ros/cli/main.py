"""The `uie` command: every failure that a user can cause ends as one line."""

import atexit
import gc
import logging
import sys
import threading
import warnings

from uie_ros.interrupts import ending_promptly


class _Stderr(logging.Handler):
    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if self.last == (text := record.getMessage()):  # as from each method that is compared
            return
        self.last = text
        # Looked up each time: a progress bar replaces it, to keep messages above the bar.
        print(text, file=sys.stderr)


def main() -> None:
    # A last collection of Numba's objects only delays the exit, but these report leaks without.
    atexit.register(lambda: None if sys.modules.keys() & {"torch", "OpenImageIO"} else gc.freeze())
    # A file's name may be in any encoding, and so may the terminal.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.filterwarnings("ignore", module="PIL")  # of damaged tags, which are left out
    logging.getLogger("uie_ros").addHandler(_Stderr())
    logging.getLogger("uie_ros").setLevel(logging.INFO)
    # Commands print the backend beside their result, so that a failure stays one line.
    logging.getLogger("uie_ros.runtime.backends").setLevel(logging.WARNING)
    # TensorBoard's thread would print the full disk that its next caller is told of anyway.
    threading.excepthook = lambda failed: (
        isinstance(failed.exc_value, OSError) or threading.__excepthook__(failed)
    )
    with ending_promptly():
        _run()


def _run() -> None:
    import typer

    from uie_ros.cli.commands import app

    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="uie", standalone_mode=False))
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "uie"
        cause = error.format_message()
        cause += "" if cause.endswith((".", "?", ")")) else "."
        print(f"error: {cause} See `{command} --help`.", file=sys.stderr)
        sys.exit(2)
