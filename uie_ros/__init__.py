"""Underwater camera enhancement and side-scan sonar segmentation."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from uie_ros.errors import UieError

if TYPE_CHECKING:
    from uie_ros.camera.enhancer import Enhancer
    from uie_ros.sonar.segmenter import Segmenter

__all__ = ["Enhancer", "Segmenter", "UieError"]

# Each library reads its switch as it loads, and every way in passes here first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

# Imported on first use, so that `uie --help` does not wait for Numba.
_HOMES = {"Enhancer": "uie_ros.camera.enhancer", "Segmenter": "uie_ros.sonar.segmenter"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(_HOMES[name]), name)
    except AttributeError as error:  # a broken library's, which Python would hide
        raise ImportError(str(error)).with_traceback(error.__traceback__) from None
