"""Pings in drivers' messages. Definitions vary between forks, so fields are read by name."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.messages import topics
from uie_ros.messages.images import Message, header_fields, image_fields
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


def ping_messages(pings: Iterable[Ping]) -> Iterator[Message]:
    """As the standard messages that `sonar_node` takes, with stamps that only go forward."""
    ahead: deque[list[Message]] = deque()
    time_ns, last_s = 0, None
    for ping in pings:
        step_s = ping.time_s - (last_s or 0)
        time_ns += round(
            1e9 * (max(step_s, 1e-4) if step_s >= -LONGEST_GAP_S else LONGEST_GAP_S + 1)
        )
        last_s, sides = ping.time_s, []
        due_ns = ahead[0][0].time_ns if ahead else time_ns
        for topic, (type_name, fields) in _ping_fields(ping).items():
            frame_id = ping.pose.frame if ping.pose and topic == topics.ODOMETRY else "sonar"
            fields["header"] = header_fields(time_ns, frame_id)
            if topic in topics.NAVIGATION:
                yield Message(topic, type_name, due_ns, fields)
            else:
                sides.append(Message(topic, type_name, time_ns, fields))
        ahead.append(sides)
        if len(ahead) > LEAD:
            yield from ahead.popleft()
    yield from chain(*ahead)


def as_images(message: Any, side: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """A driver's ping in standard messages, for where its own type is not installed."""
    port, starboard = map(traces_of(message, side).get, SIDES)
    for topic, (_, fields) in _ping_fields(Ping(0, port, starboard)).items():
        if topic != topics.ALTITUDE:
            yield topic, {"header": message.header, **fields}


def _ping_fields(ping: Ping) -> dict[str, tuple[str, dict[str, Any]]]:
    """Its navigation, and then each side as an Image of one row."""
    sides = zip((topics.PORT, topics.STARBOARD), ping.traces, strict=True)
    rows = {
        name: (topics.IMAGE, image_fields(trace.samples[None])) for name, trace in sides if trace
    }
    return navigation_fields(ping) | rows
