"""From samples on any scale, or a screenshot in false colour, to amplitudes."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.pings import Echoes

RUN = 16  # samples over which the seabed is taken to be even
MOST_RUNS = 512
NEPERS_PER_DB = np.log(10) / 20
USUAL_SPECKLE = 0.35
SPECKLE = (0.08, 0.75)  # the deviation of an amplitude's logarithm, from averaged to raw

# For screenshots.
NAMES = "JET TURBO RAINBOW HOT BONE OCEAN PINK PARULA VIRIDIS INFERNO MAGMA PLASMA CIVIDIS"
RAINBOWS = ("JET", "TURBO", "RAINBOW")
PROBES = 512
NEAR = 14  # the distance in RGB that a program's own variant of a map may add
SMEARED = 75  # and that JPEG adds, which mixes the hues of neighbouring speckle
CELL = 4


@dataclass(frozen=True)
class Scale:
    nepers: float = 0.0  # to a unit of the samples, if they are logarithmic
    middle: float = 0.0
    is_power: bool = False

    def amplitudes(self, samples: NDArray[Any]) -> Echoes:
        """Finite and not negative. A missing sample takes the usual value of its ping."""
        values = samples.astype(np.float32, order="C")
        if samples.dtype.kind == "f" and not np.isfinite(values).all():
            for row in np.atleast_2d(values):
                known = np.isfinite(row)
                blank = -np.inf if self.nepers else 0
                row[~known] = np.median(row[known]) if known.any() else blank
        if self.nepers:
            logarithms = (values - np.float32(self.middle)) * np.float32(self.nepers)
            return np.exp(np.minimum(logarithms, 30))
        if samples.dtype.kind != "u":
            np.abs(values, out=values)
        return np.sqrt(values) if self.is_power else values


def scale_of(samples: NDArray[Any], declared: str = "auto") -> Scale:
    """`declared` is linear, db or auto, which tells them apart by their speckle.

    An amplitude's speckle grows with the echo and has a bright tail. Its logarithm's is the same
    in shadow and in light, and has a dark tail.
    """
    runs = _runs(samples)
    if not len(runs):
        finite = samples[np.isfinite(samples)]
        is_db = declared == "db" or (declared == "auto" and finite.size and finite.max() < 0)
        return Scale(NEPERS_PER_DB, float(finite.mean())) if is_db and finite.size else Scale()
    means = runs.mean(1)
    deviations = runs.std(1)
    if declared == "db" or (declared == "auto" and _is_logarithmic(runs, samples.dtype.kind)):
        # Units that cannot be decibels, such as 8 bits over some span, are gauged by the speckle.
        speckle = float(np.median(deviations))
        is_db = SPECKLE[0] < NEPERS_PER_DB * speckle < SPECKLE[1]
        return Scale(NEPERS_PER_DB if is_db else USUAL_SPECKLE / speckle, float(np.median(means)))
    is_power = runs.min() >= 0 and np.median(deviations / means) > 0.8
    return Scale(is_power=bool(is_power))


def _runs(samples: NDArray[Any]) -> NDArray[np.float64]:
    """An even choice of short runs, without those that are blank, clipped or incomplete."""
    rows = samples[:: 1 + samples.size // (RUN * MOST_RUNS + 1), : samples.shape[1] // RUN * RUN]
    runs = rows.astype(np.float64).reshape(-1, RUN)
    runs = runs[np.isfinite(runs).all(1)]
    peaks = runs.max(1)
    return runs[(peaks > runs.min(1)) & (peaks < peaks.max(initial=-np.inf))]


def _is_logarithmic(runs: NDArray[np.float64], kind: str) -> bool:
    # Signed integers may hold the waveform itself, which is negative half of the time.
    negative = (runs < 0).mean()
    if negative > 0.05:
        return bool(kind == "f" or negative > 0.75 or abs(runs.mean()) > 0.25 * runs.std())
    means, deviations = runs.mean(1), runs.std(1)
    standard = (runs - means[:, None]) / deviations[:, None]
    skew = (standard * standard * standard).mean()
    order = np.argsort(means)
    dark, bright = order[: len(order) // 10 + 1], order[len(order) // 2 :]
    is_even = np.median(deviations[dark]) > 0.75 * np.median(deviations[bright])
    span = np.median(means[bright]) - np.median(means[dark])
    clear_of_zero = np.median(means[dark]) > 2.5 * np.median(deviations[dark])
    is_spread = span > 2 * np.median(deviations) and clear_of_zero
    # Integers that are merely near saturation have a dark tail too.
    has_dark_tail = kind == "f" and skew < -0.1 - 1 / len(runs) ** 0.5
    return bool(is_even and (has_dark_tail or (is_spread and skew < 0.4)))


def echo_strength(rgb: NDArray[Any]) -> NDArray[Any]:
    """The place of each colour in its map. Amber, copper and other tints count by brightness."""
    if rgb.dtype != np.uint8:
        return rgb.mean(2, np.float32)
    pixels = rgb.reshape(-1, 3)
    probes = pixels[np.linspace(0, len(pixels) - 1, PROBES).astype(int)]
    if np.ptp(probes, axis=1).mean() > 2:
        misfits = {
            name: np.percentile(_distances(probes, _palette(name)).min(1), 75)
            for name in NAMES.split()
        }
        best = min(misfits, key=misfits.__getitem__)
        is_rainbow = best in RAINBOWS and _has_many_hues(probes)
        if misfits[best] < (SMEARED if is_rainbow else NEAR):
            return _inverse(best)[tuple(np.moveaxis(rgb // CELL, 2, 0))]
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def _has_many_hues(colours: NDArray[np.uint8]) -> bool:
    """Unlike a tint, whose brightness already follows the echo."""
    chroma = colours - colours.mean(1, keepdims=True)
    return bool(np.linalg.norm(chroma.mean(0)) < 0.96 * np.linalg.norm(chroma, axis=1).mean())


def _palette(name: str) -> NDArray[np.uint8]:
    ramp = np.arange(256, dtype=np.uint8)[None]
    return cv2.applyColorMap(ramp, getattr(cv2, f"COLORMAP_{name}"))[0, :, ::-1]


def _distances(colours: NDArray[np.generic], palette: NDArray[np.uint8]) -> NDArray[np.float32]:
    ours, theirs = colours.astype(np.float32), palette.astype(np.float32)
    squares = (ours * ours).sum(1)[:, None] - 2 * ours @ theirs.T + (theirs * theirs).sum(1)
    return np.sqrt(squares.clip(0))


@cache
def _inverse(name: str) -> NDArray[np.uint8]:
    cells = np.moveaxis(np.indices((256 // CELL,) * 3), 0, -1) * CELL + (CELL - 1) / 2
    places = [_distances(plane.reshape(-1, 3), _palette(name)).argmin(1) for plane in cells]
    return np.array(places, np.uint8).reshape(cells.shape[:3])
