"""`uie export`: build and check TensorRT engines ahead of a dive. It needs no torch."""

import importlib.util
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from uie_ros import parameters
from uie_ros.errors import BackendError
from uie_ros.runtime.backends import load_checked
from uie_ros.runtime.bundle import PASS, open_bundle

logger = logging.getLogger(__name__)


def export_engines(models: Sequence[str | Path] = ()) -> Iterator[Path]:
    """Yield each engine's file: for `models`, or for all that the default pipeline uses."""
    defaults = parameters.MODEL.default, parameters.SONAR_MODEL.default
    bundles = [open_bundle(model) for model in models or defaults]
    if any(bundle.kind == "camera" for bundle in bundles):
        bundles.append(open_bundle(PASS))
    for bundle in bundles:
        try:
            path: Path = load_checked("tensorrt", bundle).path  # type: ignore[attr-defined]
        except BackendError as error:
            raise BackendError(
                f"{error}. Run this where TensorRT works; see `uie doctor`"
            ) from None
        if not path.exists():
            raise BackendError(f"cannot write {path}: set XDG_CACHE_HOME to a writable folder")
        yield path


def export_if_possible(bundle: Path) -> list[Path]:
    """The engines of a bundle that has just been trained, where TensorRT is installed."""
    if not importlib.util.find_spec("tensorrt"):
        return []
    try:
        return list(export_engines([bundle]))
    except BackendError as error:
        logger.warning("the bundle is whole, but has no engine yet: %s", error)
        return []
