"""ROS 2 bags in the form that Humble and Jazzy both read: metadata version 8."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.convert.converter import default_message
from rosbags.interfaces import Connection, Nodetype
from rosbags.rosbag2 import CompressionFormat, CompressionMode, ReaderError, StoragePlugin, Writer
from rosbags.rosbag2.metadata import parse_qos
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from uie_ros.io.atomic import staged
from uie_ros.io.bags.bag import Record, Topic
from uie_ros.io.bags.storage import Channel
from uie_ros.io.bags.types import MessageType, standard_types
from uie_ros.io.bags.unpacking import Bytes

NO_HASH = "unknown"  # rosbags insists on one, where rosbag2 leaves it empty


class _Database(Sqlite3Writer):
    def __init__(self, path: Path, compression: CompressionMode) -> None:
        self.path = path / f"{re.sub('[%#?]', '_', path.name)}.db3"  # readers take it for a URI
        self.conn = sqlite3.connect(self.path, check_same_thread=False)
        # A draft needs no journal, and large pages write frames several times as fast.
        pragmas = "PRAGMA page_size = 65536; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
        self.conn.executescript(pragmas + self.SQLITE_SCHEMA)
        self.cursor = self.conn.cursor()

    def add_msgtype(self, connection: Connection) -> None:
        if connection.msgdef.data:
            super().add_msgtype(_without_filler(connection))

    def add_connection(self, connection: Connection, offered_qos_profiles: str) -> None:
        super().add_connection(_without_filler(connection), offered_qos_profiles)


def _without_filler(connection: Connection) -> Connection:
    return connection._replace(digest="") if connection.digest == NO_HASH else connection


class BagWriter(Writer):
    STORAGE_PLUGINS = {**Writer.STORAGE_PLUGINS, StoragePlugin.SQLITE3: _Database}  # noqa: RUF012

    def __init__(self, path: Path, storage: str) -> None:
        super().__init__(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
        self._by_topic: dict[tuple[str, str], Connection] = {}

    def declare(self, topic: Topic) -> Connection:
        key = (topic.name, topic.type.name)
        if key not in self._by_topic:
            definition, type_hash = topic.type.description()
            try:
                qos = parse_qos(topic.qos)
            except (ReaderError, LookupError, TypeError):
                qos = []
            added = self.add_connection(
                *key, msgdef=definition, rihs01=type_hash or NO_HASH, offered_qos_profiles=qos
            )
            self._by_topic[key] = self.connections[-1] = _without_filler(added)
        return self._by_topic[key]

    def add(self, record: Record) -> None:
        self.write(self.declare(record.topic), record.time_ns, record.cdr)


@contextmanager
def write_bag(path: Path, storage: str = "sqlite3", compress: bool = False) -> Iterator[BagWriter]:
    """Only MCAP is compressed: Foxglove cannot open a compressed sqlite3 bag."""
    with staged(path) as draft:
        writer = BagWriter(draft, storage)
        if compress and storage == "mcap":
            writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        try:
            with writer:
                yield writer
        except sqlite3.Error as error:
            raise OSError(f"cannot write {path}: {error}") from None


def new_topic(name: str, type_name: str) -> Topic:
    return Topic(name, MessageType(Channel(name, type_name, "cdr")), "")


def serialised(type_name: str, fields: Mapping[str, Any]) -> Bytes:
    """A standard message from its fields. Those left out are zero or empty."""
    return standard_types().serialize_cdr(_message(type_name, fields), type_name)


def _message(type_name: str, given: Any) -> Any:
    if not isinstance(given, Mapping):  # a message already, such as the input's header
        return given
    message = default_message(standard_types(), type_name)
    layout: dict[str, Any] = dict(standard_types().fielddefs[type_name][1])
    for name, value in given.items():
        kind, about = layout[name]
        if kind == Nodetype.NAME:
            value = _message(about, value)
        elif kind != Nodetype.BASE and about[0][0] == Nodetype.NAME:
            value = [_message(about[0][1], item) for item in value]
        elif isinstance(empty := getattr(message, name), np.ndarray):
            value = np.asarray(
                memoryview(value) if isinstance(value, bytes) else value, empty.dtype
            )
        setattr(message, name, value)
    return message
