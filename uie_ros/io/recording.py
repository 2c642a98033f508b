"""Any recording as its cameras and side-scans, or as messages in time order."""

import heapq
import logging
import re
import threading
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from uie_ros.errors import InputError
from uie_ros.messages import topics
from uie_ros.messages.images import Frame, Message, header_fields, image_fields, jpeg_fields
from uie_ros.messages.pings import ping_messages
from uie_ros.parameters import Settings
from uie_ros.sonar.pings import Ping

COPY_QUALITY = 95

logger = logging.getLogger(__name__)


class Problems:
    """What is amiss with a recording, gathered while it is read and told once."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._told: set[str] = set()
        self._skipped: dict[tuple[str, str], tuple[int, str]] = {}
        self._counting = threading.Lock()

    @contextmanager
    def skipping(self, topic: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.skip(topic, str(error))

    def skip(self, topic: str, cause: str, count: int = 1) -> None:
        kind = (topic, re.sub(r"\d+", "", cause))  # sizes differ from one bad message to the next
        with self._counting:
            before, first_cause = self._skipped.get(kind, (0, cause))
            self._skipped[kind] = (before + count, first_cause)

    def take_skips(self) -> list[tuple[str, int, str]]:
        """Each topic, count and cause since the last call."""
        skipped, self._skipped = self._skipped, {}
        return [(topic, count, cause) for (topic, _), (count, cause) in sorted(skipped.items())]

    def take(self) -> list[str]:
        """Those that have not been told before."""
        skips = [f"skipped {count} on {topic}: {why}" for topic, count, why in self.take_skips()]
        news = [one for one in dict.fromkeys(self.notes + skips) if one not in self._told]
        self._told.update(news)
        return news


class NoStreamError(InputError):
    """A sound recording, which holds nothing of the wanted kind."""


@dataclass
class Footage:
    """A camera's frames, as 8-bit RGB; or a sonar's waterfalls, as they were stored."""

    name: str
    length: int  # about
    rate_hz: float
    read: Callable[[], Iterable[Frame]]
    is_video: bool = True  # each frame follows from the last
    files: Sequence[Path] = ()  # where each frame is a file of its own
    start_ns: int = 0  # of the recording
    video: Any = None  # the `VideoReader`, where the frames have sound and tags beside them
    inputs: dict[str, str] = field(default_factory=dict)  # the topic for each of a node's inputs

    def numbered(self, chosen: Container[int] | None = None) -> Iterator[tuple[int, Frame]]:
        """From 0: the chosen frames, or all."""
        return (one for one in enumerate(self.read()) if chosen is None or one[0] in chosen)


@dataclass
class Line:
    """A side-scan's pings, each with its pose where that is known."""

    name: str
    length: int  # about
    read: Callable[[], Iterable[Ping]]
    samples: int = 0  # in all, where that is known beforehand
    inputs: dict[str, str] = field(default_factory=dict)


class Recording:
    """A format says which paths it `recognises`, and fills in its streams when it `open`s one."""

    rank: ClassVar[int] = 0  # formats that are slow or unsure to recognise are asked later
    usual_kinds: ClassVar[tuple[str, ...]] = ("camera", "sonar")  # for a search of a folder
    gathers_files: ClassVar[bool] = False  # a folder's files of this format are one recording
    has_topics: ClassVar[bool] = False  # it holds ROS messages, with their own names and stamps

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings = path, settings
        self.cameras: list[Footage] = []
        self.waterfalls: list[Footage] = []
        self.lines: list[Line] = []
        self.problems = Problems()
        self.is_compressed = False
        self.packs_frames = False  # frames become JPEG messages, as raw ones would fill a disk

    @property
    def sonars(self) -> list[Footage | Line]:
        return [*self.lines, *self.waterfalls]

    @classmethod
    def recognises(cls, path: Path, start: bytes) -> bool:
        """`start` is the first bytes of a file, and empty for a folder."""
        raise NotImplementedError

    def open(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Let go of what `open` took."""

    def refusal(self, fault: str) -> NoStreamError:
        return NoStreamError(f"{self.path} {fault}")

    def warn(self) -> None:
        for problem in self.problems.take():
            logger.warning("%s: %s", self.path, problem)

    def locator(self) -> Callable[[Frame], dict[str, float]]:
        """Tells what is known of where each frame was taken, when asked in their order."""
        return lambda frame: {}

    @cached_property
    def types(self) -> dict[str, str]:
        """Each topic's. Streams that have no topics are given the nodes' own."""
        types = {}
        for name, streams in ((topics.CAMERA, self.cameras), (topics.SONAR, self.waterfalls)):
            is_packed = self.packs_frames and name == topics.CAMERA
            for index, footage in enumerate(streams):
                footage.inputs = {name: _topic(name, index) + topics.COMPRESSED * is_packed}
                types[footage.inputs[name]] = topics.COMPRESSED_IMAGE if is_packed else topics.IMAGE
        for index, line in enumerate(self.lines):
            for name, type_name in {one[:2]: None for one in ping_messages(line.read())}:
                line.inputs[name] = _topic(name, index)
                types[line.inputs[name]] = type_name
        return types

    def messages(self, names: Collection[str]) -> Iterator[Message]:
        """Those of these topics, in time order."""
        streams = [*map(self._of_footage, self.cameras + self.waterfalls)]
        streams += map(self._of_line, self.lines)
        merged = heapq.merge(*streams, key=lambda message: message.time_ns)
        return (message for message in merged if message.topic in names)

    def as_bag(self) -> tuple[list[Any], Iterator[Any], int]:
        """Its `Topic`s, all of its messages as `Record`s, and about how many they are."""
        from uie_ros.messages.definitions import Topic

        if any(one.video or one.files for one in self.cameras + self.waterfalls):
            self.problems.notes.append("only its pictures are copied, not any sound or tags")
        own = {name: Topic.standard(name, type_name) for name, type_name in self.types.items()}
        records = (own[one.topic].record(one.time_ns, one.content) for one in self.messages(own))
        count = sum(one.length * len(one.inputs) for one in self.cameras + self.sonars)
        return [*own.values()], records, count

    def _of_footage(self, footage: Footage) -> Iterator[Message]:
        ((name, topic),) = footage.inputs.items()
        for frame in footage.read():
            is_raw = self.types[topic] == topics.IMAGE
            picture = frame.picture
            fields = image_fields(picture) if is_raw else jpeg_fields(picture, COPY_QUALITY)
            fields["header"] = header_fields(max(frame.time_ns, 0), name.partition("/")[0])
            yield Message(topic, self.types[topic], frame.time_ns, fields)

    def _of_line(self, line: Line) -> Iterator[Message]:
        return (one._replace(topic=line.inputs[one.topic]) for one in ping_messages(line.read()))


def name_of(stream: Footage | Line) -> str:
    """For the names of its files, where a recording has several."""
    return re.sub(r"\W+", "-", topics.without_transport(stream.name)).strip("-")


def _topic(name: str, index: int) -> str:
    return f"/stream_{index + 1}/{name}" if index else f"/{name}"
