"""The vehicle's navigation and altimeter, from their messages to their values at a ping's time."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from uie_ros.messages import topics
from uie_ros.messages.images import Message, seconds_of
from uie_ros.parameters import AXES, CRS, MOUNTING, Settings
from uie_ros.sonar.navigation import (
    GEOGRAPHIC,
    LONGEST_FIX_GAP_S,
    Mounting,
    Pose,
    Track,
    unprojecting,
)
from uie_ros.sonar.pings import Ping

TURN = 2 * math.pi
NEAR_S = 0.5  # a lone position that is no older will do for a frame
TYPES = topics.NAVIGATION_TYPES
PLACE = ("latitude", "longitude", "gps_altitude_m", "east_m", "north_m", "up_m")

logger = logging.getLogger(__name__)


class Navigation:
    """Takes messages on one thread while another asks. Values that are not finite are ignored."""

    def __init__(self, settings: Settings) -> None:
        self._axes, self._mounting = settings[AXES], Mounting(*(settings[one] for one in MOUNTING))
        self._odometry, self._frame, self._is_ned = Track([0, 0, 0, TURN, 0]), "", False
        self._fixes, self._attitudes = Track([360, 0]), Track([TURN, 0])
        self._altitudes, self._ranges = Track([0]), Track([0, 0])
        self._heights = Track([0])  # the fixes', which many lack
        self._unreadable: set[str] = set()
        self.latest_ping_s = 0.0

    def take(self, topic: str, message: Any) -> None:
        has_stamp = hasattr(message, "header") and seconds_of(message.header)
        time_s = seconds_of(message.header) if has_stamp else self.latest_ping_s
        read = {
            topics.ODOMETRY: self._of_odometry,
            topics.FIX: self._of_fix,
            topics.IMU: self._of_imu,
            topics.ALTITUDE: self._of_altimeter,
            topics.RANGE: self._of_range,
        }[topic]
        try:
            track, values = read(message)
            is_valid = values and all(map(math.isfinite, values))
        except (AttributeError, TypeError, ValueError):
            if topic not in self._unreadable:
                logger.warning("%s is ignored: it carries %s", topic, type(message).__name__)
            self._unreadable.add(topic)
            return
        if is_valid:
            track.add(time_s, values)
            if topic == topics.FIX and math.isfinite(getattr(message, "altitude", math.nan)):
                self._heights.add(time_s, [message.altitude])

    def altitude_m(self, time_s: float) -> float | None:
        values = self._altitudes.before(time_s)
        return None if values is None else float(values[0]) or None

    def span_m(self, time_s: float) -> tuple[float, float]:
        """The slant ranges that pings cover, or zeros where no topic tells them."""
        values = self._ranges.before(time_s, math.inf)
        return (0, 0) if values is None else (float(values[0]), float(values[1]))

    def locate(self, ping: Ping) -> Pose | None:
        """Odometry wins over a fix. Without a heading there is no pose."""
        if (odometry := self._odometry.at(ping.time_s)) is not None:
            east, north, up, heading, pitch = odometry.tolist()
            return self._mounting.of(
                Pose(self._frame, east, north, heading, pitch, up, self._is_ned)
            )
        fix, attitude = self._fixes.at(ping.time_s), self._attitudes.at(ping.time_s)
        if fix is None or attitude is None:
            return None
        return self._mounting.of(Pose(GEOGRAPHIC, *fix.tolist(), *attitude.tolist()))

    def is_awaited(self, ping: Ping) -> bool:
        tracks = self._odometry, self._fixes, self._attitudes
        return any(track.is_behind(ping.time_s) for track in tracks)

    def _in_ned(self, header: Any) -> bool:
        return self._axes == "ned" or (
            self._axes == "auto" and header.frame_id.lower().endswith("_ned")
        )

    def _of_odometry(self, message: Any) -> tuple[Track, list[float]]:
        self._frame, self._is_ned = message.header.frame_id or "odom", self._in_ned(message.header)
        place = message.pose.pose.position
        position = [place.y, place.x, -place.z] if self._is_ned else [place.x, place.y, place.z]
        return self._odometry, position + _attitude(message.pose.pose.orientation, self._is_ned)

    def _of_fix(self, message: Any) -> tuple[Track, list[float]]:
        place = [message.longitude, message.latitude]
        is_valid = message.status.status != -1 and any(place) and abs(message.latitude) <= 90
        return self._fixes, place if is_valid else []

    def _of_imu(self, message: Any) -> tuple[Track, list[float]]:
        if message.orientation_covariance[0] == -1:  # the IMU gives no orientation
            return self._attitudes, []
        return self._attitudes, _attitude(message.orientation, self._in_ned(message.header))

    def _of_altimeter(self, message: Any) -> tuple[Track, list[float]]:
        """A Range, a DVL's message, or a bare number. A lost bottom is kept as 0."""
        name = next((name for name in ("altitude", "range") if hasattr(message, name)), "data")
        metres = float(getattr(message, name))
        is_valid = 0 < metres < (getattr(message, "max_range", 0) or math.inf)
        return self._altitudes, [metres if is_valid else 0]

    def _of_range(self, message: Any) -> tuple[Track, list[float]]:
        is_valid = 0 <= message.min_range < message.range
        return self._ranges, [message.min_range, message.range] if is_valid else []


