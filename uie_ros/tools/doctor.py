"""`uie doctor`: what this machine lacks, and the set-ups that run on deck and fail at sea."""

import importlib
import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import uie_ros
from uie_ros import parameters
from uie_ros.errors import explained
from uie_ros.nodes.dds import CONFIG, PROFILE_VARIABLES
from uie_ros.runtime.bundle import Bundle, open_bundle, shipped_names
from uie_ros.runtime.engines import cache_folder, engine_path, stored_plan
from uie_ros.runtime.memory import FRAME_BYTES

SHARED_MEMORY = Path("/dev/shm")
# Ubuntu's, JetPack's and ROS's folders. pip's are under /usr/local.
FROM_APT = re.compile(r"/usr/lib/python3[.\d]*/dist-packages/|^/opt/ros/")
NODES = 3  # the camera's driver and our two, each with a segment
NEEDED, OPTIONAL = ("numpy", "cv2", "numba"), ("av", "pyproj", "rclpy", "launch_ros", "torch")


class Finding(NamedTuple):
    subject: str
    state: str  # ok, absent (optional), trap (it runs, for now) or FAULT (it cannot)
    detail: str


def numpy_beside_opencv() -> Iterator[Finding]:
    """Told from the files alone, since importing such an OpenCV is what fails."""
    numpy = importlib.metadata.version("numpy")
    for module in ("cv2", "cv_bridge"):
        origin = getattr(importlib.util.find_spec(module), "origin", None) or ""
        if int(numpy.split(".")[0]) >= 2 and FROM_APT.search(origin):
            advice = 'it is built for NumPy 1. In a venv, pip install "numpy<2"'
            yield Finding(f"NumPy {numpy} beside apt's {module}", "trap", advice)


def dds_buffers(environment: Mapping[str, str]) -> Iterator[Finding]:
    subject = "DDS buffers"
    if "fastrtps" not in (middleware := environment.get("RMW_IMPLEMENTATION") or "fastrtps"):
        yield Finding(subject, "absent", f"not checked for {middleware}")
        return
    profile = next(filter(None, map(environment.get, PROFILE_VARIABLES)), "")
    try:
        tags = ElementTree.parse(profile).iterfind(".//{*}segment_size") if profile else ()
        segment = max((int(tag.text or 0) for tag in tags), default=0)
    except (OSError, ElementTree.ParseError, ValueError) as error:
        yield Finding(subject, "trap", f"cannot read the profile {profile}: {error}")
        return
    if segment < 2 * FRAME_BYTES:
        advice = f"export {PROFILE_VARIABLES[0]}={(CONFIG / 'fastdds.xml').resolve()}"
        yield Finding(
            subject, "trap", f"too small for 1080p frames. For the camera's driver, {advice}"
        )
    elif SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).total < NODES * segment:
        advice = "in Docker, pass --ipc=host or a larger --shm-size"
        yield Finding(subject, "trap", f"{SHARED_MEMORY} cannot hold {NODES} segments: {advice}")
    else:
        yield Finding(subject, "ok", f"{segment >> 20} MB of shared memory a node")


def stale_engines() -> Iterator[Finding]:
    """Shipped models that have engines, but none that this GPU and TensorRT would load."""
    for name in shipped_names():
        if any(cache_folder().glob(f"{name}-*.plan")) and not _has_engine(open_bundle(name)):
            causes = "it is damaged, or from another model, GPU or TensorRT"
            yield Finding(f"engine of {name}", "trap", f"stale: {causes}. Run `uie export {name}`")


def _has_engine(bundle: Bundle) -> bool:
    try:
        import tensorrt

        from uie_ros.runtime.tensorrt_runner import gpu_name

        return bool(stored_plan(engine_path(bundle, gpu_name(), tensorrt.__version__)))
    except Exception:  # without a working TensorRT no engine loads
        return False


def examine() -> Iterator[Finding]:
    yield Finding("python", "ok", f"{platform.python_version()} on {platform.machine()}")
    for module in NEEDED + OPTIONAL:
        yield _attempt(module, partial(_version, module), module in NEEDED)
    yield from numpy_beside_opencv()
    if importlib.util.find_spec("rclpy"):
        yield Finding("ROS domain", "ok", os.environ.get("ROS_DOMAIN_ID", "0"))
        yield from dds_buffers(os.environ)
    yield from stale_engines()  # before a backend builds them again
    for backend in ("tensorrt", "cuda", "cpu"):
        yield _attempt(f"backend {backend}", partial(_backend, backend), needed=False)
    for subject, name in (("camera", "Enhancer"), ("sonar", "Segmenter")):
        yield _attempt(subject, partial(_model, name), needed=True)


def _attempt(subject: str, check: Callable[[], str], needed: bool) -> Finding:
    try:
        return Finding(subject, "ok", check())
    except Exception as error:  # a broken install fails in any way, and that is the finding
        cause = " ".join((explained(error) or str(error)).split())
        return Finding(subject, "FAULT" if needed else "absent", cause)


def _version(module: str) -> str:
    return getattr(importlib.import_module(module), "__version__", "installed")


def _backend(name: str) -> str:
    from uie_ros.runtime.backends import load_checked

    load_checked(name, open_bundle(parameters.MODEL.default))
    return "gives the expected result"


def _model(name: str) -> str:
    model = getattr(uie_ros, name)()
    model.warm_up()
    return f"{model.bundle.name} on {model.backend.name}, {model.threads} threads"
