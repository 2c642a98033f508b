"""A survey line: pings in; labelled pings and contacts out. Live and from files alike."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.runtime.threads import share_out
from uie_ros.sonar.contacts import Contact, ContactFinder
from uie_ros.sonar.levelling.front_end import Rows
from uie_ros.sonar.levelling.scale import Scale, scale_of
from uie_ros.sonar.methods.strip import BATCH, Method, Strip
from uie_ros.sonar.navigation import Pose
from uie_ros.sonar.pings import LabelledPing, LabelledTrace, Ping, Trace, resized

LONGEST_GAP_S = 5.0  # between the pings of one line

Locate = Callable[[Ping], Pose | None]
Awaited = Callable[[Ping], bool]
MOST_CELLS = 1280  # finer samples hold only speckle, and are averaged
FIRST_PINGS = 16  # which set the scale, the bottom and the gain

Entry = tuple[Trace | None, float | None]  # with the altimeter's reading


@dataclass
class Findings:
    pings: list[LabelledPing] = field(default_factory=list)
    contacts: list[Contact] = field(default_factory=list)

    def __iadd__(self, later: "Findings") -> "Findings":
        self.pings += later.pings
        self.contacts += later.contacts
        return self


class SurveyLine:
    """Every ping comes back once, in order, with labels that do not depend on the batching."""

    def __init__(
        self,
        method: Method,
        scale: str,
        locate: Locate,
        is_awaited: Awaited = lambda ping: False,
        threads: int = 1,
    ) -> None:
        self._method, self._scale, self._threads = method, scale, threads
        self._finder = ContactFinder(locate, is_awaited)
        self._last_s: float | None = None
        self._begin()

    @property
    def waiting(self) -> int:
        """Pings that have no labels yet."""
        return len(self._unfinished)

    def push(self, pings: Sequence[Ping]) -> Findings:
        """What these pings complete, which is mostly of earlier pings."""
        found, start = Findings(), 0
        for index, ping in enumerate(pings):
            if self._last_s is not None and abs(ping.time_s - self._last_s) > LONGEST_GAP_S:
                found += self._label(pings[start:index])
                found += self.finish()
                self._begin()
                start = index
            self._last_s = ping.time_s
        found += self._label(pings[start:])
        return found

    def flush(self) -> Findings:
        """Label the newest pings now, without those that would follow. More may still come."""
        return self._label([], flush=True)

    def finish(self) -> Findings:
        """Also report the objects that the newest pings still show."""
        found = self.flush()
        found.contacts += self._finder.finish()
        return found

    def run(self, pings: Iterable[Ping]) -> Iterator[Findings]:
        """A whole recording, in bounded memory."""
        remaining = iter(pings)
        while batch := list(islice(remaining, BATCH)):
            yield self.push(batch)
        yield self.finish()

    def _begin(self) -> None:
        self._sides = [Side(self._method, self._scale) for _ in range(2)]
        self._unfinished: deque[Ping] = deque()
        self._finished: list[deque[LabelledTrace | None]] = [deque(), deque()]

    def _label(self, pings: Sequence[Ping], *, flush: bool = False) -> Findings:
        sides, finished = self._sides, self._finished

        def work(first: int, last: int) -> None:
            for side in range(first, last):
                entries = [(ping.traces[side], ping.altitude_m) for ping in pings]
                finished[side] += sides[side].push(entries, flush=flush)

        try:
            share_out(work, 2, min(self._threads, 2) if len(pings) > 64 else 1)
        except Exception:
            self._begin()  # without the waiting pings, or later ones would get their labels
            raise
        self._unfinished += pings
        found, (port, starboard) = Findings(), finished
        while port and starboard:
            ping = LabelledPing(self._unfinished.popleft(), (port.popleft(), starboard.popleft()))
            found.pings.append(ping)
            found.contacts += self._finder.push(ping)
        return found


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
