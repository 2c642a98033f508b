"""Side-scan waterfall in, label mask out."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros import parameters
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import open_bundle
from uie_ros.runtime.threads import thread_count
from uie_ros.sonar.contacts import Awaited, Locate
from uie_ros.sonar.methods.clustering import Fcm, Mrf
from uie_ros.sonar.methods.fcn import Fcn
from uie_ros.sonar.methods.strip import Method
from uie_ros.sonar.stream import SurveyLine
from uie_ros.sonar.waterfall import Segmented, label_picture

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
        methods = {"fcn": self._fcn, "fcm": Fcm(), "mrf": Mrf()}
        self._label = methods.get(self.method) or self._per_image()
        self._chosen = ""

    def __call__(self, waterfall: NDArray[Any]) -> NDArray[np.uint8]:
        return self.examine(waterfall).labels

    def examine(self, waterfall: NDArray[Any]) -> Segmented:
        found = label_picture(self._label, waterfall, self.layout, self.scale)
        layout, evidence = ("tile", "no") if found.nadir is None else ("both", "a")
        if self.layout == "auto" and layout != self._chosen:
            logger.info("layout is %s: %s water column shows in the middle", layout, evidence)
            self._chosen = layout
        return found

    def line(
        self, locate: Locate = lambda ping: ping.pose, is_awaited: Awaited = lambda ping: False
    ) -> SurveyLine:
        """A new stream of pings. `locate` gives the transducer's pose at a ping."""
        return SurveyLine(self._label, self.scale, locate, is_awaited, self.threads)

    def warm_up(self) -> None:
        """Compile the kernels now, so that the first input does not wait for them."""
        picture = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
        label_picture(self._fcn, picture, "both", "linear").contacts()

    def _per_image(self) -> Method:
        from uie_ros.sonar.methods.per_image import PerImage  # which needs torch

        return PerImage(self.threads)
