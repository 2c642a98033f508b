"""What `replay_node` sends of a recording, and on which topics."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from uie_ros import parameters
from uie_ros.codecs.pixels import as_rgb
from uie_ros.io.recording import Recording
from uie_ros.messages import topics
from uie_ros.messages.feed import SIDE_OF
from uie_ros.messages.frames import FrameDecoder, is_video_packet
from uie_ros.messages.images import Frame, Message, header_fields, image_fields
from uie_ros.messages.pings import as_images
from uie_ros.messages.topics import without_transport
from uie_ros.nodes.message_types import is_installed

CONTEXT_TYPES = ("sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage")

Sent = tuple[str, Any]  # a topic, and a dict of its message's fields or an object that has them

logger = logging.getLogger(__name__)


class Playback:
    """One camera and one sonar go to the nodes' inputs. Every camera of a bag, their calibrations
    and the transforms also go to the topics that they were recorded on.

    `resolve` gives a topic's name after remapping, and `is_wanted` whether it has a subscriber.
    """

    def __init__(
        self, recording: Recording, resolve: Callable[[str], str], is_wanted: Callable[[str], bool]
    ) -> None:
        self.recording, self._resolve, self._is_wanted = recording, resolve, is_wanted
        self.offers: dict[str, str] = {}  # each topic's type
        self._routes: dict[str, Callable[[Message], Iterator[Sent]]] = {}
        self._decoders: dict[FrameDecoder, list[str]] = {}
        self.makes_ranges = False  # out of a driver's pings, which must not overtake them
        self._types = recording.types
        self._add_cameras()
        for name, topic in recording.sonars[0].inputs.items() if recording.sonars else ():
            self._add_sonar_input(name, topic)
        for other in recording.sonars[1:]:
            logger.warning("%s is left out: name it in bag_sonar to play it", other.name)
        footage = next(iter(recording.cameras + recording.waterfalls), None)
        self.last_pause_s = 1 / footage.rate_hz if footage and not recording.has_topics else 0.1

    def messages(self, start_ns: int) -> Iterator[tuple[int, int, str, Any]]:
        """Each one's time in the recording and on /clock, its topic and its content."""
        first_ns, time_ns, clock_ns = None, 0, start_ns
        # Pings keep their spacing at any rate, so that their results do too.
        rate = 1 if self.recording.lines else self.recording.settings[parameters.RATE]
        for message in self.recording.messages(self._routes):
            time_ns = clock_ns = message.time_ns
            first_ns = time_ns if first_ns is None else first_ns
            if not self.recording.has_topics:  # it is stamped with the time of play
                stamp, frame_id = message.content["header"].values()
                stamp_ns, clock_ns = (
                    start_ns + round((one - first_ns) / rate)
                    for one in (10**9 * stamp["sec"] + stamp["nanosec"], time_ns)
                )
                message.content["header"] = header_fields(stamp_ns, frame_id)
            with self.recording.problems.skipping(message.topic):
                yield from (
                    (time_ns, clock_ns, *one) for one in self._routes[message.topic](message)
                )
        for decoder, names in self._decoders.items():
            yield from ((time_ns, clock_ns, *one) for one in _raw(decoder.flush(), names))
        self.recording.warn()

    def _add_cameras(self) -> None:
        cameras = [camera.inputs[topics.CAMERA] for camera in self.recording.cameras]
        target = without_transport(self._resolve(topics.CAMERA))
        beside = _info_of(target)
        cameras.sort(key=lambda one: (without_transport(one) != target, _info_of(one) != beside))
        for topic in cameras:
            own = without_transport(topic)
            names = [topics.CAMERA] * (topic == cameras[0])
            names += [own] * (self.recording.has_topics and self._resolve(own) != target)
            if names:
                self._add_pictures(topic, names)
            else:
                logger.warning("%s is left out: %s plays in its place", topic, cameras[0])
        for topic, type_name in self._types.items():
            if type_name in CONTEXT_TYPES:
                is_first = cameras and topic == _info_of(cameras[0]) and beside not in self._types
                self._add_copies(topic, [topic, beside] if is_first else [topic])

    def _add_pictures(self, topic: str, names: list[str]) -> None:
        """Video plays as raw frames. A camera's JPEG plays as it is, and raw too for RViz."""
        if self._types[topic] == topics.IMAGE:
            return self._add_copies(topic, names)
        is_video = is_video_packet(next(self.recording.messages([topic])).content)
        packed = [] if is_video else [name + topics.COMPRESSED for name in names]
        raw = [name for name in names if name != topics.SONAR]
        self.offers |= dict.fromkeys(raw, topics.IMAGE)
        self.offers |= dict.fromkeys(packed, topics.COMPRESSED_IMAGE)
        self._decoders[decoder := FrameDecoder(partial(self.recording.problems.skip, topic))] = raw

        def route(message: Message) -> Iterator[Sent]:
            yield from ((name, message.content) for name in packed)
            if is_video or any(map(self._is_wanted, raw)):
                yield from _raw(decoder(message.content, message.time_ns), raw)

        self._routes[topic] = route
        logger.info("%s plays on %s", topic, " and ".join(names))
        return None

    def _add_sonar_input(self, name: str, topic: str) -> None:
        if name == topics.SONAR:
            self._add_pictures(topic, [name])
        elif name in topics.NAVIGATION or is_installed(self._types[topic]):
            self._add_copies(topic, [name])
        else:
            self.offers |= dict.fromkeys([name] if name in SIDE_OF else SIDE_OF, topics.IMAGE)
            self.offers[topics.RANGE], self.makes_ranges = topics.RANGE_TYPE, True
            self._routes[topic] = lambda message: as_images(message.content, SIDE_OF.get(name))
            logger.info("%s plays on %s, as images", topic, name)

    def _add_copies(self, topic: str, names: list[str]) -> None:
        if not is_installed(type_name := self._types[topic]):
            logger.warning("%s is left out: %s is not installed", topic, type_name)
            return
        self.offers |= dict.fromkeys(names, type_name)
        self._routes[topic] = lambda message: ((name, message.content) for name in names)
        logger.info("%s plays on %s", topic, " and ".join(names))


def _info_of(camera: str) -> str:
    return f"{without_transport(camera).rpartition('/')[0]}/camera_info"


def _raw(frames: list[Frame], names: list[str]) -> Iterator[Sent]:
    for frame in frames:
        fields = {"header": frame.header, **image_fields(as_rgb(frame.picture))}
        yield from ((name, fields) for name in names)
