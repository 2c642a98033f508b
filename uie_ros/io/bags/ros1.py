"""ROS 1 bags, format 2.0."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from rosbags.convert.converter import LATCH
from rosbags.rosbag1.reader import Header, RecordType
from rosbags.rosbag2.metadata import dump_qos_v8

from uie_ros.errors import InputError
from uie_ros.io.bags.storage import BLOCK_BYTES, DAMAGE, Block, Entry, Storage, read_at
from uie_ros.messages.definitions import Channel

MAGIC = b"#ROSBAG V2.0\n"
LENGTH = struct.Struct("<I")
LATCHED = dump_qos_v8(LATCH)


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
        at = header.get_uint64("index_pos")
        if not 0 < at <= self.size:
            raise EOFError
        chunks = []
        for fields, body in _records(read_at(file, at, self.size - at)):
            if fields.get_uint8("op") == RecordType.CONNECTION:
                self._note(fields, body)
            elif counts := dict(struct.iter_unpack("<II", body)):
                times = (fields.get_time("start_time"), fields.get_time("end_time"))
                chunks.append((fields.get_uint64("chunk_pos"), *times, counts))
            else:
                chunks.append((fields.get_uint64("chunk_pos"), self.start_ns, 0, {}))
        if len(chunks) != header.get_uint32("chunk_count"):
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
            kind = fields.get_uint8("op")
            if kind == RecordType.MSGDATA:
                yield Entry(fields.get_time("time"), fields.get_uint32("conn"), body)
            elif kind == RecordType.CHUNK and not in_chunk:
                compression, size = fields.get_string("compression"), fields.get_uint32("size")
                yield from self._entries(self.unpacked(compression, body, size), True)
                return
            elif kind == RecordType.CONNECTION:
                self._note(fields, body)

    def _note(self, fields: Header, body: memoryview) -> None:
        about = Header.read(BytesIO(LENGTH.pack(len(body)) + body))
        found = Channel(
            fields.get_string("topic"),
            about.get_string("type"),
            "ros1",
            about["message_definition"].decode(errors="replace"),
            qos=LATCHED if about.get("latching") == b"1" else "",
        )
        self.channels.setdefault(fields.get_uint32("conn"), found)


def _header_at(file: BinaryIO, at: int) -> Header:
    if LENGTH.unpack(read_at(file, at, LENGTH.size))[0] > BLOCK_BYTES:
        raise EOFError
    file.seek(at)
    return Header.read(file)


def _records(data: memoryview) -> Iterator[tuple[Header, memoryview]]:
    """Whole records, and what there is of a cut chunk."""
    at = 0
    while at < len(data):
        end = at + LENGTH.size + LENGTH.unpack_from(data, at)[0]
        fields = Header.read(BytesIO(data[at:end]))
        (length,) = LENGTH.unpack_from(data, end)
        first = end + LENGTH.size
        at = len(data) if _is_open_chunk(fields, length) else first + length
        if at > len(data) and fields.get_uint8("op") != RecordType.CHUNK:
            return
        yield fields, data[first:at]


def _is_open_chunk(fields: Header, length: int) -> bool:
    """The recorder fills in a chunk's length when it closes the chunk."""
    return not length and "compression" in fields
