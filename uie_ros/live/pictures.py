"""Before-and-after pictures."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]

SHEET_WIDTH = 2048


def side_by_side(panels: dict[str, Picture], size: tuple[int, int]) -> Picture:
    """RGB pictures under their captions, each fitted into `size` (width, height)."""
    return np.hstack([_panel(picture, caption, size) for caption, picture in panels.items()])


def fitted_size(picture: Picture, longest: int) -> tuple[int, int]:
    scale = longest / max(picture.shape[:2])
    return max(round(picture.shape[1] * scale), 2), max(round(picture.shape[0] * scale), 2)


def sheet(pictures: Sequence[Picture]) -> Picture:
    """Pictures of one size, in rows."""
    columns = min(max(SHEET_WIDTH // pictures[0].shape[1], 1), len(pictures))
    rows = math.ceil(len(pictures) / columns)
    cells = [*pictures, *[np.zeros_like(pictures[0])] * (rows * columns - len(pictures))]
    return np.vstack([np.hstack(cells[row * columns : (row + 1) * columns]) for row in range(rows)])


def _panel(picture: Picture, caption: str, size: tuple[int, int]) -> Picture:
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    width, height = (max(round(side * scale), 1) for side in picture.shape[1::-1])
    panel = np.zeros((size[1], size[0], 3), np.uint8)
    method = cv2.INTER_AREA if scale <= 0.5 else cv2.INTER_LINEAR
    panel[:height, :width] = cv2.resize(picture, (width, height), interpolation=method)
    font = cv2.FONT_HERSHEY_SIMPLEX
    panel[:22, : cv2.getTextSize(caption, font, 0.5, 1)[0][0] + 12] //= 3
    cv2.putText(panel, caption, (6, 16), font, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return panel
