"""The full-size pass on the CPU: the twin of `networks/apply_grid.py`, in one sweep.

The inner loops are shaped for LLVM's vectoriser: float32 and 16-bit arithmetic, indices that
cannot be negative, and coefficients at fixed offsets in one table.
"""

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy.typing import NDArray

from uie_ros.camera.grid import (
    BLUE,
    COEFFICIENTS,
    COLOUR,
    DETAIL,
    GREEN,
    LIFT,
    LIMIT,
    OFFSET,
    RED,
    SQUARE,
    TERMS,
    Grid,
    node_positions,
)
from uie_ros.kernels import Bytes, Floats, kernel, read_only
from uie_ros.runtime.threads import share_out

Words = NDArray[np.uint16]

STRIP = 128  # pixels whose coefficients fit the first-level cache together
BLOCK = 12  # rows
PIXELS_PER_THREAD = 100_000  # below this, waking a thread costs more than it saves

# Without "arcp": a true division is faster than a reciprocal that must then be refined.
# Without "reassoc": it rounds differently after a fresh compile and from the cache.
FAST_MATH = {"nnan", "ninf", "nsz", "contract"}

fast_kernel = kernel(nogil=True, fastmath=FAST_MATH, error_model="numpy")
inlined = njit(inline="always")


def apply_grid(frame: Bytes, grid: Grid, strength: float = 1.0, threads: int = 1) -> Bytes:
    """A new frame from a C-contiguous RGB one."""
    height, width = frame.shape[:2]
    source = read_only(frame).reshape(height, -1)
    result = np.empty(source.shape, np.uint8)
    rows, columns = node_positions(height, grid.shape[1]), node_positions(width, grid.shape[2])
    grid = np.ascontiguousarray(grid)

    def shade_bands(first: int, last: int) -> None:
        _shade_rows(source, grid, rows, columns, f32(strength), result, first, last)

    share_out(shade_bands, height, min(threads, 1 + height * width // PIXELS_PER_THREAD))
    return result.reshape(frame.shape)


@inlined
def _coefficient(table: Floats, index: int, x: int, down: f32) -> f32:
    return table[index * STRIP + x] + down * table[(COEFFICIENTS + index) * STRIP + x]


@inlined
def _tone(level: f32, blurred: np.uint16, detail: f32, limit: f32, lift: f32) -> f32:
    fine = min(max(level - f32(blurred) * f32(1 / 256), -limit), limit)
    value = max(level + detail * fine, f32(0))
    return (value + lift * value) / (f32(255) + lift * value)


@inlined
def _colour(
    table: Floats, channel: int, x: int, down: f32, red: f32, green: f32, blue: f32, own: f32
) -> f32:
    first = COLOUR + channel * TERMS
    value = (
        _coefficient(table, first + RED, x, down) * red
        + _coefficient(table, first + GREEN, x, down) * green
        + _coefficient(table, first + BLUE, x, down) * blue
        + _coefficient(table, first + SQUARE, x, down) * own * own
        + _coefficient(table, first + OFFSET, x, down)
    )
    return min(max(value, f32(0)), f32(1))


@inlined
def _blend(level: f32, value: f32, strength: f32) -> np.uint8:
    blended = level * (f32(1) - strength) + value * (f32(255) * strength)
    return np.uint8(np.int32(blended + f32(0.5)))


@fast_kernel
def _shade_block(
    source: Bytes, blurred: Words, tables: Floats, downs: Floats, strength: f32, result: Bytes
) -> None:
    """A few rows, strip by strip, so that each table is used again while it is in the cache."""
    width = source.shape[1] // 3
    for strip in range(len(tables)):
        table = tables[strip]
        for y, down in enumerate(downs):
            for x in range(min(STRIP, width - STRIP * strip)):
                at = 3 * (STRIP * strip + x)
                detail = _coefficient(table, DETAIL, x, down)
                limit = _coefficient(table, LIMIT, x, down) * f32(255)
                lift = _coefficient(table, LIFT, x, down)
                red = f32(source[y, at])
                green = f32(source[y, at + 1])
                blue = f32(source[y, at + 2])
                r = _tone(red, blurred[y, at], detail, limit, lift)
                g = _tone(green, blurred[y, at + 1], detail, limit, lift)
                b = _tone(blue, blurred[y, at + 2], detail, limit, lift)
                result[y, at], result[y, at + 1], result[y, at + 2] = (
                    _blend(red, _colour(table, 0, x, down, r, g, b, r), strength),
                    _blend(green, _colour(table, 1, x, down, r, g, b, g), strength),
                    _blend(blue, _colour(table, 2, x, down, r, g, b, b), strength),
                )


@fast_kernel
def _blur_row(source: Bytes, y: int, padded: Words, blurred: Words) -> None:
    """256 times the 5x5 binomial blur of row `y`, with the frame's edges repeated."""
    last, size = len(source) - 1, len(blurred)
    a, b, c = source[max(y - 2, 0)], source[max(y - 1, 0)], source[y]
    d, e = source[min(y + 1, last)], source[min(y + 2, last)]
    for i in range(size):
        padded[i + 6] = a[i] + e[i] + 4 * (b[i] + d[i]) + 6 * c[i]
    for i in range(6):
        padded[i] = padded[6 + i % 3]
        padded[size + 6 + i] = padded[size + 3 + i % 3]
    for i in range(size):
        near = padded[i + 3] + padded[i + 9]
        blurred[i] = padded[i] + padded[i + 12] + 4 * near + 6 * padded[i + 6]


@fast_kernel
def _fill_tables(grid: Grid, node_row: int, columns: Floats, tables: Floats) -> None:
    """For each strip: the coefficients along a row of nodes, then their steps to the next row."""
    start = 0
    while start < len(columns):
        node = min(int(columns[start]), grid.shape[2] - 2)
        strip, offset = divmod(start, STRIP)
        stop, limit = start + 1, min((strip + 1) * STRIP, len(columns))
        while stop < limit and columns[stop] <= node + 1:
            stop += 1
        places = columns[start:stop]
        for index in range(COEFFICIENTS):
            left, right = grid[index, node_row, node], grid[index, node_row, node + 1]
            left_step = grid[index, node_row + 1, node] - left
            right_step = grid[index, node_row + 1, node + 1] - right
            values = tables[strip, index * STRIP + offset :]
            steps = tables[strip, (COEFFICIENTS + index) * STRIP + offset :]
            for x in range(len(places)):
                across = places[x] - f32(node)
                values[x] = left + across * (right - left)
                steps[x] = left_step + across * (right_step - left_step)
        start = stop


@fast_kernel
def _shade_rows(
    source: Bytes,
    grid: Grid,
    rows: Floats,
    columns: Floats,
    strength: f32,
    result: Bytes,
    first: int,
    last: int,
) -> None:
    strips = (len(columns) + STRIP - 1) // STRIP
    tables = np.empty((strips, 2 * COEFFICIENTS * STRIP), np.float32)
    padded = np.empty(source.shape[1] + 12, np.uint16)
    blurred = np.empty((BLOCK, source.shape[1]), np.uint16)
    filled, top = -1, first
    while top < last:
        node_row = min(int(rows[top]), grid.shape[1] - 2)
        if node_row != filled:
            _fill_tables(grid, node_row, columns, tables)
            filled = node_row
        end = top
        while end < min(top + BLOCK, last) and rows[end] <= node_row + 1:
            _blur_row(source, end, padded, blurred[end - top])
            end += 1
        downs = rows[top:end] - f32(node_row)
        _shade_block(source[top:end], blurred, tables, downs, strength, result[top:end])
        top = end
