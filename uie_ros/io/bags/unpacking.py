"""Compressed chunks, messages and files, unpacked within limits."""

import bz2
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import lz4.frame
import zstandard

from uie_ros.errors import InputError
from uie_ros.messages.definitions import Bytes

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MOST_UNPACKED_BYTES = 2**29  # of a chunk or a message: five raw 8K frames
MOST_GROWTH = 1000  # of a whole file that unpacks to more than that
PIECE_BYTES = 2**20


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
