"""Pings in drivers' messages. Definitions vary between forks, so fields are read by name."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.messages import topics
from uie_ros.messages.images import image_fields
from uie_ros.messages.navigation import navigation_fields
from uie_ros.sonar.pings import PORT, SIDES, STARBOARD, Ping, Trace
from uie_ros.sonar.stream import LONGEST_GAP_S

SOUND_SPEED = 1500.0  # m/s, where the message has none
SAMPLE_KINDS = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
FULL_SCALE = 65535
LEAD = 8  # pings by which navigation goes ahead, since topics do not keep each other's order


def is_picture(message: Any) -> bool:
    return hasattr(message, "data") and (hasattr(message, "encoding") or hasattr(message, "format"))


def holds_pings(message: Any) -> bool:
    """Whether `traces_of` knows its form."""
    fields = ("ping_info", "port_channel", "pwr_results", "pwr_data", "port_pwr_data")
    return any(hasattr(message, field) for field in fields) and not hasattr(message, "ranges")


def traces_of(message: Any, side: str | None) -> dict[str, Trace]:
    """By side. `side` is the topic's, or None for the topic that carries both."""
    if not holds_pings(message):
        raise InputError(f"{type(message).__name__} is not a side-scan ping of a known form")
    if hasattr(message, "port_channel"):
        traces = {name: _smarc(message, getattr(message, f"{name}_channel")) for name in SIDES}
    elif hasattr(message, "port_pwr_data"):
        traces = {name: _omniscan(message, f"{name}_") for name in SIDES}
    else:
        read = _raw_sonar_image if hasattr(message, "ping_info") else _omniscan
        traces = {side or _own_side(message): read(message)}
    if not any(traces.values()):
        raise InputError("the ping has no samples")
    return {name: trace for name, trace in traces.items() if trace}


def _own_side(message: Any) -> str:
    if getattr(message, "side", None) in SIDES:
        return message.side
    turn_deg = getattr(message, "transducer_heading_deg", 0) % 360
    if not turn_deg % 180 > 0:
        raise InputError("the ping holds one side: give it on sonar/port or sonar/starboard")
    return PORT if turn_deg > 180 else STARBOARD


def _raw_sonar_image(message: Any) -> Trace | None:
    image = message.image
    if image.beam_count > 1:
        raise InputError(f"the ping has {image.beam_count} beams, and a side-scan's side has one")
    if image.dtype >= len(SAMPLE_KINDS):
        raise InputError(f"the ping's dtype {image.dtype} is unknown")
    kind = np.dtype((">" if image.is_bigendian else "<") + SAMPLE_KINDS[image.dtype])
    count = len(image.data) // kind.itemsize
    # Some drivers count the samples that were gated out before sample0, and some count none.
    declared = message.samples_per_beam
    if len(image.data) % kind.itemsize or declared not in (0, count, count + message.sample0):
        raise InputError(f"{len(image.data)} bytes do not make {declared} samples of {kind.name}")
    samples = np.frombuffer(image.data, kind).astype(kind.newbyteorder("="))
    speed = message.ping_info.sound_speed or SOUND_SPEED
    step_m = speed / (2 * message.sample_rate) if message.sample_rate else None
    return Trace(samples, step_m, message.sample0) if count else None


def _smarc(message: Any, channel: Any) -> Trace | None:
    if not len(channel):
        return None
    speed = getattr(message, "sound_velocity", 0) or SOUND_SPEED
    return Trace(np.asarray(channel), speed * message.max_duration / 2 / len(channel) or None)


def _omniscan(message: Any, side: str = "") -> Trace | None:
    def field(*names: str) -> Any:
        for name in (prefix + name for prefix in (side, "") for name in names):
            if hasattr(message, name):
                return getattr(message, name)
        return None

    levels: NDArray[np.float32] = np.asarray(field("pwr_results", "pwr_data"), np.float32)
    if field("num_results") not in (None, 0, len(levels)) and len(levels):
        raise InputError(f"the ping has {len(levels)} of its {field('num_results')} samples")
    low_db, high_db = field("min_pwr_db"), field("max_pwr_db")
    if not len(levels):
        return None
    if low_db is None or high_db is None or not -300 < low_db <= high_db < 300:
        raise InputError("the ping's min_pwr_db and max_pwr_db are not a range of decibels")
    step_m = (field("length_mm") or 0) / 1000 / len(levels)
    decibels = low_db + levels * np.float32((high_db - low_db) / FULL_SCALE)
    first = (field("start_mm") or 0) / 1000 / step_m if step_m else 0
    return Trace(
        np.power(10, decibels / 20, dtype=np.float32), step_m or None, first, is_linear=True
    )


class Played(NamedTuple):
    due_s: float  # from the first ping
    stamp_s: float
    topic: str
    type_name: str
    frame_id: str
    fields: dict[str, Any]  # all but the header


def played(pings: Iterable[Ping]) -> Iterator[Played]:
    """A side's samples go as an Image of one row. A gap between lines is cut short."""
    ahead: deque[tuple[float, Ping]] = deque()
    time_s, last_s = 0.0, None
    for ping in pings:
        step_s = 0 if last_s is None else ping.time_s - last_s
        time_s += max(step_s, 1e-4) if abs(step_s) <= LONGEST_GAP_S else LONGEST_GAP_S + 1
        last_s = ping.time_s
        ahead.append((time_s, ping))
        for topic, (type_name, fields) in navigation_fields(ping).items():
            frame_id = ping.pose.frame if ping.pose and topic == topics.ODOMETRY else "sonar"
            yield Played(ahead[0][0], time_s, topic, type_name, frame_id, fields)
        if len(ahead) > LEAD:
            yield from _sides(*ahead.popleft())
    for waiting in ahead:
        yield from _sides(*waiting)


def side_fields(ping: Ping) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each side's topic, and its Image without a header."""
    for topic, trace in zip((topics.PORT, topics.STARBOARD), ping.traces, strict=True):
        if trace:
            row = trace.samples if trace.samples.dtype == np.uint8 else trace.samples.astype("f4")
            yield topic, image_fields(row[None])


def _sides(time_s: float, ping: Ping) -> Iterator[Played]:
    for topic, fields in side_fields(ping):
        yield Played(time_s, time_s, topic, "sensor_msgs/Image", "sonar", fields)
