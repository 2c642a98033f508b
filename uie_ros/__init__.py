"""Underwater camera enhancement and side-scan sonar segmentation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uie_ros.errors import UieError

if TYPE_CHECKING:
    from uie_ros.camera.enhancer import Enhancer
    from uie_ros.sonar.segmenter import Segmenter

__all__ = ["Enhancer", "Segmenter", "UieError"]

# Imported on first use, so that `uie --help` does not wait for Numba.
_HOMES = {"Enhancer": "uie_ros.camera.enhancer", "Segmenter": "uie_ros.sonar.segmenter"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
