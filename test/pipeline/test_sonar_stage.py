"""The stage on a made-up clock, with links that lag and stall."""

from types import SimpleNamespace as Fields

import numpy as np
import pytest
from samples import filled, image_content, odometry_at
from sensor_msgs.msg import Image
from sonar_samples import assert_found, survey

from uie_ros.messages import topics
from uie_ros.messages.contacts import ContactMessages
from uie_ros.parameters import Settings
from uie_ros.pipeline.sonar import SonarStage
from uie_ros.sonar.contacts import Contact
from uie_ros.sonar.navigation import Pose

PINGS, TARGETS = survey(pings=300, rate_hz=20.0)


def stamped(kind, time_s, fields):
    stamp = {"sec": 100 + int(time_s), "nanosec": int(time_s % 1 * 1e9)}
    return filled(kind(), {"header": {"stamp": stamp, "frame_id": "odom"}, **fields})


def play(segment, arrival=lambda time_s, topic: time_s, skew_s=0, fix_every=2):
    events = [(tick / 10, None, None) for tick in range(300)]
    for index, ping in enumerate(PINGS):
        for topic, trace in zip((topics.PORT, topics.STARBOARD), ping.traces, strict=True):
            fields = image_content(trace.samples[None].astype(np.float32))
            message = stamped(Image, ping.time_s + skew_s * (topic == topics.STARBOARD), fields)
            events.append((arrival(ping.time_s, topic), topic, message))
        if not index % fix_every or ping is PINGS[-1]:
            message = odometry_at(ping.pose, stamped(Image, ping.time_s, {}).header)
            events.append((arrival(ping.time_s, "odom"), "odom", message))
    stage, result = (
        SonarStage(
            Settings(range_m=24, sonar_model=str(segment.bundle.folder)), lambda topic: False
        ),
        Fields(waits=[], places=[]),
    )
    for now_s, topic, message in sorted(events, key=lambda event: event[0]):
        for output, fields in stage.take(topic, message, now_s) if topic else stage.tick(now_s):
            if output == topics.LABELS:
                stamp = fields["header"].stamp
                result.waits.append(now_s + 100 - stamp.sec - stamp.nanosec / 1e9)
            elif output == topics.CONTACTS:
                result.places += list(
                    np.frombuffer(fields["data"], "f4").reshape(fields["width"], -1)[:, :2]
                )
    return result


def test_at_20_hz_every_ping_is_labelled_within_a_second(segment):
    waits = play(segment).waits
    assert (len(waits), max(waits) <= 1) == (len(PINGS), True)


@pytest.mark.parametrize(
    "trouble",
    [
        {"arrival": lambda time_s, topic: time_s + 0.7 * (topic == topics.STARBOARD)},
        {"arrival": lambda time_s, topic: time_s + 3.5 * (topic == "odom")},
        {"arrival": lambda time_s, topic: max(time_s, 6.7) if time_s > 3.7 else time_s},
        {"skew_s": 20},
        {"fix_every": 120},
    ],
    ids=["late side", "late navigation", "stall", "two clocks", "slow fixes"],
)
def test_each_object_is_reported_once_and_in_its_place(segment, trouble):
    result = play(segment, **trouble)
    assert len(PINGS) <= len(result.waits) <= len(PINGS) + 20
    assert_found(result.places, TARGETS)


@pytest.mark.parametrize(("is_ned", "xyz"), [(False, [1, 2, -30]), (True, [2, 1, 30])])
def test_contacts_are_published_in_the_odometrys_own_convention(is_ned, xyz):
    place = Pose("world", 1, 2, 0, up_m=-30, is_ned=is_ned)
    contacts = [Contact(1, "port", 0.5, 0, 0, 1, 1, 1, False, height_m=2, place=place)]
    header = stamped(Image, 0, {}).header
    (cloud,), (markers,) = (
        ContactMessages().clouds(contacts, header),
        ContactMessages().markers(contacts, header),
    )
    assert np.frombuffer(cloud["data"], "f4")[:3].tolist() == xyz
    assert list(markers["markers"][0]["pose"]["position"].values()) == [*xyz[:2], xyz[2] * 29 / 30]
