"""A bag's camera and sonar on the nodes' input topics, with the headers that were recorded."""

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from uie_ros.io.bags.bag import COMPRESSED_IMAGE, IMAGE, Bag, Message, still_frame, video_decoder
from uie_ros.io.bags.pings import ping_count
from uie_ros.io.bags.roles import Roles, find_roles, of_kind
from uie_ros.io.playlists import Choices, Cue, IsWanted
from uie_ros.messages import topics
from uie_ros.messages.feed import SIDE_OF
from uie_ros.messages.frames import Frame, VideoDecoder, is_video_packet
from uie_ros.messages.images import image_fields
from uie_ros.messages.navigation import navigation_fields
from uie_ros.messages.pings import side_fields, traces_of
from uie_ros.sonar.pings import Ping

LONGEST_PAUSE_S = 30.0  # a clock that was set mid-dive leaves one of years
LOOP_PAUSE_S = 0.1
RANGE_LEAD_S = 0.1  # topics do not keep each other's order

logger = logging.getLogger(__name__)

Sent = tuple[str, Any]  # a topic, and its message's content


class BagPlaylist:
    """Video goes as raw frames. Pings whose type is not installed go as images of one row."""

    def __init__(self, path: Path, choices: Choices) -> None:
        self._bag = bag = Bag(path)
        cameras = [choices.bag_camera] if choices.bag_camera else []
        roles = find_roles(bag, cameras, [name for name in choices.bag_sonar if name])
        inputs = _played(bag, roles, choices.kind)
        self._inputs = {topic: name for name, topic in inputs.items()}
        self.offers: dict[str, str] = {}
        self._plain: set[str] = set()  # the inputs whose pings go as images
        for name, topic in inputs.items():
            logger.info("%s plays on %s", topic, name)
            for message in bag.messages([topic]):
                self._offer(name, message, choices.is_installed(message.type_name))
                break
        bag.take_skips()
        self._told: set[str] = set()
        self._tell(roles.faults())

    def _offer(self, name: str, first: Message, is_installed: bool) -> None:
        if name == topics.CAMERA:
            self.offers[name] = IMAGE  # which RViz shows
        if name in (topics.CAMERA, topics.SONAR) and first.type_name != IMAGE:
            if not is_video_packet(first.content):
                self.offers[name + topics.COMPRESSED] = COMPRESSED_IMAGE
        elif is_installed:
            self.offers[name] = first.type_name
        elif name in topics.NAVIGATION:
            logger.warning("%s is left out: %s is not installed", first.topic, first.type_name)
        else:
            self._plain.add(name)
            self.offers |= dict.fromkeys([name] if name in SIDE_OF else SIDE_OF, IMAGE)
            self.offers[topics.RANGE] = "sensor_msgs/msg/Range"

    def cues(self, start_ns: int, is_wanted: IsWanted) -> Iterator[Cue]:
        camera = next((k for k, name in self._inputs.items() if name == topics.CAMERA), "")
        video, span = video_decoder(self._bag, camera), None
        due_s, time_ns = 0.0, None
        for message in self._bag.messages(self._inputs):
            pause_s = 0 if time_ns is None else (message.time_ns - time_ns) / 1e9
            due_s, time_ns = due_s + min(max(pause_s, 0), LONGEST_PAUSE_S), message.time_ns
            with self._bag.skipping(message.topic):
                for topic, content in self._sent(message, video, is_wanted):
                    yield Cue(due_s, time_ns, topic, content)
                    is_made = topic == topics.RANGE and isinstance(content, dict)
                    if is_made and span != (span := content["range"]):
                        yield Cue(due_s + RANGE_LEAD_S, time_ns, "")
        for frame in video.flush():
            yield Cue(due_s, time_ns or 0, *_raw(frame))
        self._tell([])
        yield Cue(due_s + LOOP_PAUSE_S, time_ns or 0, "")

    def _sent(self, message: Message, video: VideoDecoder, is_wanted: IsWanted) -> Iterator[Sent]:
        name = self._inputs[message.topic]
        if name in self._plain:
            yield from _as_images(message.content, SIDE_OF.get(name))
        elif name == topics.CAMERA and is_video_packet(message.content):
            yield from map(_raw, video(message.content, message.time_ns))
        elif name + topics.COMPRESSED in self.offers:
            yield name + topics.COMPRESSED, message.content
            if name == topics.CAMERA and is_wanted(name):
                yield _raw(still_frame(message))
        elif name in self.offers:
            yield name, message.content

    def _tell(self, faults: list[str]) -> None:
        """Once, however often the bag loops."""
        for problem in faults + self._bag.problems():
            if problem not in self._told:
                logger.warning("%s: %s", self._bag.path, problem)
            self._told.add(problem)


def bag_lengths(path: Path, kind: str) -> dict[str, int]:
    """How many results a replay should bring: as "camera", and of the sonar as "pings"."""
    with closing(Bag(path)) as bag:
        return {
            "camera" if name == topics.CAMERA else "pings": (
                bag.count_on(topic)
                if name in (topics.CAMERA, topics.SONAR)
                else ping_count(bag, topic)
            )
            for name, topic in _played(bag, find_roles(bag), kind).items()
            if name not in topics.NAVIGATION
        }


def _played(bag: Bag, roles: Roles, kind: str) -> dict[str, str]:
    """The bag's topic for each input."""
    cameras, sonars = of_kind(bag, roles, kind)
    return (sonars[0] if sonars else {}) | ({topics.CAMERA: cameras[0]} if cameras else {})


def _raw(frame: Frame) -> Sent:
    return topics.CAMERA, {"header": frame.header, **image_fields(frame.rgb)}


def _as_images(content: Any, side: str | None) -> Iterator[Sent]:
    traces, header = traces_of(content, side), {"header": content.header}
    ping = Ping(0, traces.get("port"), traces.get("starboard"))
    if span := navigation_fields(ping).get(topics.RANGE):
        yield topics.RANGE, header | span[1]
    for topic, fields in side_fields(ping):
        yield topic, header | fields
