"""The set-ups that run on deck and fail at sea."""

import importlib.metadata
import importlib.util
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from uie_ros.io.dds import CONFIG, PROFILE_VARIABLES
from uie_ros.runtime.bundle import Bundle, open_bundle, shipped_names
from uie_ros.runtime.engines import cache_folder, engine_path, stored_plan
from uie_ros.runtime.memory import FRAME_BYTES

SHARED_MEMORY = Path("/dev/shm")
# Ubuntu's, JetPack's and ROS's folders. pip's are under /usr/local.
FROM_APT = re.compile(r"/usr/lib/python3[.\d]*/dist-packages/|^/opt/ros/")
NODES = 3  # the camera's driver and our two, each with a segment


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

        from uie_ros.runtime.cuda_memory import gpu_name

        return bool(stored_plan(engine_path(bundle, gpu_name(), tensorrt.__version__)))
    except Exception:  # without a working TensorRT no engine loads
        return False
