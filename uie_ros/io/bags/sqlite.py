"""rosbag2's sqlite3 files."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from uie_ros.io.bags.storage import DAMAGE, Entry, Storage, read_at
from uie_ros.messages.definitions import Channel

MAGIC = b"SQLite format 3\0"
UNSOUND = (sqlite3.DatabaseError, MemoryError)  # a damaged length may ask for gigabytes
DEFINITION_ENCODINGS = ("ros2msg", "ros2idl", "unknown")
TABLE_LEAF = 0x0D
LEAF_HEADER = 8
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
CONSTANTS = {0: None, 8: 0, 9: 1}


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


class Pages:
    """Rows, straight from the leaves (sqlite.org/fileformat2.html). The pages that lead to a leaf
    may be written long after it, so a cut file's tree loses rows that are still there.
    """

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            header = file.read(32).ljust(32, b"\0")
        size, reserved, count = struct.unpack(">16xH2xB7xI", header)
        self.size = 65536 if size == 1 else max(size, 512)
        self.declared_size = count * self.size
        self._usable, self._file_size = self.size - reserved, path.stat().st_size

    def rows(self, file: BinaryIO, first: int, size: int) -> Iterator[tuple[int, list[Any]]]:
        """The id and columns of each whole row that starts in these pages."""
        pages = read_at(file, first, size)
        for at in range(0, len(pages) - LEAF_HEADER, self.size):
            if pages[at] != TABLE_LEAF:
                continue
            page = pages[at : at + self.size]
            for cell in range(int.from_bytes(page[3:5], "big")):
                with suppress(*DAMAGE):
                    (offset,) = struct.unpack_from(">H", page, LEAF_HEADER + 2 * cell)
                    length, offset = _varint(page, offset)
                    key, offset = _varint(page, offset)
                    yield key, _columns(self._payload(file, page[offset:], length))

    def _payload(self, file: BinaryIO, cell: memoryview, length: int) -> memoryview:
        """What does not fit the leaf is in a chain of overflow pages."""
        local, least = length, (self._usable - 12) * 32 // 255 - 23
        if length > self._usable - 35:
            local = least + (length - least) % (self._usable - 4)
            local = local if local <= self._usable - 35 else least
        if len(cell) < local or length > self._file_size:
            raise EOFError
        payload, link = bytearray(cell[:local]), cell[local:]
        while len(payload) < length:
            (number,) = struct.unpack_from(">I", link)
            wanted = 4 + min(length - len(payload), self._usable - 4)
            if not number or len(link := read_at(file, (number - 1) * self.size, wanted)) < wanted:
                raise EOFError
            payload += link[4:]
        return memoryview(payload)


def _columns(record: memoryview) -> list[Any]:
    start, at = _varint(record, 0)
    header_end, columns = start, list[Any]()
    while at < header_end:
        kind, at = _varint(record, at)
        size = (kind - 12) // 2 if kind >= 12 else INTEGER_BYTES.get(kind, 0)
        value, start = record[start : start + size], start + size
        if kind >= 12:
            columns.append(str(value, "utf-8") if kind % 2 else value)
        else:
            columns.append(int.from_bytes(value, "big", signed=True) if size else CONSTANTS[kind])
    return columns


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index in range(at, at + 8):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    return value << 8 | data[at + 8], at + 9
