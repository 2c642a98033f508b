"""Side-scan waterfall in, label mask out."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.runtime.backends import open_backend
from uie_ros.runtime.bundle import open_bundle
from uie_ros.runtime.threads import thread_count
from uie_ros.sonar.bottom import has_central_nadir, track_bottom
from uie_ros.sonar.fcn import label_echoes
from uie_ros.sonar.gain import Echoes, level_side, seabed_level
from uie_ros.sonar.labels import Label

logger = logging.getLogger(__name__)


class Segmenter:
    """Labels a waterfall whose rows are pings: 0 seabed, 1 highlight, 2 shadow, 3 water column."""

    def __init__(
        self,
        method: str = parameters.METHOD.default,
        model: str | Path = parameters.SONAR_MODEL.default,
        backend: str = parameters.BACKEND.default,
        layout: str = parameters.LAYOUT.default,
        *,
        threads: int = parameters.THREADS.default,
    ) -> None:
        self.method = parameters.METHOD.check(method)
        self.layout = parameters.LAYOUT.check(layout)
        self.bundle = open_bundle(model, "sonar")
        threads = thread_count(parameters.THREADS.check(threads))
        self.backend = open_backend(backend, self.bundle, threads=threads)
        self._chosen = ""

    def __call__(self, waterfall: NDArray[Any]) -> NDArray[np.uint8]:
        samples = _checked(waterfall)
        sides = _sides(self._layout_of(samples), samples.shape[1])
        water = np.zeros(samples.shape, bool)
        echoes = samples / np.float32(seabed_level(samples))
        for side in sides:
            near_to_far = np.ascontiguousarray(echoes[:, side])
            bottom = track_bottom(near_to_far)
            echoes[:, side] = level_side(near_to_far, bottom)
            water[:, side] = np.arange(near_to_far.shape[1]) < bottom[:, None]
        labels = label_echoes(echoes, self.backend.runners["sonar"])
        labels[water] = Label.WATER
        return labels

    def warm_up(self) -> None:
        """Compile the kernels now, so that the first waterfall does not wait for them."""
        label_echoes(np.ones((32, 32), np.float32), self.backend.runners["sonar"])

    def _layout_of(self, samples: Echoes) -> str:
        if self.layout != "auto":
            return self.layout
        layout = "both" if has_central_nadir(samples) else "tile"
        if layout != self._chosen:
            evidence = "a" if layout == "both" else "no"
            logger.info("layout is %s: %s water column shows in the middle", layout, evidence)
            self._chosen = layout
        return layout


def _sides(layout: str, width: int) -> list[slice]:
    """The columns of each side, from near to far."""
    nadir = {"both": width // 2, "port": width, "starboard": 0}.get(layout)
    if nadir is None:
        return []
    return [slice(nadir - 1, None, -1)] * (nadir > 0) + [slice(nadir, None)] * (nadir < width)


def _checked(waterfall: NDArray[Any]) -> Echoes:
    if not isinstance(waterfall, np.ndarray) or waterfall.dtype.kind not in "uif":
        raise InputError("a waterfall must be a NumPy array of numbers")
    if waterfall.ndim != 2 or not waterfall.size:
        raise InputError(f"a waterfall must be grey, H x W, and not empty; got {waterfall.shape}")
    if waterfall.size > parameters.MOST_PIXELS:
        raise InputError(f"a waterfall may have {parameters.MOST_PIXELS:,} samples: split it")
    samples = np.ascontiguousarray(waterfall, np.float32)
    if waterfall.dtype.kind == "f" and not (known := np.isfinite(samples)).all():
        samples = np.where(known, samples, np.median(samples[known]) if known.any() else 1)
        samples = samples.astype(np.float32)
    if waterfall.dtype.kind != "u" and samples.min() < 0:
        raise InputError("the waterfall has negative samples: convert dB to amplitude first")
    return samples