class RecordedNavigation(Navigation):
    """A recording's, which can be read ahead. `inputs` gives the topic of each input."""

    def __init__(
        self, settings: Settings, inputs: dict[str, str], messages: Iterator[Message]
    ) -> None:
        super().__init__(settings)
        self._names = {topic: name for name, topic in inputs.items()}
        self._messages, self._reached_ns = messages, 0
        self._has_pings = not inputs.keys().isdisjoint(topics.SONAR_INPUTS)
        self._degrees = unprojecting(settings[CRS]) if settings[CRS] else None

    def around(self, time_ns: int) -> "RecordedNavigation":
        """Read on, until all that bears on what was recorded at this time is known."""
        while self._reached_ns < time_ns + 1e9 * LONGEST_FIX_GAP_S and (
            one := next(self._messages, None)
        ):
            self._reached_ns, name = one.time_ns, self._names[one.topic]
            if name not in topics.NAVIGATION:
                self.latest_ping_s = seconds_of(one.content.header)
                continue
            self.latest_ping_s = self.latest_ping_s if self._has_pings else one.time_ns / 1e9
            self.take(name, one.content)
        return self

    def locate(self, ping: Ping) -> Pose | None:
        pose = super().locate(ping)
        if pose and self._degrees and pose.frame != GEOGRAPHIC:
            east, north = self._degrees(pose.east, pose.north)
            return replace(pose, frame=GEOGRAPHIC, east=east, north=north)
        return pose

    def place(self, time_s: float) -> dict[str, float]:
        """As much of `PLACE` as is known of the vehicle."""
        found: dict[str, float] = {}
        for names, track in (
            (("east_m", "north_m", "up_m"), self._odometry),
            (("longitude", "latitude"), self._fixes),
            (("gps_altitude_m",), self._heights),
        ):
            values = track.at(time_s)
            values = track.before(time_s, NEAR_S) if values is None else values
            found |= zip(names, () if values is None else values.tolist(), strict=False)
        if self._degrees and "east_m" in found:
            found["longitude"], found["latitude"] = self._degrees(found["east_m"], found["north_m"])
        return found


def _attitude(turn: Any, is_ned: bool) -> list[float]:
    """Heading and pitch, from where a quaternion sends the bow."""
    x, y, z, w = turn.x, turn.y, turn.z, turn.w
    bow = w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)
    east, north, up = (bow[1], bow[0], -bow[2]) if is_ned else bow
    if not any(bow):
        return [math.nan, math.nan]
    return [math.atan2(east, north), math.atan2(up, math.hypot(east, north))]


def navigation_fields(ping: Ping) -> dict[str, tuple[str, dict[str, Any]]]:
    """A ping's navigation and scale as messages without stamps: by topic, the type and fields."""
    fields: dict[str, tuple[str, dict[str, Any]]] = {}
    trace = ping.port or ping.starboard
    if trace and trace.step_m:
        near, far = (trace.step_m * (trace.first + end) for end in (0, len(trace.samples)))
        span = {"min_range": near, "max_range": far, "range": far}
        fields[topics.RANGE] = topics.RANGE_TYPE, span
    fields[topics.ALTITUDE] = topics.RANGE_TYPE, {"range": ping.altitude_m or 0.0}
    if not (pose := ping.pose):
        return fields
    yaw, dip = math.pi / 4 - pose.heading_rad / 2, -pose.pitch_rad / 2
    orientation = {
        "x": -math.sin(yaw) * math.sin(dip),
        "y": math.cos(yaw) * math.sin(dip),
        "z": math.sin(yaw) * math.cos(dip),
        "w": math.cos(yaw) * math.cos(dip),
    }
    if pose.frame == GEOGRAPHIC:
        place = {"longitude": pose.east, "latitude": pose.north, "status": {"status": 0}}
        fields[topics.FIX] = TYPES[topics.FIX], place
        fields[topics.IMU] = TYPES[topics.IMU], {"orientation": orientation}
    else:
        position = {"x": pose.east, "y": pose.north, "z": pose.up_m or 0.0}
        inner = {"pose": {"position": position, "orientation": orientation}}
        fields[topics.ODOMETRY] = TYPES[topics.ODOMETRY], {"pose": inner}
    return fields
