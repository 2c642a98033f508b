"""Rows, straight from the leaf pages of an SQLite file (sqlite.org/fileformat2.html).

The pages that lead to a leaf may be written long after it, so a cut file's tree loses rows that
are still there.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from uie_ros.io.bags.storage import DAMAGE, read_at

TABLE_LEAF = 0x0D
LEAF_HEADER = 8
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
CONSTANTS = {0: None, 8: 0, 9: 1}


class Pages:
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
