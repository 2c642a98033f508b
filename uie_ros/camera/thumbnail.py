"""What the predictor gets to see of a frame. Its cost does not grow with the frame."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from uie_ros.kernels import Bytes, Floats, Mask, kernel, read_only

CELLS = 64
SAMPLES = 4  # along each side of a cell
TEXT_CONTRAST = 0.06  # a cell's deviation, above which ink in it is text and not a bright area
MOST_INK = 0.06  # of the frame; more than this is the scene's own colour
QUANTILES = np.array([0.005, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.995])
_RANKS = (QUANTILES * CELLS * CELLS).astype(np.intp)
GREY_CHROMA = (0.006, 0.015)  # of the frame's level: fully grey below, left alone above
ROUNDING_NOISE = 0.8 / 255  # steps between grey levels and compression blocks, as a deviation
STRUCTURE = (0.3, 0.5)  # deviation between cells over that within them; noise alone has 0.25
LIT = (0.1, 0.2)  # a level above which even a frame without structure is more than noise


@dataclass(frozen=True)
class Thumbnail:
    """A frame in brief. Floats are on a scale of 0 to 1."""

    planes: Floats  # 4 x CELLS x CELLS: mean R, G and B, and green's deviation
    pixels: Bytes  # CELLS x CELLS x 3: a real pixel from each cell
    noise: float  # deviation of the sensor noise

    def inputs(self) -> dict[str, Floats]:
        """The predictor's inputs, as a batch of one."""
        ordered = np.sort(self.planes[:3].reshape(3, -1))
        summary = np.append(ordered[:, _RANKS], np.float32(self.noise))
        return {"thumbnail": self.planes[None], "summary": summary[None]}

    def colourfulness(self) -> float:
        """0 for a grey frame, and 1 for any with colour."""
        red, green, blue = self.planes[:3]
        chromas = np.sort(np.abs(red - green) + np.abs(blue - green), axis=None)
        chroma = chromas[: int(0.96 * chromas.size)].sum() / (green.sum() + 1e-6)  # less overlays
        return float(np.interp(chroma, GREY_CHROMA, (0, 1)))

    def signal_present(self) -> float:
        """0 for a dark frame that holds only noise, rising to 1 with structure or with light."""
        by_light = np.interp(self.planes[:3].mean((1, 2)).max(), LIT, (0, 1))
        return float(max(np.interp(self.structure(), STRUCTURE, (0, 1)), by_light))

    def structure(self) -> float:
        return self.planes[1].std() / (self.planes[3].mean() + ROUNDING_NOISE)


def thumbnail_of(frame: Bytes) -> Thumbnail:
    """Sample a C-contiguous RGB frame on a fixed lattice."""
    planes = np.empty((4, CELLS, CELLS), np.float32)
    pixels = np.empty((CELLS, CELLS, 3), np.uint8)
    rows = read_only(frame).reshape(len(frame), -1)
    noise = _sample(rows, planes, pixels)
    return Thumbnail(planes, pixels, noise)


@kernel(nogil=True, error_model="numpy")
def _sample(rows: Bytes, planes: Floats, pixels: Bytes) -> float:
    height, width = rows.shape[0], rows.shape[1] // 3
    side = CELLS * SAMPLES
    columns = np.empty(side, np.uint32)
    for x in range(side):
        columns[x] = 3 * ((2 * x + 1) * width // (2 * side))
    line = np.empty((3, side), np.uint8)
    sums = np.empty((6, side), np.int32)
    bends = np.zeros(511, np.int32)
    is_text = np.zeros((CELLS, CELLS), np.bool_)
    ink = 0
    for cell_y in range(CELLS):
        sums[:] = 0
        for step in range(SAMPLES):
            row = rows[(2 * (cell_y * SAMPLES + step) + 1) * height // (2 * side)]
            for x in range(side):
                for channel in range(3):
                    line[channel, x] = row[columns[x] + channel]
            for x in range(side):
                red, green, blue = line[0, x], line[1, x], line[2, x]
                sums[0, x] += red
                sums[1, x] += green
                sums[2, x] += blue
                sums[3, x] += green * green
                sums[4, x] += red * red
                sums[5, x] += _is_ink(red, green, blue)
        for cell_x in range(CELLS):
            first = cell_x * SAMPLES
            inked, contrast = _average(sums, first, planes, cell_y, cell_x)
            ink += inked
            if inked and contrast > TEXT_CONTRAST:
                # With its neighbours, which may hold the soft edges of the letters.
                is_text[max(cell_y - 1, 0) : cell_y + 2, max(cell_x - 2, 0) : cell_x + 3] = True
            for channel in range(3):
                pixels[cell_y, cell_x, channel] = line[channel, first]
            # Two pixels apart, because demosaicing makes next neighbours share their noise.
            at = columns[first] + 1
            left, right = row[max(at - 6, 1)], row[min(at + 6, 3 * width - 2)]
            bends[abs(np.int32(left) + np.int32(right) - 2 * np.int32(row[at]))] += 1
    if ink < MOST_INK * side * side:
        _paint_over(is_text, planes, pixels)
    return _noise(bends)


@njit(inline="always")
def _is_ink(red: int, green: int, blue: int) -> bool:
    """Colours that burnt-in text has and water seldom does: full red, pure hues, and light grey."""
    darkest, brightest = min(red, green, blue), max(red, green, blue)
    pure = (brightest > 228) & (abs(green - 120) > 80) & (abs(blue - 120) > 80) & (red < 40)
    return (red > 228) | pure | ((darkest > 170) & (brightest - darkest < 12))


@njit(inline="always")
def _average(
    sums: NDArray[np.int32], first: int, planes: Floats, y: int, x: int
) -> tuple[int, float]:
    """Fill one cell. Return how many of its samples are ink, and its deviation in red or green."""
    red = green = blue = square = red_square = ink = 0
    for column in range(first, first + SAMPLES):
        red += sums[0, column]
        green += sums[1, column]
        blue += sums[2, column]
        square += sums[3, column]
        red_square += sums[4, column]
        ink += sums[5, column]
    scale = np.float32(1 / (255 * SAMPLES**2))
    planes[0, y, x] = np.float32(red) * scale
    planes[1, y, x] = np.float32(green) * scale
    planes[2, y, x] = np.float32(blue) * scale
    planes[3, y, x] = np.sqrt(np.float32(square * SAMPLES**2 - green * green)) * scale
    red_deviation = np.sqrt(np.float32(red_square * SAMPLES**2 - red * red)) * scale
    return ink, max(planes[3, y, x], red_deviation)


@njit(inline="always")
def _paint_over(is_text: Mask, planes: Floats, pixels: Bytes) -> None:
    """Replace each cell of text with a clean one just above or below it."""
    for y in range(CELLS):
        for x in range(CELLS):
            if not is_text[y, x]:
                continue
            for step in (1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6):
                if 0 <= y + step < CELLS and not is_text[y + step, x]:
                    for channel in range(4):
                        planes[channel, y, x] = planes[channel, y + step, x]
                    for channel in range(3):
                        pixels[y, x, channel] = pixels[y + step, x, channel]
                    break


@njit(inline="always")
def _noise(bends: NDArray[np.int32]) -> float:
    """From the smaller three quarters of the second differences; the rest are edges."""
    wanted = 3 * CELLS * CELLS // 4
    left, total = wanted, 0
    for size in range(len(bends)):
        taken = min(left, bends[size])
        total += size * taken
        left -= taken
    gaussian_mean = 1.261  # what that mean is for Gaussian noise of deviation 1
    return total / (wanted * gaussian_mean * 255)
