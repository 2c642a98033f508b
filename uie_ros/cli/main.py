"""The `uie` command: every failure that a user can cause ends as one line."""

import atexit
import gc
import logging
import signal
import sys
import warnings

import typer

from uie_ros.cli.commands import app
from uie_ros.errors import UieError

TRAINING = ("torch", "accelerate", "onnx", "safetensors", "tensorboard")
EXTRAS = {
    **dict.fromkeys(TRAINING, "install the extra [train]"),
    **dict.fromkeys(("dask", "distributed"), "pip install 'dask[distributed]'"),
    "skfuzzy": "pip install scikit-fuzzy",
    "skimage": "pip install scikit-image",
    "PIL": "pip install pillow",
    "yaml": "pip install pyyaml",
    "cv2": "install apt's python3-opencv on a vehicle, or else pip's opencv-python-headless",
    **dict.fromkeys(("rclpy", "diagnostic_msgs"), "source ROS 2, or install the extra [ros]"),
}
UsageError = typer.BadParameter.__mro__[1]  # Typer does not export it


class _Stderr(logging.Handler):
    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if self.last == (text := record.getMessage()):  # as from each method that is compared
            return
        self.last = text
        # Looked up each time: a progress bar replaces it, to keep messages above the bar.
        print(text, file=sys.stderr)


def main() -> None:
    atexit.register(gc.freeze)  # a last collection of Numba's objects only delays the exit
    # A file's name may be in any encoding, and so may the terminal.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.filterwarnings("ignore", module="PIL")  # of damaged tags, which are left out
    logging.getLogger("uie_ros").addHandler(_Stderr())
    logging.getLogger("uie_ros").setLevel(logging.INFO)
    # Commands print the backend beside their result, so that a failure stays one line.
    logging.getLogger("uie_ros.runtime.backends").setLevel(logging.WARNING)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # nohup ignores one
            signal.signal(ending, signal.default_int_handler)  # so that drafts and nodes go too
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="uie", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except (UieError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        sys.exit(f"error: {package} is missing: {EXTRAS.get(package, f'pip install {package}')}")
    except UsageError as error:  # type: ignore[misc]
        command = error.ctx.command_path if error.ctx else "uie"
        cause = error.format_message()
        cause += "" if cause.endswith((".", "?", ")")) else "."
        print(f"error: {cause} See `{command} --help`.", file=sys.stderr)
        sys.exit(2)
