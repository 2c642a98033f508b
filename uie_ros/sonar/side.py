"""One side's traces, of any scale, range and sample count, through strips of one grid each."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.front_end import Rows
from uie_ros.sonar.method import Method
from uie_ros.sonar.pings import LabelledTrace, Trace, resized
from uie_ros.sonar.scale import Scale, scale_of
from uie_ros.sonar.strip import Strip

MOST_CELLS = 1280  # finer samples hold only speckle, and are averaged
FIRST_PINGS = 16  # which set the scale, the bottom and the gain

Entry = tuple[Trace | None, float | None]  # with the altimeter's reading


@dataclass(frozen=True)
class Grid:
    """The cells that traces are resampled to. It is made from the first of them."""

    model: Trace
    width: int

    @classmethod
    def of(cls, trace: Trace) -> "Grid":
        count = len(trace.samples)
        return cls(trace, count // -(-count // MOST_CELLS))

    @cached_property
    def cell(self) -> float:
        return self.model.step * len(self.model.samples) / self.width

    def cells(self, trace: Trace) -> int:
        return round(len(trace.samples) * trace.step / self.cell)

    def takes(self, trace: Trace) -> bool:
        model = self.model
        return (
            (trace.step_m is None) == (model.step_m is None)
            and trace.samples.dtype == model.samples.dtype
            and abs(trace.first * trace.step - model.first * model.step) < 2 * self.cell
            and 0.6 * self.width <= self.cells(trace) <= 1.01 * self.width
        )


class Side:
    """Gives a result for each entry, in order. A missing trace gives None."""

    def __init__(self, method: Method, declared_scale: str) -> None:
        self._method, self._declared_scale = method, declared_scale
        self._grid: Grid | None = None
        self._strip: Strip | None = None
        self._scale = Scale()
        self._waiting: list[Entry] = []
        self._unfinished: deque[Trace | None] = deque()

    def push(self, entries: Sequence[Entry], *, flush: bool = False) -> list[LabelledTrace | None]:
        finished: list[LabelledTrace | None] = []
        for trace, altitude_m in entries:
            if trace and not (self._grid and self._grid.takes(trace)):
                finished += self._advance(flush=True)
                self._grid, self._strip = Grid.of(trace), None
            if self._grid:
                self._waiting.append((trace, altitude_m))
            else:
                finished.append(None)
        return finished + self._advance(flush)

    def _advance(self, flush: bool) -> list[LabelledTrace | None]:
        grid, wanted = self._grid, self._strip.wants() if self._strip else FIRST_PINGS
        if not grid or (len(self._waiting) < wanted and not flush):
            return []
        if not self._strip:
            self._strip = self._begin(grid, self._waiting[:FIRST_PINGS])
        finished = self._strip.push(self._rows(grid, self._waiting), flush=flush)
        self._unfinished += [trace for trace, _ in self._waiting]
        self._waiting = []
        return [_labelled(self._unfinished.popleft(), grid, *row) for row in zip(*finished)]  # noqa: B905

    def _begin(self, grid: Grid, entries: Sequence[Entry]) -> Strip:
        samples = [trace.samples for trace, _ in entries if trace]
        shortest = min(map(len, samples))
        stacked = np.array([one[:shortest] for one in samples])
        self._scale = Scale() if grid.model.is_linear else scale_of(stacked, self._declared_scale)
        first = grid.model.first * grid.model.step / grid.cell
        return Strip(self._method, self._rows(grid, entries), first)

    def _rows(self, grid: Grid, entries: Sequence[Entry]) -> Rows:
        count = len(entries)
        rows = Rows(
            np.zeros((count, grid.width), np.float32), np.zeros(count, int), np.full(count, np.nan)
        )
        for index, (trace, altitude_m) in enumerate(entries):
            if not trace:
                continue
            cells = resized(
                self._scale.amplitudes(trace.samples), grid.cells(trace), cv2.INTER_AREA
            )
            rows.lengths[index] = length = min(len(cells), grid.width)
            rows.amplitudes[index, :length] = cells[:length]
            if altitude_m and trace.step_m:
                rows.altimeter[index] = altitude_m / grid.cell
        return rows


def _labelled(
    trace: Trace | None,
    grid: Grid,
    labels: NDArray[np.uint8],
    shown: NDArray[np.uint8],
    altitude: float,
) -> LabelledTrace | None:
    if not trace:
        return None
    cells = grid.cells(trace)
    labels = resized(labels[:cells], len(trace.samples), cv2.INTER_NEAREST_EXACT)
    return LabelledTrace(trace, labels, shown[:cells], float(altitude * grid.cell) or None)
