"""From one side's amplitudes to what a method takes: no water column, and an even seabed."""

from typing import NamedTuple

import numpy as np

from uie_ros.kernels import Bytes, Indices, Reals, kernel
from uie_ros.sonar.levelling.bottom import track_bottom
from uie_ros.sonar.levelling.gain import RangeGain, level_pings
from uie_ros.sonar.pings import Echoes

HELD = 64  # pings for which a bottom that no longer shows is taken to stay
USUAL_GRAZING = 0.3  # its sine, where the altitude is unknown
REPEATED = 4  # missing pings that are bridged with the last
GREY = 90  # of levelled seabed, for people


class Rows(NamedTuple):
    """Pings of one side, near to far. Ranges are in samples."""

    amplitudes: Echoes
    lengths: Indices  # of what holds data; 0 for a missing ping
    altimeter: Reals  # NaN where there is none

    @classmethod
    def of(cls, amplitudes: Echoes) -> "Rows":
        """Whole pings, with no altimeter."""
        count, width = amplitudes.shape
        return cls(np.ascontiguousarray(amplitudes), np.full(count, width), np.full(count, np.nan))


class Levelled(NamedTuple):
    planes: Echoes  # pings x 2 x samples: echoes, and the sine of the grazing angle
    shown: Bytes
    water: Indices  # samples before the seabed
    altitudes: Reals  # 0 where unknown


class FrontEnd:
    """It never waits for a later ping, so its results do not depend on how pings are batched."""

    def __init__(self, width: int, first: float = 0.0) -> None:
        self._first = float(first)
        self._bottom, self._gain = np.zeros((2, width), np.float32), RangeGain.unknown(width)
        self._altitude, self._age = 0.0, HELD
        self._last_echoes, self._missed = np.ones(width, np.float32), np.zeros(1, np.intp)

    def __call__(self, rows: Rows) -> Levelled:
        amplitudes, first, gain = rows.amplitudes, self._first, self._gain
        lengths = rows.lengths * amplitudes.any(1)  # drivers send zeros for a ping that they lost
        tracked = track_bottom(amplitudes, lengths, rows.altimeter - first, self._bottom) + first
        altitudes = np.array([*map(self._altitude_of, tracked.tolist(), rows.altimeter.tolist())])
        is_tracked = np.isfinite(tracked)
        echoes, is_blind = level_pings(amplitudes, lengths, first, altitudes, is_tracked, gain)
        bottoms = (altitudes - first).round().clip(0, lengths)
        water = np.where(is_blind, lengths, bottoms).astype(int)
        kept = self._last_echoes, self._missed
        planes, shown = _planes(echoes, lengths, water, first, altitudes, *kept)
        return Levelled(planes, shown, water, altitudes * ~is_blind)

    def _altitude_of(self, tracked: float, altimeter: float) -> float:
        self._age = 0 if tracked > 0 else self._age + 1
        if tracked > 0:
            self._altitude = tracked
        elif altimeter > 0 and self._age > REPEATED:
            self._altitude, self._age = altimeter, REPEATED
        elif self._age > HELD:
            self._altitude = 0.0
        return self._altitude


@kernel(nogil=True, error_model="numpy")
def _planes(
    echoes: Echoes,
    lengths: Indices,
    water: Indices,
    first: float,
    altitudes: Reals,
    last: Echoes,
    missed: Indices,
) -> tuple[Echoes, Bytes]:
    pings, width = echoes.shape
    planes, shown = np.empty((pings, 2, width), np.float32), np.zeros((pings, width), np.uint8)
    nearness = (1 / (first + np.arange(width) + 0.5)).astype(np.float32)
    for ping in range(pings):
        missed[0] = 0 if lengths[ping] else missed[0] + 1
        if not 0 < missed[0] <= REPEATED:
            for at in range(width):
                last[at] = 1 if at < water[ping] else echoes[ping, at]
        altitude = np.float32(altitudes[ping])
        for at in range(width):
            planes[ping, 0, at] = last[at]
            grazing = min(altitude * nearness[at], np.float32(1)) if altitude else USUAL_GRAZING
            planes[ping, 1, at] = max(grazing, 0.001)
        for at in range(lengths[ping]):
            shown[ping, at] = min(echoes[ping, at] * np.float32(GREY), np.float32(255))
    return planes, shown
