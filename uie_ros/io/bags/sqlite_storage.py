"""rosbag2's sqlite3 files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from uie_ros.io.bags.sqlite_pages import Pages
from uie_ros.io.bags.storage import DAMAGE, Channel, Entry, Storage

MAGIC = b"SQLite format 3\0"
UNSOUND = (sqlite3.DatabaseError, MemoryError)  # a damaged length may ask for gigabytes
DEFINITION_ENCODINGS = ("ros2msg", "ros2idl", "unknown")


class SqliteStorage(Storage):
    """SQLite reads a sound file. It refuses all of a cut one, which is read page by page."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._pages = Pages(path)
        self._definitions: dict[str, str] = {}
        log = path.with_name(f"{path.name}-wal")
        # Neither way writes beside the file. The first also reads the log that a recorder with
        # the `resilient` preset leaves, which holds its last messages.
        has_log = log.is_file() and log.stat().st_size > 0
        self._uri = path.absolute().as_uri() + (
            "?mode=ro&vfs=unix-none" if has_log else "?immutable=1"
        )
        self._is_sound = False
        if has_log or self._pages.declared_size == self.size:
            with suppress(*UNSOUND, TypeError, *DAMAGE):
                self._query()
                self._is_sound = True
        if not self._is_sound:
            self._salvage()
            self.damage = "is damaged" if self._pages.declared_size == self.size else "is cut off"
        for key, channel in self.channels.items():
            self.channels[key] = channel._replace(
                definition=self._definitions.get(channel.type_name, "")
            )

    def _connect(self) -> "closing[sqlite3.Connection]":
        database = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        return closing(database)

    def _query(self) -> None:
        with self._connect() as database:
            for key, *columns in database.execute("SELECT * FROM topics"):
                self._note(key, columns)
            if database.execute("PRAGMA table_info(message_definitions)").fetchall():
                for key, *columns in database.execute("SELECT * FROM message_definitions"):
                    self._note(key, columns)
            totals = database.execute(
                "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY 1"
            ).fetchall()
        for key, count, start_ns, end_ns in totals:
            self.counts[key] = count
            self.start_ns, self.end_ns = min(self.start_ns, start_ns), max(self.end_ns, end_ns)

    def _salvage(self) -> None:
        self.counts.clear()
        self.channels = {key: one for key, one in self.channels.items() if self._is_sound}
        with self.path.open("rb") as file:
            self.scan(file, iter(range(0, self.size + self._pages.size, self._pages.size)), 0)

    def entries(self, wanted: set[int]) -> Iterator[Entry]:
        done_ns, done_then = -(2**63), 0  # the last time given, and how many entries had it
        if self._is_sound:
            with suppress(*UNSOUND), self._connect() as database:
                for entry in map(Entry._make, database.execute(_selection(wanted))):
                    done_ns, done_then = entry.time_ns, 1 + done_then * (entry.time_ns == done_ns)
                    yield entry
                return
            declared = self.counts.copy()
            self._salvage()
            self._is_sound, self.counts = False, declared
        for entry in super().entries(wanted):
            done_then -= entry.time_ns == done_ns
            if entry.time_ns > done_ns or (entry.time_ns == done_ns and done_then < 0):
                yield entry

    def parse(self, file: BinaryIO, first: int, size: int) -> Iterator[Entry]:
        """A page does not name its table, but the types of a row's columns tell."""
        for key, row in self._pages.rows(file, first, size):
            match row:
                case [None, int(channel), int(time_ns), memoryview() as data]:
                    yield Entry(time_ns, channel, data)
                case [None, str(), str(), str(), *_]:
                    self._note(key, row[1:])

    def _note(self, key: int, columns: list[Any]) -> None:
        """A row of the topics, whose columns grew with the versions, or of the definitions."""
        if not all(isinstance(column, str) for column in columns[:5]):
            raise ValueError("the row is damaged")
        if columns[1] in DEFINITION_ENCODINGS:
            self._definitions[columns[0]] = columns[2]
        else:
            name, type_name, encoding, qos, type_hash, *_ = *columns, "", ""
            self.channels.setdefault(key, Channel(name, type_name, encoding, "", type_hash, qos))


def _selection(channels: set[int]) -> str:
    return (
        "SELECT timestamp, topic_id, data FROM messages "
        f"WHERE topic_id IN ({', '.join(map(str, channels))}) AND typeof(data) = 'blob' "
        "AND typeof(timestamp) = 'integer' ORDER BY timestamp, id"
    )
