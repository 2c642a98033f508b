"""What every method offers, and one side's pings on their way through it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.levelling.front_end import FrontEnd, Levelled, Rows
from uie_ros.sonar.pings import Echoes, Label

ALIGNMENT = 32  # a window of pings starts at a multiple of this
BATCH = 768  # pings of a recording at a time: with their margins, one tile of the network


class Reach(NamedTuple):
    """Pings are labelled in blocks, which end `phase` pings after a multiple of `block`."""

    block: int
    phase: int = 0
    ahead: int = 0  # pings past the block that it needs
    behind: int = 0

    def labelled(self, received: int) -> int:
        """How many pings can have their final labels."""
        return max((received - self.ahead - self.phase) // self.block * self.block + self.phase, 0)


class Method(ABC):
    reach = Reach(block=256)

    @abstractmethod
    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        """Label echoes in units of the seabed's level. Pings come with their grazing angles."""


class Finished(NamedTuple):
    labels: NDArray[np.uint8]
    shown: NDArray[np.uint8]
    altitudes: NDArray[np.float64]


class Strip:
    """The labels are the same however the pings are batched."""

    def __init__(self, method: Method, sample: Rows, first: float = 0.0) -> None:
        """`sample` holds pings from the start, for the bottom and the gain to begin with."""
        self._method = method
        self._front_end = FrontEnd(sample.amplitudes.shape[1], first)
        primed = self._front_end(Rows._make(np.ascontiguousarray(part[::-1]) for part in sample))
        self._window = Levelled._make(part[:0] for part in primed)
        self._start = self._done = 0  # of the window, and of what has no labels yet

    def wants(self) -> int:
        """The fewest further pings that would finish some."""
        received, reach = self._start + len(self._window.water), self._method.reach
        return next(n for n in range(1, 2**16) if reach.labelled(received + n) > self._done)

    def push(self, rows: Rows, *, flush: bool = False) -> Finished:
        """With `flush`, label every ping so far, as if the line ended here."""
        window, reach = self._window, self._method.reach
        if len(rows.lengths):
            window = _joined(window, self._front_end(rows))
        received = self._start + len(window.water)
        done = received if flush else max(reach.labelled(received), self._done)
        new = slice(self._done - self._start, done - self._start)
        labels = np.zeros(window.shown[new].shape, np.uint8)
        if window.shown[new].any():
            used = window.planes[: new.stop + reach.ahead]
            labels = self._method(used[:, 0], used[:, 1])[new]
        for row, water, shown in zip(labels, window.water[new], window.shown[new], strict=True):
            row[:water] = Label.WATER
            row *= shown.any()
        start = max(done - reach.behind, 0) // ALIGNMENT * ALIGNMENT
        self._window = Levelled._make(part[start - self._start :].copy() for part in window)
        self._start, self._done = start, done
        return Finished(labels, window.shown[new], window.altitudes[new])


def _joined(earlier: Levelled, later: Levelled) -> Levelled:
    if not len(earlier.water):
        return later
    return Levelled._make(np.concatenate([earlier[at], later[at]]) for at in range(len(later)))
