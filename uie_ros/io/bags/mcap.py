"""MCAP files, of either ROS's profile."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader

from uie_ros.io.bags.storage import DAMAGE, LATCHED, Block, Entry, Storage, read_at
from uie_ros.messages.definitions import Channel

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")  # opcode, length
MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
CHUNK = struct.Struct("<QQQII")  # start, end, size, checksum, length of the compression's name


class McapStorage(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, records.Schema] = {}
        self._declared = 0
        with path.open("rb") as file:
            is_closed = read_at(file, self.size - len(MAGIC), len(MAGIC)) == MAGIC
            # A damaged summary may point before the start, or ask for gigabytes at once.
            with suppress(*DAMAGE, OSError, MemoryError):
                if is_closed and self._take_summary(file):
                    return
            reached = self.scan(file, self._record_ends(file), len(MAGIC))
        if not is_closed:
            self.damage = "is cut off"
        elif reached != self.size - len(MAGIC) or self.counts.total() < self._declared:
            self.damage = "is damaged"

    def _take_summary(self, file: BinaryIO) -> bool:
        """Each part of a summary is optional."""
        file.seek(0)
        summary = SeekingReader(file, record_size_limit=self.size).get_summary()
        if not summary or not (totals := summary.statistics):
            return False
        self._declared = totals.message_count
        if (
            not summary.chunk_indexes
            or sum(totals.channel_message_counts.values()) != self._declared
        ):
            return False
        if any(
            n and key not in summary.channels for key, n in totals.channel_message_counts.items()
        ):
            return False
        self._schemas = dict(summary.schemas)
        for channel in summary.channels.values():
            self._note(channel)
        self.counts.update(totals.channel_message_counts)
        self.start_ns, self.end_ns = totals.message_start_time, totals.message_end_time
        for chunk in summary.chunk_indexes:
            place = (chunk.chunk_start_offset, chunk.chunk_length)
            self.blocks.append(
                Block(chunk.message_start_time, *place, tuple(chunk.message_index_offsets))
            )
            self.is_compressed |= bool(chunk.compression)
        return True

    def _record_ends(self, file: BinaryIO) -> Iterator[int]:
        at = len(MAGIC)
        while at + RECORD.size <= self.size:
            opcode, length = RECORD.unpack(read_at(file, at, RECORD.size))
            if not opcode:  # the zeros that a power cut leaves
                return
            at = min(at + RECORD.size + length, self.size)
            self.has_chunks |= opcode == Opcode.CHUNK
            yield at
            if opcode == Opcode.FOOTER:
                return

    def parse(self, file: BinaryIO, first: int, size: int) -> Iterator[Entry]:
        return self._records(read_at(file, first, size))

    def _records(self, data: memoryview, in_chunk: bool = False) -> Iterator[Entry]:
        at = 0
        while at < len(data) and data[at]:
            opcode, length = RECORD.unpack_from(data, at)
            body = data[at + RECORD.size : at + RECORD.size + length]
            at += RECORD.size + length
            if opcode == Opcode.CHUNK and not in_chunk:
                *_, size, checksum, name_length = CHUNK.unpack_from(body)
                name_end = CHUNK.size + name_length
                compression, packed = (
                    str(body[CHUNK.size : name_end], "ascii"),
                    body[name_end + 8 :],
                )
                checksum *= len(body) == length
                yield from self._records(self.unpacked(compression, packed, size, checksum), True)
                return
            if len(body) < length:
                return
            if opcode == Opcode.MESSAGE:
                channel, _, time_ns, _ = MESSAGE.unpack_from(body)
                yield Entry(time_ns, channel, body[MESSAGE.size :])
            elif opcode == Opcode.SCHEMA:
                schema = records.Schema.read(ReadDataStream(BytesIO(body)))
                self._schemas.setdefault(schema.id, schema)
            elif opcode == Opcode.CHANNEL:
                self._note(records.Channel.read(ReadDataStream(BytesIO(body))))

    def _note(self, channel: records.Channel) -> None:
        schema = self._schemas[channel.schema_id] if channel.schema_id else None
        latched = LATCHED if channel.metadata.get("latching") in ("1", "true") else ""
        found = Channel(
            channel.topic,
            schema.name if schema else "",
            channel.message_encoding,
            schema.data.decode(errors="replace") if schema else "",
            channel.metadata.get("topic_type_hash", ""),
            channel.metadata.get("offered_qos_profiles", latched),
        )
        self.channels.setdefault(channel.id, found)
