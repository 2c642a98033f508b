"""Recorded pings as the standard messages that `sonar_node` takes."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from uie_ros.io import topics
from uie_ros.io.messages import image_fields
from uie_ros.io.navigation_messages import navigation_fields
from uie_ros.sonar.line import LONGEST_GAP_S
from uie_ros.sonar.pings import Ping

LEAD = 8  # pings by which navigation goes ahead, since topics do not keep each other's order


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
