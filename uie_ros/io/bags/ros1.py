"""ROS 1 bags, format 2.0."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from uie_ros.errors import InputError
from uie_ros.io.bags.storage import BLOCK_BYTES, DAMAGE, LATCHED, Block, Entry, Storage, read_at
from uie_ros.messages.definitions import Bytes, Channel

MAGIC = b"#ROSBAG V2.0\n"
LENGTH = struct.Struct("<I")
MESSAGE, CHUNK, CONNECTION = 2, 5, 7  # a record's `op`


class Header(dict[str, bytes]):
    """A record's fields, which are stored as name=value."""

    def __init__(self, data: Bytes = b"") -> None:
        at = 0
        while at < len(data):
            end = at + LENGTH.size + LENGTH.unpack_from(data, at)[0]
            name, value = bytes(data[at + LENGTH.size : end]).split(b"=", 1)
            self[name.decode()], at = value, end

    def number(self, name: str) -> int:
        return int.from_bytes(self[name], "little")

    def time_ns(self, name: str) -> int:
        seconds, nanoseconds = struct.unpack("<II", self[name])
        return seconds * 10**9 + nanoseconds


class Ros1Storage(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            header = Header()
            with suppress(*DAMAGE):
                header = _header_at(file, len(MAGIC))
            if header.get("encryptor"):
                raise InputError(f"{path} is encrypted: run `rosbag decrypt` on it first")
            with suppress(*DAMAGE):
                self._take_index(file, header)
                return
            self.scan(file, self._record_ends(file), len(MAGIC))
        self.damage = "is cut off"

    def _take_index(self, file: BinaryIO, header: Header) -> None:
        """It is written last, so a bag that has all of it is whole."""
        at = header.number("index_pos")
        if not 0 < at <= self.size:
            raise EOFError
        chunks = []
        for fields, body in _records(read_at(file, at, self.size - at)):
            if fields.number("op") == CONNECTION:
                self._note(fields, body)
            elif counts := dict(struct.iter_unpack("<II", body)):
                times = (fields.time_ns("start_time"), fields.time_ns("end_time"))
                chunks.append((fields.number("chunk_pos"), *times, counts))
            else:
                chunks.append((fields.number("chunk_pos"), self.start_ns, 0, {}))
        if len(chunks) != header.number("chunk_count"):
            raise EOFError
        for first, start_ns, end_ns, counts in sorted(chunks, key=lambda one: -one[0]):
            self.blocks.append(Block(start_ns, first, at - first, tuple(counts)))
            self.counts.update(counts)
            self.start_ns, self.end_ns = min(self.start_ns, start_ns), max(self.end_ns, end_ns)
            at = first

    def _record_ends(self, file: BinaryIO) -> Iterator[int]:
        at = len(MAGIC)
        with suppress(*DAMAGE):
            while at < self.size:
                fields = _header_at(file, at)
                (length,) = LENGTH.unpack(file.read(LENGTH.size))
                at = min(file.tell() + length, self.size)
                if fields["op"] and _is_open_chunk(fields, length):
                    at = self.size
                self.has_chunks |= "compression" in fields
                yield at

    def parse(self, file: BinaryIO, first: int, size: int) -> Iterator[Entry]:
        return self._entries(read_at(file, first, size))

    def _entries(self, data: memoryview, in_chunk: bool = False) -> Iterator[Entry]:
        for fields, body in _records(data):
            kind = fields.number("op")
            if kind == MESSAGE:
                yield Entry(fields.time_ns("time"), fields.number("conn"), body)
            elif kind == CHUNK and not in_chunk:
                compression, size = fields["compression"].decode(), fields.number("size")
                yield from self._entries(self.unpacked(compression, body, size), True)
                return
            elif kind == CONNECTION:
                self._note(fields, body)

    def _note(self, fields: Header, body: memoryview) -> None:
        about = Header(body)
        found = Channel(
            fields["topic"].decode(),
            about["type"].decode(),
            "ros1",
            about["message_definition"].decode(errors="replace"),
            qos=LATCHED if about.get("latching") == b"1" else "",
        )
        self.channels.setdefault(fields.number("conn"), found)


def _header_at(file: BinaryIO, at: int) -> Header:
    (length,) = LENGTH.unpack(read_at(file, at, LENGTH.size))
    if length > BLOCK_BYTES or len(data := file.read(length)) < length:
        raise EOFError
    return Header(data)


def _records(data: memoryview) -> Iterator[tuple[Header, memoryview]]:
    """Whole records, and what there is of a cut chunk."""
    at = 0
    while at < len(data):
        end = at + LENGTH.size + LENGTH.unpack_from(data, at)[0]
        fields = Header(data[at + LENGTH.size : end])
        (length,) = LENGTH.unpack_from(data, end)
        first = end + LENGTH.size
        at = len(data) if _is_open_chunk(fields, length) else first + length
        if at > len(data) and fields.number("op") != CHUNK:
            return
        yield fields, data[first:at]


def _is_open_chunk(fields: Header, length: int) -> bool:
    """The recorder fills in a chunk's length when it closes the chunk."""
    return not length and "compression" in fields
