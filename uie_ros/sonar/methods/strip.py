"""What every method offers, and one side's pings on their way through it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from uie_ros.kernels import Bytes, Reals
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
    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> Bytes:
        """Label echoes in units of the seabed's level. Pings come with their grazing angles."""


class Strip:
    """The window of levelled pings that a method sees. Labels do not depend on the batching."""

    def __init__(self, method: Method, sample: Rows, first: float = 0.0) -> None:
        """`sample` holds pings from the start, for the bottom and the gain to begin with."""
        self._method = method
        self._front_end = FrontEnd(sample.amplitudes.shape[1], first)
        primed = self._front_end(Rows._make(np.ascontiguousarray(part[::-1]) for part in sample))
        self._window = Levelled._make(part[:0] for part in primed)
        self._start = self._done = 0  # of the window, and of what has no labels yet
        self.unlabelled = 0  # pings at the window's end

    def can_label(self, waiting: int) -> bool:
        """Whether some would get their labels, of so many pings that have none."""
        return self._method.reach.labelled(self._done + waiting) > self._done

    def push(self, rows: Rows, *, flush: bool = False) -> tuple[Bytes, Bytes, Reals]:
        """The labels, grey levels and altitudes that are now final. With `flush`, all are."""
        window, reach = self._window, self._method.reach
        if len(rows.lengths):
            later = self._front_end(rows)
            pairs: Iterable[Any] = zip(window, later, strict=True)
            window = Levelled._make(map(np.concatenate, pairs)) if len(window.water) else later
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
        self._start, self._done, self.unlabelled = start, done, received - done
        return labels, window.shown[new], window.altitudes[new]
