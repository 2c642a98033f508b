"""Cutting a picture of any size into pieces that fit a graph's range of shapes."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

Region = tuple[slice, slice]


class Tile(NamedTuple):
    source: Region  # of the picture, with margins
    kept: Region  # of the tile's result
    target: Region  # of the picture, without margins


def tiles(shape: tuple[int, ...], largest: tuple[int, ...], margin: int) -> Iterator[Tile]:
    """Tiles overlap by twice `margin`, and start at multiples of `largest - 2 * margin`."""
    spans = (_spans(size, most, margin) for size, most in zip(shape[:2], largest[:2], strict=True))
    for rows, columns in product(*spans):
        yield Tile(*zip(rows, columns, strict=True))


def _spans(size: int, most: int, margin: int) -> Iterator[tuple[slice, slice, slice]]:
    done = 0
    while done < size:
        start = max(done - margin, 0)
        stop = min(start + most, size)
        end = size if stop == size else stop - margin
        yield slice(start, stop), slice(done - start, end - start), slice(done, end)
        done = end
