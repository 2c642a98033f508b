"""ROS 2 bags in the form that Humble and Jazzy both read: metadata version 8.

This is the one place that reaches into rosbags, whose writer has no setting for SQLite's pages or
for a type of unknown hash, and no public reader of QoS.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, ReaderError, StoragePlugin, Writer
from rosbags.rosbag2.metadata import parse_qos
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from uie_ros.io.drafts import staged
from uie_ros.messages.definitions import Record, Topic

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

    def declare(self, topic: Topic) -> None:
        key = (topic.name, topic.type.name)
        if key not in self._by_topic and topic.type.is_ros:
            definition, type_hash = topic.type.description()
            try:
                qos = parse_qos(topic.qos)
            except (ReaderError, LookupError, TypeError):
                qos = []
            added = self.add_connection(
                *key, msgdef=definition, rihs01=type_hash or NO_HASH, offered_qos_profiles=qos
            )
            self._by_topic[key] = self.connections[-1] = _without_filler(added)

    def add(self, record: Record) -> None:
        self.declare(topic := record.topic)
        self.write(self._by_topic[topic.name, topic.type.name], record.time_ns, record.cdr)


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
