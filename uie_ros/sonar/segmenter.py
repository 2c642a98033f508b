"""A whole waterfall picture in, and its label mask out; or a new line of pings."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.parameters import MOST_PIXELS
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import open_bundle
from uie_ros.runtime.threads import thread_count
from uie_ros.sonar.contacts import Awaited, Contact, Locate, contacts_in
from uie_ros.sonar.levelling.bottom import track_bottom
from uie_ros.sonar.levelling.front_end import Rows
from uie_ros.sonar.levelling.gain import levelled_tile
from uie_ros.sonar.levelling.scale import echo_strength, scale_of
from uie_ros.sonar.methods.clustering import Fcm, Mrf
from uie_ros.sonar.methods.fcn import Fcn
from uie_ros.sonar.methods.strip import BATCH, Method, Strip
from uie_ros.sonar.pings import Echoes, halves
from uie_ros.sonar.stream import SurveyLine

RUNS, RUN = 6, 8  # of pings that are looked at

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


def label_picture(
    method: Method, waterfall: NDArray[Any], layout: str = "auto", scale: str = "auto"
) -> Segmented:
    samples = samples_of(waterfall)
    amplitudes = scale_of(samples, scale).amplitudes(samples)
    layout = "both" if layout == "auto" and has_central_nadir(amplitudes) else layout
    nadir = {"both": samples.shape[1] // 2, "port": samples.shape[1], "starboard": 0}.get(layout)
    return Segmented(label_waterfall(method, amplitudes, nadir), samples, nadir)


def samples_of(waterfall: NDArray[Any]) -> NDArray[Any]:
    """H x W, from a grey waterfall or a screenshot."""
    if not isinstance(waterfall, np.ndarray) or waterfall.dtype.kind not in "uif":
        raise InputError("a waterfall must be a NumPy array of numbers")
    if waterfall.shape[2:] not in ((), (3,)) or waterfall.ndim < 2 or not waterfall.size:
        raise InputError(f"a waterfall must be grey or RGB, and not empty; got {waterfall.shape}")
    if waterfall.shape[0] * waterfall.shape[1] > MOST_PIXELS:
        raise InputError(f"a waterfall may have {MOST_PIXELS:,} samples: split it")
    return echo_strength(waterfall) if waterfall.ndim == 3 else waterfall


def label_waterfall(method: Method, amplitudes: Echoes, nadir: int | None) -> NDArray[np.uint8]:
    labels = np.zeros(amplitudes.shape, np.uint8)
    if nadir is not None:
        for side, result in zip(halves(amplitudes, nadir), halves(labels, nadir), strict=True):
            if side.size:
                result[:] = _label_side(method, side)
    elif (has_data := amplitudes.any(1)).any():  # blank rows are padding, not shadow
        rows = slice(None) if has_data.all() else has_data
        labels[rows] = method(levelled_tile(amplitudes[rows]))
    return labels


def _label_side(method: Method, side: Echoes) -> NDArray[np.uint8]:
    strip, labels = Strip(method, Rows.of(side[:256:4])), []
    for top in range(0, len(side), BATCH):
        rows = Rows.of(side[top : top + BATCH])
        labels.append(strip.push(rows, flush=top + BATCH >= len(side))[0])
    return np.concatenate(labels)


def has_central_nadir(waterfall: Echoes) -> bool:
    """Whether most pings show a dark water column that ends alike on both sides."""
    half = waterfall.shape[1] // 2
    if half < 16:
        return False
    starts = np.unique(np.linspace(0, max(len(waterfall) - RUN, 0), RUNS).astype(int))
    doubts = 0
    for start in starts:
        sides = halves(waterfall[start : start + RUN])
        port = _bottom(sides[0])
        starboard = _bottom(sides[1]) if port > 0 else np.nan
        nearest = min(port, starboard)
        doubts += not (abs(port - starboard) < 3 + 0.15 * nearest and 2 < nearest < 0.9 * half)
        if doubts > 0.34 * len(starts):
            return False
    return True


def _bottom(side: Echoes) -> float:
    """Of the run's last ping, if the water before it is clearly darker; otherwise NaN."""
    rows = Rows.of(side)
    bottom = track_bottom(*rows, np.zeros((2, side.shape[1]), np.float32))[-1]
    if not bottom > 2:
        return np.nan
    water = rows.amplitudes[:, int(0.4 * bottom) : int(bottom)]
    seabed = rows.amplitudes[:, int(bottom) : int(1.6 * bottom)]
    return bottom if np.median(water) < 0.6 * np.median(seabed) else np.nan
