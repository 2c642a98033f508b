"""Pings, before and after they are labelled."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.parameters import MOST_SAMPLES
from uie_ros.sonar.navigation import Pose

NOT_SCORED = 255  # in ground truth only
Echoes = NDArray[np.float32]
PORT, STARBOARD = SIDES = ("port", "starboard")


class Label(IntEnum):
    SEABED = 0
    HIGHLIGHT = 1
    SHADOW = 2
    WATER = 3


@dataclass(frozen=True)
class Trace:
    """One side of a ping, near to far. Sample i covers the slant ranges from (first + i) steps."""

    samples: NDArray[Any]
    step_m: float | None = None  # unknown without a scale
    first: float = 0.0
    is_linear: bool = False  # the samples are known to be amplitudes

    def __post_init__(self) -> None:
        if not 0 < len(self.samples) <= MOST_SAMPLES:
            raise InputError(
                f"a ping's side has {len(self.samples)} samples: 1 to {MOST_SAMPLES} will do"
            )
        if not (self.step_m is None or 0 < self.step_m < np.inf) or not 0 <= self.first < np.inf:
            raise InputError("a ping's range is negative or not a number")

    @property
    def step(self) -> float:
        """In metres, or else in samples."""
        return self.step_m or 1.0


@dataclass(frozen=True)
class Ping:
    time_s: float
    port: Trace | None = None
    starboard: Trace | None = None
    altitude_m: float | None = None  # an altimeter's
    pose: Pose | None = None
    header: Any = None  # of the message that brought it
    arrived_s: float = math.inf  # when it was whole, on the receiver's clock

    @property
    def traces(self) -> tuple[Trace | None, Trace | None]:
        return self.port, self.starboard


@dataclass(frozen=True)
class LabelledTrace:
    trace: Trace
    labels: NDArray[np.uint8]  # one a sample
    shown: NDArray[np.uint8]  # levelled echoes, for people; perhaps fewer, over the same ranges
    altitude: float | None  # the range of the first return, in the units of the trace's step


@dataclass(frozen=True)
class LabelledPing:
    ping: Ping
    sides: tuple[LabelledTrace | None, LabelledTrace | None]

    @property
    def half_width(self) -> int:
        return max(len(side.labels) for side in self.sides if side)

    def row(self, half_width: int = 0) -> NDArray[np.uint8]:
        """Labels from far port to far starboard, with the nadir in the middle and 0 for no data."""
        half = half_width or self.half_width
        row = np.zeros(2 * half, np.uint8)
        for side, near_to_far in zip(self.sides, halves(row), strict=True):
            if side:
                near_to_far[: len(side.labels)] = side.labels
        return row


def halves(rows: NDArray[Any], nadir: int | None = None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Views of port and starboard, each from near to far."""
    nadir = rows.shape[-1] // 2 if nadir is None else nadir
    return rows[..., :nadir][..., ::-1], rows[..., nadir:]


def resized(row: NDArray[Any], length: int, interpolation: int) -> NDArray[Any]:
    if len(row) == length:
        return row
    return cv2.resize(row[None], (length, 1), interpolation=interpolation)[0]
