"""Side-scan waterfall in, label mask out."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros import parameters
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import open_bundle
from uie_ros.runtime.threads import thread_count
from uie_ros.sonar.contacts import Contact, contacts_in
from uie_ros.sonar.methods.clustering import Fcm, Mrf
from uie_ros.sonar.methods.fcn import Fcn
from uie_ros.sonar.methods.strip import Method
from uie_ros.sonar.pings import Echoes
from uie_ros.sonar.stream import Awaited, Locate, SurveyLine
from uie_ros.sonar.waterfall import (
    amplitudes_of,
    evident_layout,
    label_waterfall,
    nadir_column,
    samples_of,
)

logger = logging.getLogger(__name__)


class Segmented(NamedTuple):
    labels: NDArray[np.uint8]
    samples: NDArray[Any]  # as given, or out of their colour map
    nadir: int | None  # its column; None in a tile

    def contacts(self) -> list[Contact]:
        return contacts_in(self.labels, self.nadir)


class Segmenter:
    """Labels a waterfall whose rows are pings: 0 seabed, 1 highlight, 2 shadow, 3 water column."""

    def __init__(
        self,
        method: str = parameters.METHOD.default,
        model: str | Path = parameters.SONAR_MODEL.default,
        backend: str = parameters.BACKEND.default,
        layout: str = parameters.LAYOUT.default,
        *,
        scale: str = parameters.SCALE.default,
        threads: int = parameters.THREADS.default,
        wait: bool = True,
    ) -> None:
        self.method = parameters.METHOD.check(method)
        self.layout = parameters.LAYOUT.check(layout)
        self.scale = parameters.SCALE.check(scale)
        self.threads = thread_count(parameters.THREADS.check(threads))
        self.bundle = open_bundle(model, "sonar")
        self.backend = Backend(backend, self.bundle, threads=self.threads, wait=wait)
        self._fcn = Fcn(self.backend.runners["sonar"], self.bundle)
        self._label = self._open_method()
        self._chosen = ""

    def __call__(self, waterfall: NDArray[Any]) -> NDArray[np.uint8]:
        return self.examine(waterfall).labels

    def examine(self, waterfall: NDArray[Any]) -> Segmented:
        samples = samples_of(waterfall)
        amplitudes = amplitudes_of(samples, self.scale)
        nadir = nadir_column(self._layout_of(amplitudes), amplitudes.shape[1])
        return Segmented(label_waterfall(self._label, amplitudes, nadir), samples, nadir)

    def line(
        self, locate: Locate = lambda ping: ping.pose, is_awaited: Awaited = lambda ping: False
    ) -> SurveyLine:
        """A new stream of pings. `locate` gives the transducer's pose at a ping."""
        return SurveyLine(self._label, self.scale, locate, is_awaited, self.threads)

    def warm_up(self) -> None:
        """Compile the kernels now, so that the first input does not wait for them."""
        picture = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
        Segmented(label_waterfall(self._fcn, picture, 32), picture, 32).contacts()

    def _open_method(self) -> Method:
        if self.method == "per_image":
            from uie_ros.sonar.methods.per_image import PerImage  # which needs torch

            return PerImage(self.threads)
        return {"fcn": self._fcn, "fcm": Fcm(), "mrf": Mrf()}[self.method]

    def _layout_of(self, amplitudes: Echoes) -> str:
        if self.layout != "auto":
            return self.layout
        layout = evident_layout(amplitudes)
        if layout != self._chosen:
            evidence = "a" if layout == "both" else "no"
            logger.info("layout is %s: %s water column shows in the middle", layout, evidence)
            self._chosen = layout
        return layout
