"""Where the sonar was, and from that where an echo came from."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uie_ros.errors import InputError

GEOGRAPHIC = "WGS84"
LONGEST_FIX_GAP_S = 15.0  # between fixes: acoustic positioning is slow
STALE_S = 2.0  # past the newest value
KEPT = 2**15


@dataclass(frozen=True)
class Pose:
    """In the frame GEOGRAPHIC, `east` and `north` are longitude and latitude; otherwise metres."""

    frame: str
    east: float
    north: float
    heading_rad: float  # where the bow points, clockwise from north; not the course
    pitch_rad: float = 0.0  # bow up
    up_m: float | None = None
    is_ned: bool = False  # the frame's own x, y and z are north, east and down

    def offset(self, forward_m: ArrayLike, starboard_m: ArrayLike) -> NDArray[np.float64]:
        """Level offsets from the vehicle, as east and north."""
        sine, cosine = math.sin(self.heading_rad), math.cos(self.heading_rad)
        return np.array([[sine, cosine], [cosine, -sine]]) @ np.array([forward_m, starboard_m])

    def moved(self, east_m: float, north_m: float) -> tuple[float, float]:
        if self.frame != GEOGRAPHIC:
            return self.east + east_m, self.north + north_m
        bearing = math.degrees(math.atan2(east_m, north_m))
        return _earth().fwd(self.east, self.north, bearing, math.hypot(east_m, north_m))[:2]

    def metres_to(self, east: float, north: float) -> NDArray[np.float64]:
        """East and north to a place that is given in this pose's frame."""
        if self.frame != GEOGRAPHIC:
            return np.array([east - self.east, north - self.north])
        bearing, _, distance = _earth().inv(self.east, self.north, east, north)
        return distance * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])


@dataclass(frozen=True)
class Mounting:
    """The transducer, from the point and the bow that the navigation reports."""

    forward_m: float = 0.0
    starboard_m: float = 0.0
    yaw_deg: float = 0.0  # to starboard

    def of(self, vehicle: Pose) -> Pose:
        if not (self.forward_m or self.starboard_m or self.yaw_deg):
            return vehicle
        lever = vehicle.offset(self.forward_m * math.cos(vehicle.pitch_rad), self.starboard_m)
        east, north = vehicle.moved(*lever)
        heading_rad = vehicle.heading_rad + math.radians(self.yaw_deg)
        return replace(vehicle, east=east, north=north, heading_rad=heading_rad)


def beam_footprint(pose: Pose, altitude_m: float, starboard_m: float) -> NDArray[np.float64]:
    """East and north from the transducer to the seabed. Pitch tilts the beam fore or aft."""
    return pose.offset(altitude_m * math.sin(pose.pitch_rad), starboard_m)


def unprojecting(crs: str) -> Callable[[Any, Any], tuple[Any, Any]]:
    """From east and north in this projection to longitude and latitude."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, 4326, always_xy=True).transform
    except ProjError:
        raise InputError(f"'{crs}' is not a coordinate system: give one like EPSG:32619") from None


@cache
def _earth() -> Any:
    from pyproj import Geod  # a tenth of a second, which a vehicle on odometry never needs

    return Geod(ellps="WGS84")


class Track:
    """The recent values of one sensor. One thread may add while another reads.

    `turns` gives, for each value, the span after which it wraps round, or 0.
    """

    def __init__(self, turns: Sequence[float]) -> None:
        self._turns = np.array(turns, float)
        self._times, self._values = np.empty(KEPT), np.empty((KEPT, len(turns)))
        self._count, self._has_leapt = 0, False
        self._lock = threading.Lock()

    def add(self, time_s: float, values: Sequence[float]) -> None:
        with self._lock:
            newest_s = self._times[self._count - 1] if self._count else -math.inf
            had_leapt, self._has_leapt = self._has_leapt, time_s < newest_s - STALE_S
            if had_leapt and self._has_leapt:  # the clock started again; once is a late message
                self._count = 0
            elif time_s < newest_s:
                return
            elif time_s == newest_s:
                self._count -= 1
            if self._count == KEPT:
                self._count = half = KEPT // 2
                self._times[:half], self._values[:half] = self._times[half:], self._values[half:]
            self._times[self._count], self._values[self._count] = time_s, values
            self._count += 1

    def before(self, time_s: float, within_s: float = STALE_S) -> NDArray[np.float64] | None:
        with self._lock:
            index = int(np.searchsorted(self._times[: self._count], time_s, "right")) - 1
            is_fresh = index >= 0 and time_s - self._times[index] <= within_s
            return self._values[index].copy() if is_fresh else None

    def is_behind(self, time_s: float) -> bool:
        """Whether its values are coming, but have not got as far as this time."""
        with self._lock:
            return self._count > 0 and 0 < time_s - self._times[self._count - 1] < LONGEST_FIX_GAP_S

    def at(self, time_s: float) -> NDArray[np.float64] | None:
        """Interpolated. Just outside what is known, the nearest step goes on as far again."""
        with self._lock:
            times = self._times[: self._count]
            if len(times) < 2:
                return None
            index = int(np.clip(np.searchsorted(times, time_s), 1, len(times) - 1))
            (earlier_s, later_s), (earlier, later) = (
                kept[index - 1 : index + 1].copy() for kept in (times, self._values)
            )
        period_s = later_s - earlier_s
        reach_s = min(max(period_s, 0.2), STALE_S)
        if period_s > LONGEST_FIX_GAP_S or max(earlier_s - time_s, time_s - later_s) > reach_s:
            return None
        step = later - earlier
        wraps = self._turns > 0
        step[wraps] -= self._turns[wraps] * np.round(step[wraps] / self._turns[wraps])
        return earlier + step * np.clip((time_s - earlier_s) / period_s, -1, 2)
