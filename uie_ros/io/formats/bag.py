"""A ROS 1 or ROS 2 bag."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, pairwise, tee
from pathlib import Path
from statistics import median
from typing import Any

from uie_ros.io.bags.files import is_bag
from uie_ros.io.recording import Footage, Line, NoStreamError, Recording
from uie_ros.messages import topics
from uie_ros.messages.feed import PingFeed
from uie_ros.messages.images import Frame, Message, echoes_of, seconds_of
from uie_ros.messages.navigation import RecordedNavigation
from uie_ros.parameters import BAG_CAMERA, BAG_SONAR, MSGS, RESENT
from uie_ros.sonar.pings import Ping

MAGICS = (b"#ROSBAG", b"\x89MCAP")  # SQLite's would take any database in a folder for a bag


class BagRecording(Recording):
    has_topics = True
    _bag: Any = None

    @classmethod
    def recognises(cls, path: Path, start: bytes) -> bool:
        others = [kind for kind in Recording.__subclasses__() if kind is not cls]
        return start.startswith(MAGICS) or is_bag(
            path, lambda one: one.is_dir() or any(kind.recognises(one, b"") for kind in others)
        )

    def open(self) -> None:
        from uie_ros.io.bags.bag import Bag, camera_frames
        from uie_ros.io.bags.roles import find_roles

        self._bag = bag = Bag(self.path, [Path(folder) for folder in self.settings[MSGS]])
        self._roles = roles = find_roles(bag, self.settings[BAG_CAMERA], self.settings[BAG_SONAR])
        self.problems, self.is_compressed = bag.problems, bag.is_compressed
        self.problems.notes += roles.faults()
        for topic in roles.cameras:
            self.cameras.append(self._footage({topics.CAMERA: topic}, partial(camera_frames, bag)))
        for inputs in roles.sonars:
            if topics.SONAR in inputs and not self.settings[RESENT]:
                self.waterfalls.append(self._footage(inputs, self._waterfalls))
                continue
            names = sorted(inputs[name] for name in topics.SONAR_INPUTS if name in inputs)
            rows = getattr(next(bag.messages(names[:1])).content, "height", 1)
            length = bag.count_on(names[0]) * (1 if self.settings[RESENT] else rows)
            read = partial(self._pings, inputs)
            self.lines.append(Line(" and ".join(names), length, read, inputs=inputs))

    def close(self) -> None:
        if self._bag:
            self._bag.close()

    def refusal(self, fault: str) -> NoStreamError:
        return NoStreamError(self._roles.explaining(self._bag, fault))

    def locator(self) -> Callable[[Frame], dict[str, float]]:
        inputs = self._roles.navigation
        navigation = RecordedNavigation(self.settings, inputs, self.messages(inputs.values()))

        def locate(frame: Frame) -> dict[str, float]:
            place = navigation.around(frame.time_ns).place
            return place(frame.stamp_s or -1e9) or place(frame.time_ns / 1e9)

        return locate

    @cached_property
    def types(self) -> dict[str, str]:
        return {
            one.name: one.type.name for one in self._bag.topics if one.count and not one.is_stray
        }

    def messages(self, names: Collection[str]) -> Iterator[Message]:
        return self._bag.messages(names)

    def as_bag(self) -> tuple[list[Any], Iterator[Any], int]:
        return self._bag.topics, self._bag.records(), self._bag.count

    def _footage(self, inputs: dict[str, str], read: Callable[[str], Iterator[Frame]]) -> Footage:
        count = self._bag.count_on(topic := next(iter(inputs.values())))
        times = [one.time_ns for one in islice(self._bag.records([topic]), 8)]
        rate_hz = 1e9 / max(median([b - a for a, b in pairwise(times)] or [0]), 1)
        rate_hz = rate_hz if 0.1 < rate_hz < 1000 else 10
        frames = partial(read, topic)
        return Footage(topic, count, rate_hz, frames, start_ns=self._bag.start_ns, inputs=inputs)

    def _waterfalls(self, topic: str) -> Iterator[Frame]:
        for _, _, time_ns, content in self.messages([topic]):
            with self.problems.skipping(topic):
                yield Frame(time_ns, content.header, echoes_of(content), seconds_of(content.header))

    def _pings(self, inputs: dict[str, str]) -> Iterator[Ping]:
        """As `sonar_node` makes them, but that here the navigation can be read ahead."""
        messages, ahead = tee(self.messages(inputs.values()))
        feed, navigation = PingFeed(self.settings), RecordedNavigation(self.settings, inputs, ahead)
        names = {topic: name for name, topic in inputs.items()}
        for topic, _, time_ns, content in messages:
            locate = navigation.around(time_ns).locate
            with self.problems.skipping(topic):
                pings = feed.take(names[topic], content, time_ns / 1e9)
                yield from (replace(ping, pose=locate(ping)) for ping in pings)
        yield from (replace(ping, pose=navigation.locate(ping)) for ping in feed.release())
