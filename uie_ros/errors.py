"""The errors that users see. Each message names the cause and, where there is one, the fix."""

import re
import traceback
from typing import Any

TRAINING = ("torch", "accelerate", "onnx", "safetensors", "tensorboard")
REMEDIES = {
    **dict.fromkeys(TRAINING, "training and the cuda backend need the extra [train]"),
    **dict.fromkeys(("dask", "distributed"), "pip install 'dask[distributed]'"),
    **dict.fromkeys(
        ("rosbags", "mcap", "zstandard", "lz4"), "bags need pip install rosbags mcap zstandard lz4"
    ),
    **dict.fromkeys(("rclpy", "diagnostic_msgs"), "source ROS 2, or install the extra [ros]"),
    "launch_ros": "ros2 launch needs it: source ROS 2",
    "skfuzzy": "pip install scikit-fuzzy",
    "skimage": "pip install scikit-image",
    "PIL": "pip install pillow",
    "yaml": "pip install pyyaml",
    "coverage": "pip install 'coverage>=7'",
    "cv2": "on a vehicle, use apt's python3-opencv with 'numpy<2'; elsewhere, pip install "
    "--force-reinstall opencv-python-headless",
}


class UieError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(UieError, ValueError):
    """A frame, file or option that cannot be used."""


class BundleError(UieError):
    """A model bundle that is missing, damaged or of the wrong kind."""


class BackendError(UieError):
    """A backend that cannot run on this machine, or gives wrong results on it."""


def explained(error: BaseException) -> str | None:
    """The cause in a line, if it lies with the input or the machine. None for a bug of ours."""
    if isinstance(error, UieError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        library = (error.name or "").partition(".")[0]
        return f"{library} is missing: {REMEDIES.get(library, f'pip install {library}')}"
    if library := _broken_library(error):
        text = " ".join(str(error).split())
        culprit = next((word for word in re.findall(r"\w+", text) if word in REMEDIES), library)
        remedy = REMEDIES.get(culprit, f"pip install --force-reinstall {culprit}")
        return f"{library} is installed but does not load ({text}): {remedy}"
    return str(error) if isinstance(error, OSError) else None


def _broken_library(error: BaseException) -> str:
    if getattr(error, "strerror", None):  # such as a full disk, which is not the library's fault
        return ""
    module: Any = getattr(error, "obj", None)
    if getattr(module, "__file__", "") is None:  # emptied with another package of its folder
        return module.__name__
    lines = (frame.line or "" for frame in traceback.extract_tb(error.__traceback__))
    imports = (re.match(r"(?:from|import) (?!uie_ros)(\w+)", line) for line in lines)
    return next((found[1] for found in imports if found), "")
