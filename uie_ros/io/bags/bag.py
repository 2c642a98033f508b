"""A ROS 1 or ROS 2 bag, read as a ROS 2 bag's topics and messages."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path

from uie_ros.codecs.pixels import SteadyRgb
from uie_ros.errors import InputError
from uie_ros.io.bags import mcap, ros1, sqlite
from uie_ros.io.bags.files import read_metadata, start_of, storage_files
from uie_ros.io.bags.storage import ZSTD_MAGIC, Storage, unpack_file, unpack_message
from uie_ros.io.drafts import scratch_folder
from uie_ros.io.recording import Problems
from uie_ros.messages.definitions import MessageType, Record, Topic
from uie_ros.messages.frames import FrameDecoder
from uie_ros.messages.images import Frame, Message
from uie_ros.messages.topics import holds_pictures

STORAGES = {
    ros1.MAGIC: ros1.Ros1Storage,
    mcap.MAGIC: mcap.McapStorage,
    sqlite.MAGIC: sqlite.SqliteStorage,
}


class Bag:
    """`folders` hold `.msg` files of types that the bag does not define."""

    def __init__(self, path: Path, folders: Sequence[Path] = ()) -> None:
        self.path = path
        for folder in filterfalse(Path.is_dir, folders):
            raise InputError(f"{folder} is not a folder of .msg files: check the path")
        self.problems = Problems()
        files, self.problems.notes = storage_files(path)
        self._scratch = ExitStack()
        self._parts: list[tuple[Storage, dict[int, Topic]]] = []
        self.is_compressed = False
        topics: dict[tuple[str, str], Topic] = {}
        for storage in self._storages(files):
            by_id = {}
            for key, channel in storage.channels.items():
                name = "/" + channel.topic.lstrip("/")
                topic = Topic(name, MessageType(channel, folders), channel.qos)
                by_id[key] = topics.setdefault((name, channel.type_name), topic)
                by_id[key].count += storage.counts[key]
            if nameless := sum(n for key, n in storage.counts.items() if key not in by_id):
                self.problems.notes.append(f"{nameless} messages of lost topics are left out")
            self._parts += [(storage, by_id)] if any(storage.counts.values()) else []
        self._parts.sort(key=lambda part: part[0].start_ns)
        self.topics = sorted(topics.values(), key=lambda topic: topic.name)
        _mark_strays(self.topics)
        self.count = sum(topic.count for topic in self.topics)
        self.start_ns = min((storage.start_ns for storage, _ in self._parts), default=0)
        self.end_ns = max((storage.end_ns for storage, _ in self._parts), default=0)
        declared = read_metadata(path).get("message_count")
        if isinstance(declared, int) and declared > self.count:
            self.problems.notes.append(
                f"{self.count} of the {declared} messages in its metadata are there"
            )

    def close(self) -> None:
        self._scratch.close()

    def count_on(self, name: str) -> int:
        return sum(topic.count for topic in self.topics if topic.name == name)

    def records(self, names: Collection[str] | None = None) -> Iterator[Record]:
        """These topics' messages, or all, in time order and serialised as ROS 2 has them."""
        runs: list[tuple[int, list[Iterator[Record]]]] = []  # of parts that do not overlap in time
        for storage, by_id in self._parts:
            wanted = {k: one for k, one in by_id.items() if names is None or one.name in names}
            run = next((run for run in runs if run[0] <= storage.start_ns), None)
            runs = [other for other in runs if other is not run]
            runs.append((storage.end_ns, [*(run[1] if run else []), self._read(storage, wanted)]))
        streams = [(record for part in parts for record in part) for _, parts in runs]
        return heapq.merge(*streams, key=lambda record: record.time_ns)

    def messages(self, names: Collection[str] | None = None) -> Iterator[Message]:
        """The same, decoded. One that cannot be is skipped and counted."""
        for record in self.records(names):
            with self.problems.skipping(record.topic.name):
                yield record.decoded()

    def _read(self, storage: Storage, wanted: dict[int, Topic]) -> Iterator[Record]:
        missing = Counter({key: storage.counts[key] for key in wanted})
        for time_ns, key, data in storage.entries(set(wanted)) if missing.total() else ():
            missing[key] -= 1
            with self.problems.skipping(wanted[key].name):
                if data[:4] == ZSTD_MAGIC and storage.channels[key].encoding == "cdr":
                    self.is_compressed = True
                    data = unpack_message(data)
                yield Record(wanted[key], time_ns, wanted[key].type.as_cdr(data))
        self.is_compressed |= storage.is_compressed
        cause = storage.refusal or "that part of the file is damaged"
        for key, count in (+missing).items():
            self.problems.skip(wanted[key].name, cause, count)

    def _storages(self, files: list[Path]) -> Iterator[Storage]:
        for file in files:
            is_archive = start_of(file).startswith(ZSTD_MAGIC)
            plain = file
            if is_archive:
                plain = self._scratch.enter_context(scratch_folder()) / file.stem
                unpack_file(file, plain)
            start = start_of(plain)
            kind = next((kind for magic, kind in STORAGES.items() if start.startswith(magic)), None)
            if kind is None:
                cause = "is not a ROS bag (ROS 1, MCAP or sqlite3)"
                if not start.strip(b"\0"):
                    cause = "is cut off before its first message" if is_archive else "is empty"
                if len(files) == 1:
                    raise InputError(f"{file} {cause}")
                self.problems.notes.append(f"{file.name} {cause}")
                continue
            storage = kind(plain)
            self.is_compressed |= is_archive or storage.is_compressed
            if storage.damage:
                span_s = max(storage.end_ns - storage.start_ns, 0) / 1e9
                name = "the file" if file == self.path else file.name
                self.problems.notes.append(
                    f"{name} {storage.damage}: recovered {storage.counts.total()} messages "
                    f"({span_s:.1f} s)"
                )
            self.problems.notes += [storage.refusal] if storage.refusal else []
            yield storage


def _mark_strays(topics: list[Topic]) -> None:
    """Of the types under one name, only pictures are decoded, or else the commonest."""
    pictures = {one for one in topics if one.count and holds_pictures(one.type.name)}
    ranked = sorted(topics, key=lambda one: (one in pictures, one.count))
    usual = {one.name: one for one in ranked}
    for topic in topics:
        topic.is_stray = topic not in pictures and topic is not usual[topic.name]


def camera_frames(bag: Bag, topic: str) -> Iterator[Frame]:
    """As 8-bit RGB. A message that gives no frame is skipped and counted."""
    decode, as_rgb = FrameDecoder(partial(bag.problems.skip, topic)), SteadyRgb()
    for message in chain(bag.messages([topic]), [None]):
        with bag.problems.skipping(topic):
            frames = decode(message.content, message.time_ns) if message else decode.flush()
            yield from (frame._replace(picture=as_rgb(frame.picture)) for frame in frames)
