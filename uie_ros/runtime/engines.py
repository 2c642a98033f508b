"""Building TensorRT engines from ONNX, and keeping them."""

import fcntl
import hashlib
import json
import logging
import os
import platform
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from uie_ros.errors import BackendError
from uie_ros.runtime.bundle import GRAPH, Bundle

CHECKSUM_BYTES = 32

logger = logging.getLogger(__name__)


@cache
def trt_logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return trt.Logger(trt.Logger.WARNING)


def build_plan(trt: Any, bundle: Bundle) -> bytes:
    """A serialised engine. `trt` is the tensorrt module, or one with its builder interface."""
    builder = trt.Builder(trt_logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, trt_logger(trt))
    if not parser.parse((bundle.folder / GRAPH).read_bytes()):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot parse {bundle.name}: {errors}")
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)  # on by default, and too coarse to match the CPU
    if bundle.shape_ranges:
        profile = builder.create_optimization_profile()
        for name, shapes in bundle.shape_ranges.items():
            profile.set_shape(name, *map(tuple, shapes))
        config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError(f"TensorRT cannot build {bundle.name}: its log above says why")
    return bytes(plan)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "uie_ros"


def engine_path(bundle: Bundle, gpu: str, version: str) -> Path:
    identity = json.dumps([bundle.digest, bundle.shape_ranges, gpu, version, platform.machine()])
    key = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return cache_folder() / f"{bundle.name}-{key}.plan"


def stored_plan(path: Path) -> bytes | None:
    """The file starts with its checksum: TensorRT does not promise to survive a damaged plan."""
    stored = path.read_bytes() if os.access(path, os.R_OK) else b""
    checksum, plan = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    return plan if checksum == hashlib.sha256(plan).digest() else None


def cached_engine(path: Path, build: Callable[[], bytes], load: Callable[[bytes], Any]) -> Any:
    """The engine stored at `path`, or a new one if that is missing, cut off or stale."""
    with ExitStack() as held:
        # A second node waits, and then finds the engine. The lock ends with its process.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context(path.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        if (plan := stored_plan(path)) and (engine := load(plan)) is not None:
            return engine
        logger.info("building the TensorRT engine %s, which can take minutes", path)
        plan = build()
        engine = load(plan)
        if engine is None:
            raise BackendError("TensorRT cannot load the engine that it has just built")
        try:
            path.write_bytes(hashlib.sha256(plan).digest() + plan)
        except OSError as error:
            logger.warning("cannot keep the engine, so the next start builds it again: %s", error)
            with suppress(OSError):
                path.unlink()  # on a full disk, the part that fitted
        return engine
