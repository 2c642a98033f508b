"""Before-and-after pictures."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uie_ros.camera.grid import Rgb
from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import write_image

SHEET_WIDTH = 2048
PANEL = 640  # pixels along a panel's longer side
SHEET_PICTURES = 24
Show = Callable[[float, Rgb, Rgb], None]


def side_by_side(panels: dict[str, Rgb], size: tuple[int, int]) -> Rgb:
    """RGB pictures under their captions, each fitted into `size` (width, height)."""
    return np.hstack([_panel(picture, caption, size) for caption, picture in panels.items()])


def fitted_size(picture: Rgb, longest: int) -> tuple[int, int]:
    scale = longest / max(picture.shape[:2])
    return max(round(picture.shape[1] * scale), 2), max(round(picture.shape[0] * scale), 2)


def sheet(pictures: Sequence[Rgb]) -> Rgb:
    """Pictures of one size, in rows."""
    columns = min(max(SHEET_WIDTH // pictures[0].shape[1], 1), len(pictures))
    rows = math.ceil(len(pictures) / columns)
    cells = [*pictures, *[np.zeros_like(pictures[0])] * (rows * columns - len(pictures))]
    return np.vstack([np.hstack(cells[row * columns : (row + 1) * columns]) for row in range(rows)])


def _panel(picture: Rgb, caption: str, size: tuple[int, int]) -> Rgb:
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    width, height = (max(round(side * scale), 1) for side in picture.shape[1::-1])
    panel = np.zeros((size[1], size[0], 3), np.uint8)
    method = cv2.INTER_AREA if scale <= 0.5 else cv2.INTER_LINEAR
    panel[:height, :width] = cv2.resize(picture, (width, height), interpolation=method)
    font = cv2.FONT_HERSHEY_SIMPLEX
    panel[:22, : cv2.getTextSize(caption, font, 0.5, 1)[0][0] + 12] //= 3
    cv2.putText(panel, caption, (6, 16), font, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return panel


@contextmanager
def as_video(path: Path, length: int) -> Iterator[Show]:
    first: list[Any] = []
    with write_video(path, Fraction(30)) as writer:

        def show(stamp: float, before: Rgb, after: Rgb) -> None:
            first[:] = first or (stamp, fitted_size(before, PANEL))
            writer.write(
                stamp - first[0], side_by_side({"raw": before, "enhanced": after}, first[1])
            )

        yield show


@contextmanager
def as_sheet(path: Path, length: int) -> Iterator[Show]:
    """An even spread of the waterfalls."""
    shown = {index * length // SHEET_PICTURES for index in range(SHEET_PICTURES)}
    cells: list[Rgb] = []
    sizes: list[tuple[int, int]] = []

    def show(stamp: float, before: Rgb, after: Rgb) -> None:
        sizes.append(fitted_size(before, min(max(*before.shape, 256), 1024)))
        if len(sizes) - 1 in shown:
            cells.append(side_by_side({"side-scan": before, "labelled": after}, sizes[0]))

    yield show
    write_image(path, sheet(cells))


@contextmanager
def as_last_picture(path: Path, length: int) -> Iterator[Show]:
    """The rolling waterfall as it stands at the end."""
    latest: dict[str, Rgb] = {}
    yield lambda stamp, before, after: latest.update({"side-scan": before, "labelled": after})
    write_image(path, side_by_side(latest, fitted_size(latest["labelled"], 1024)))
