"""Labelled pings as waterfalls for people."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.kernels import Bytes
from uie_ros.sonar.pings import Label, LabelledPing, LabelledTrace, halves, resized

# Told apart with any common kind of colour blindness.
COLOURS = {Label.HIGHLIGHT: (255, 140, 0), Label.SHADOW: (0, 114, 255), Label.WATER: (0, 170, 140)}
OPACITY = 0.45
ROWS = 64
PINGS = 512
HALF_WIDTH = 512


def displayed(waterfall: NDArray[Any]) -> Bytes:
    """8-bit grey. Deeper samples are scaled so that their brightest half percent is white."""
    if waterfall.dtype == np.uint8:
        return waterfall
    samples = np.nan_to_num(waterfall.astype(np.float32), posinf=0, neginf=0)
    samples -= min(float(np.percentile(samples[::3, ::3], 0.5)), 0)  # decibels may be negative
    white = np.percentile(samples[::3, ::3], 99.5) or 1
    return cv2.convertScaleAbs(samples.clip(0) / white, alpha=255)


def overlay(waterfall: NDArray[Any], labels: Bytes) -> Bytes:
    """An RGB picture in which everything but plain seabed is tinted."""
    palette = np.tile(np.arange(256.0)[None, :, None], (len(Label), 1, 3))
    for label, colour in COLOURS.items():
        palette[label] += OPACITY * (colour - palette[label])
    colours, grey = palette.round().astype(np.uint8).reshape(-1, 3), displayed(waterfall)
    picture = np.empty((*labels.shape, 3), np.uint8)
    for top in range(0, len(labels), ROWS):  # an index takes eight bytes a pixel
        rows = slice(top, top + ROWS)
        colours.take(labels[rows].astype(np.uint16) << 8 | grey[rows], 0, picture[rows], "clip")
    return picture


class RollingWaterfall:
    """The latest pings, newest on top, each side stretched over half of the width."""

    def __init__(self) -> None:
        self._rows: deque[Bytes] = deque(maxlen=PINGS)

    def add(self, ping: LabelledPing) -> None:
        row = np.zeros((2, 2 * HALF_WIDTH), np.uint8)
        for side, (grey, labels) in zip(ping.sides, halves(row), strict=True):
            if side:
                grey[:] = resized(side.shown, HALF_WIDTH, cv2.INTER_AREA)
                labels[:] = resized(side.labels, HALF_WIDTH, cv2.INTER_NEAREST_EXACT)
        self._rows.appendleft(row)

    def pictures(self) -> tuple[Bytes, Bytes]:
        """The levelled echoes, and their labels."""
        both = np.zeros((2, PINGS, 2 * HALF_WIDTH), np.uint8)
        both[:, : len(self._rows)] = np.stack(self._rows, 1)
        return both[0], both[1]


class WholeWaterfall:
    """Every ping, oldest on top, a column a sample. A side that never has data is left out."""

    def __init__(self, pings: Sequence[LabelledPing] = ()) -> None:
        self._sides: list[list[Bytes]] = [[], []]
        self.add(pings)

    def add(self, pings: Sequence[LabelledPing]) -> None:
        for ping in pings:
            for rows, side in zip(self._sides, ping.sides, strict=True):
                rows.append(_grey_and_labels(side) if side else np.empty((2, 0), np.uint8))

    def pictures(self) -> tuple[Bytes, Bytes, int]:
        """The levelled echoes, their labels, and the nadir's column."""
        widths = [max((row.shape[1] for row in rows), default=0) for rows in self._sides]
        both = np.zeros((2, len(self._sides[0]), sum(widths)), np.uint8)
        for rows, half in zip(self._sides, halves(both, widths[0]), strict=True):
            for index, row in enumerate(rows):
                half[:, index, : row.shape[1]] = row
        return both[0], both[1], widths[0]


def _grey_and_labels(side: LabelledTrace) -> Bytes:
    return np.stack([resized(side.shown, len(side.labels), cv2.INTER_LINEAR), side.labels])
