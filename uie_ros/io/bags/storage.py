"""What the three storage formats have in common.

The libraries read whole files only. Here a file is a list of blocks, taken from its index if it
has one and found by a scan if not, so that a cut or a damaged block costs only what it held.
"""

import bz2
import heapq
import struct
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.exceptions import McapError

from uie_ros.errors import InputError
from uie_ros.messages.definitions import Bytes, Channel

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MOST_UNPACKED_BYTES = 2**29  # of a chunk or a message: five raw 8K frames
MOST_GROWTH = 1000  # of a whole file that unpacks to more than that
PIECE_BYTES = 2**20
BLOCK_BYTES = 2**20
LAST_NS = 2**63 - 1  # that a ROS 2 bag can hold
MOST_HELD_BYTES = 2**29  # past this, time order gives way: one sensor's clock may be hours off
FOR_EVER = "{sec: 2147483647, nsec: 4294967295}"
# ROS 1's latching as ROS 2's QoS: reliable and transient-local.
LATCHED = (
    f"- {{history: 3, depth: 0, reliability: 1, durability: 1, deadline: {FOR_EVER}, "
    f"lifespan: {FOR_EVER}, liveliness_lease_duration: {FOR_EVER}, "
    "liveliness: 1, avoid_ros_namespace_conventions: false}"
)
# What the parsers and unpackers raise on bytes that make no sense.
DAMAGE = (
    ValueError,
    LookupError,
    OverflowError,
    EOFError,
    RuntimeError,
    struct.error,
    zstandard.ZstdError,
    McapError,
)


class TooLargeError(InputError):
    def __init__(self) -> None:
        super().__init__(f"it unpacks past the limit of {MOST_UNPACKED_BYTES // 2**20} MiB")


def unpack(compression: str, data: Bytes, declared: int) -> bytes:
    """As much as there is, but no more than the declared size. Without one it is measured first."""
    size = declared
    if declared <= 0:
        size, read = 0, _reader(compression, data)
        while size <= MOST_UNPACKED_BYTES and (piece := read(PIECE_BYTES)):
            size += len(piece)
    if size > MOST_UNPACKED_BYTES:
        raise TooLargeError
    return _reader(compression, data)(size) if size else b""


def unpack_message(data: Bytes) -> bytes:
    try:
        return unpack("zstd", data, zstandard.frame_content_size(data))
    except zstandard.ZstdError:
        raise InputError("the compressed message is damaged") from None


def unpack_file(archive: Path, plain: Path) -> None:
    """As far as it goes: the storage then finds that it is cut off."""
    most = max(MOST_UNPACKED_BYTES, MOST_GROWTH * archive.stat().st_size)
    with archive.open("rb") as source, plain.open("wb") as sink, suppress(zstandard.ZstdError):
        reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
        while piece := reader.read1(PIECE_BYTES):
            if sink.tell() + len(piece) > most:
                raise InputError(
                    f"{archive} unpacks past the limit of {MOST_GROWTH} times its size: "
                    "if that is right, unpack it first with `zstd -d`"
                )
            sink.write(piece)


def _reader(compression: str, data: Bytes) -> Callable[[int], bytes]:
    if compression == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(data).read
    unpacker = {"lz4": lz4.frame.LZ4FrameDecompressor, "bz2": bz2.BZ2Decompressor}[compression]()
    unread = [bytes(data)]

    def read(size: int) -> bytes:
        try:
            return (
                b"" if unpacker.eof else unpacker.decompress(unread.pop() if unread else b"", size)
            )
        except OSError as error:  # bz2's word for damage
            raise ValueError(error) from None

    return read


class Entry(NamedTuple):
    time_ns: int
    channel: int
    data: Bytes


class Block(NamedTuple):
    start_ns: int
    first: int  # byte
    size: int
    channels: Collection[int]  # empty where the index does not say


class Storage:
    """One file. `damage` says how it is incomplete, if it is."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, path.stat().st_size
        self.channels: dict[int, Channel] = {}
        self.counts: Counter[int] = Counter()
        self.blocks: list[Block] = []
        self.start_ns, self.end_ns = sys.maxsize, 0
        self.damage = ""
        self.is_compressed = self.has_chunks = False
        self.refusal = ""  # why a chunk was not unpacked

    def entries(self, wanted: set[int]) -> Iterator[Entry]:
        """In time order, holding only the blocks that overlap in time."""
        waiting: list[tuple[int, int, int, Entry]] = []
        held = 0
        with self.path.open("rb") as file:
            for block in sorted(self.blocks, key=lambda one: one[:2]):
                if block.channels and wanted.isdisjoint(block.channels):
                    continue
                while waiting and (waiting[0][0] < block.start_ns or held > MOST_HELD_BYTES):
                    entry = heapq.heappop(waiting)[-1]
                    held -= len(entry.data)
                    yield entry
                for index, entry in enumerate(self._read(file, block.first, block.size)):
                    if entry.channel in wanted:
                        heapq.heappush(waiting, (entry.time_ns, block.first, index, entry))
                        held += len(entry.data)
        while waiting:
            yield heapq.heappop(waiting)[-1]

    def parse(self, file: BinaryIO, first: int, size: int) -> Iterator[Entry]:
        """The messages in a run of records, to the end of its first chunk. It notes channels."""
        raise NotImplementedError

    def scan(self, file: BinaryIO, ends: Iterator[int], first: int) -> int:
        """Index the file from `first`, given where its records end. Returns how far they went."""
        last = first
        for last in ends:
            if last - first >= BLOCK_BYTES or self.has_chunks:  # a small one may unpack to much
                self._add_block(file, first, last - first)
                first = last
        self._add_block(file, first, last - first)
        return last

    def _add_block(self, file: BinaryIO, first: int, size: int) -> None:
        if entries := self._read(file, first, size):
            times = [entry.time_ns for entry in entries]
            counts = Counter(entry.channel for entry in entries)
            self.blocks.append(Block(min(times), first, size, tuple(counts)))
            self.counts += counts
            self.start_ns, self.end_ns = min(self.start_ns, *times), max(self.end_ns, *times)

    def _read(self, file: BinaryIO, first: int, size: int) -> list[Entry]:
        """Up to any damage. The reader of the bag counts what never came."""
        entries: list[Entry] = []
        with suppress(*DAMAGE):
            parsed = self.parse(file, first, min(size, self.size - first))
            entries.extend(entry for entry in parsed if entry.time_ns <= LAST_NS)
        return entries

    def unpacked(self, compression: str, data: Bytes, size: int, checksum: int = 0) -> memoryview:
        """A chunk's records: of a cut chunk, as many as can be unpacked."""
        if compression not in ("", "none"):
            self.is_compressed = True
            try:
                data = unpack(compression, data, size)
            except TooLargeError as error:
                self.refusal = f"a chunk is left out: {error}"
                raise
        if checksum and zlib.crc32(data) != checksum:
            raise InputError("the chunk's checksum is wrong")
        return memoryview(data)


def read_at(file: BinaryIO, first: int, size: int) -> memoryview:
    file.seek(first)
    return memoryview(file.read(size))
