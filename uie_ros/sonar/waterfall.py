"""A whole waterfall picture: its checks, where its nadir is, and its way through a method."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.parameters import MOST_PIXELS
from uie_ros.sonar.contacts import Contact, contacts_in
from uie_ros.sonar.levelling.bottom import track_bottom
from uie_ros.sonar.levelling.front_end import Rows
from uie_ros.sonar.levelling.gain import levelled_tile
from uie_ros.sonar.levelling.scale import echo_strength, scale_of
from uie_ros.sonar.methods.strip import BATCH, Method, Strip
from uie_ros.sonar.pings import Echoes, halves

RUNS, RUN = 6, 8  # of pings that are looked at


class Segmented(NamedTuple):
    labels: NDArray[np.uint8]
    samples: NDArray[Any]  # as given, or out of their colour map
    nadir: int | None  # its column; None in a tile

    def contacts(self) -> list[Contact]:
        return contacts_in(self.labels, self.nadir)


def label_picture(
    method: Method, waterfall: NDArray[Any], layout: str = "auto", scale: str = "auto"
) -> Segmented:
    samples = samples_of(waterfall)
    amplitudes = amplitudes_of(samples, scale)
    layout = evident_layout(amplitudes) if layout == "auto" else layout
    nadir = nadir_column(layout, amplitudes.shape[1])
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


def amplitudes_of(samples: NDArray[Any], scale: str = "auto") -> Echoes:
    return scale_of(samples, scale).amplitudes(samples)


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


def nadir_column(layout: str, width: int) -> int | None:
    return {"both": width // 2, "port": width, "starboard": 0}.get(layout)


def evident_layout(waterfall: Echoes) -> str:
    return "both" if has_central_nadir(waterfall) else "tile"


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
