"""`uie doctor`: what this machine has and lacks."""

import importlib
import importlib.util
import os
import platform
from collections.abc import Callable, Iterator
from functools import partial

from uie_ros import parameters
from uie_ros.errors import UieError
from uie_ros.live import traps
from uie_ros.live.traps import Finding

# Module, whether inference needs it, and how to get it.
LIBRARIES = (
    ("numpy", True, "pip install numpy"),
    ("cv2", True, "pip install opencv-python-headless, or apt install python3-opencv"),
    ("numba", True, "pip install numba"),
    ("av", False, "video files need it: pip install av"),
    ("pyproj", False, "contacts from a NavSatFix or an XTF need it: pip install pyproj"),
    ("rclpy", False, "the nodes need it: source ROS 2, or install the extra [ros]"),
    ("launch_ros", False, "ros2 launch needs it: source ROS 2"),
    ("torch", False, "uie train and the cuda backend need it: install the extra [train]"),
)


def examine() -> Iterator[Finding]:
    yield Finding("python", "ok", f"{platform.python_version()} on {platform.machine()}")
    for module, needed, advice in LIBRARIES:
        yield _attempt(module, partial(_version, module, advice), needed)
    yield from traps.numpy_beside_opencv()
    if importlib.util.find_spec("rclpy"):
        yield Finding("ROS domain", "ok", os.environ.get("ROS_DOMAIN_ID", "0"))
        yield from traps.dds_buffers(os.environ)
    yield from traps.stale_engines()  # before a backend builds them again
    for backend in ("tensorrt", "cuda", "cpu"):
        yield _attempt(f"backend {backend}", partial(_backend, backend), needed=False)
    yield _attempt("camera", _camera, needed=True)
    yield _attempt("sonar", _sonar, needed=True)


def _attempt(subject: str, check: Callable[[], str], needed: bool) -> Finding:
    try:
        return Finding(subject, "ok", check())
    except Exception as error:  # a broken install fails in any way, and that is the finding
        return Finding(subject, "FAULT" if needed else "absent", " ".join(str(error).split()))


def _version(module: str, advice: str) -> str:
    if not importlib.util.find_spec(module):
        raise UieError(advice)
    return getattr(importlib.import_module(module), "__version__", "installed")


def _backend(name: str) -> str:
    from uie_ros.runtime.backends import load_checked
    from uie_ros.runtime.bundle import open_bundle

    load_checked(name, open_bundle(parameters.MODEL.default))
    return "gives the expected result"


def _camera() -> str:
    from uie_ros import Enhancer

    enhance = Enhancer()
    enhance.warm_up()
    return f"{enhance.bundle.name} on {enhance.backend.name}, {enhance.threads} threads"


def _sonar() -> str:
    from uie_ros import Segmenter

    segment = Segmenter()
    segment.warm_up()
    return f"{segment.bundle.name} on {segment.backend.name}"
