"""A survey line: pings in; labelled pings and contacts out. Live and from files alike.

A ping waits in the line's one queue until both of its sides are labelled.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from uie_ros.runtime.threads import share_out
from uie_ros.sonar.contacts import Awaited, Contact, ContactFinder, Locate
from uie_ros.sonar.levelling.front_end import Rows
from uie_ros.sonar.levelling.scale import Scale, scale_of
from uie_ros.sonar.methods.strip import BATCH, Method, Strip
from uie_ros.sonar.pings import LabelledPing, LabelledTrace, Ping, Trace, resized

LONGEST_GAP_S = 5.0  # between the pings of one line
MOST_CELLS = 1280  # finer samples hold only speckle, and are averaged
FIRST_PINGS = 16  # which set the scale, the bottom and the gain


class Queued(NamedTuple):
    ping: Ping
    sides: list[LabelledTrace | None]  # port and starboard, filled in as they are labelled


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
    def waiting_since_s(self) -> float:
        """When the oldest ping without labels arrived. Another thread may ask."""
        return min((one.ping.arrived_s for one in self._queue[:1]), default=np.inf)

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
        self._queue: list[Queued] = []
        self._sides = [Side(index, self._method, self._scale) for index in range(2)]

    def _label(self, pings: Sequence[Ping], *, flush: bool = False) -> Findings:
        queue, sides, first_new = self._queue, self._sides, len(self._queue)
        queue += [Queued(ping, [None, None]) for ping in pings]

        def fill(first: int, last: int) -> None:
            for side in sides[first:last]:
                side.fill(queue, first_new, flush)

        try:
            share_out(fill, 2, min(self._threads, 2) if len(pings) > 64 else 1)
        except Exception:
            self._begin()  # without the waiting pings, or later ones would get their labels
            raise
        whole = min(side.filled for side in sides)
        done = [LabelledPing(ping, (port, starboard)) for ping, (port, starboard) in queue[:whole]]
        del queue[:whole]
        for side in sides:
            side.filled -= whole
        return Findings(done, [contact for ping in done for contact in self._finder.push(ping)])


class Side:
    """Fills in one side of the queue, in order. A missing trace stays None."""

    def __init__(self, index: int, method: Method, declared_scale: str) -> None:
        self._index, self._method, self._declared_scale = index, method, declared_scale
        self._bins: RangeBins | None = None
        self._strip: Strip | None = None
        self._scale = Scale()
        self.filled = 0  # pings at the head of the queue

    def fill(self, queue: list[Queued], first_new: int, flush: bool) -> None:
        for at in range(first_new, len(queue)):
            trace = queue[at].ping.traces[self._index]
            if trace and not (self._bins and self._bins.fit(trace)):  # a new range starts anew
                self._label(queue[self.filled : at], flush=True)
                self._bins, self._strip, self.filled = RangeBins(trace), None, at
        self._label(queue[self.filled :], flush)

    def _label(self, waiting: list[Queued], flush: bool) -> None:
        bins, strip = self._bins, self._strip
        if not bins:  # this side has had no trace yet
            self.filled += len(waiting)
            return
        if not (flush or (strip.can_label(len(waiting)) if strip else len(waiting) >= FIRST_PINGS)):
            return
        strip = self._strip = strip or self._begin(bins, waiting[:FIRST_PINGS])
        results = strip.push(self._rows(bins, waiting[strip.unlabelled :]), flush=flush)
        for (ping, sides), labels, shown, altitude in zip(waiting, *results, strict=False):
            if trace := ping.traces[self._index]:
                cells, altitude = bins.cells(trace), float(altitude * bins.cell) or None
                labels = resized(labels[:cells], len(trace.samples), cv2.INTER_NEAREST_EXACT)
                sides[self._index] = LabelledTrace(trace, labels, shown[:cells], altitude)
            self.filled += 1

    def _begin(self, bins: "RangeBins", first: list[Queued]) -> Strip:
        samples = [trace.samples for ping, _ in first if (trace := ping.traces[self._index])]
        shortest = min(map(len, samples))
        stacked = np.array([one[:shortest] for one in samples])
        self._scale = Scale() if bins.model.is_linear else scale_of(stacked, self._declared_scale)
        return Strip(self._method, self._rows(bins, first), bins.start / bins.cell)

    def _rows(self, bins: "RangeBins", queued: list[Queued]) -> Rows:
        rows = Rows.of(np.zeros((len(queued), bins.width), np.float32))
        for row, (ping, _) in enumerate(queued):
            rows.lengths[row] = 0
            if trace := ping.traces[self._index]:
                amplitudes = self._scale.amplitudes(trace.samples)
                cells = resized(amplitudes, bins.cells(trace), cv2.INTER_AREA)[: bins.width]
                rows.amplitudes[row, : len(cells)], rows.lengths[row] = cells, len(cells)
                if ping.altitude_m and trace.step_m:
                    rows.altimeter[row] = ping.altitude_m / bins.cell
        return rows


class RangeBins:
    """The cells that a side's traces are resampled to. The first of them is the model."""

    def __init__(self, model: Trace) -> None:
        count = len(model.samples)
        self.model, self.width = model, count // -(-count // MOST_CELLS)
        self.start, self.cell = model.first * model.step, model.step * count / self.width

    def cells(self, trace: Trace) -> int:
        return round(len(trace.samples) * trace.step / self.cell)

    def fit(self, trace: Trace) -> bool:
        return (
            (trace.step_m is None) == (self.model.step_m is None)
            and trace.samples.dtype == self.model.samples.dtype
            and abs(trace.first * trace.step - self.start) < 2 * self.cell
            and 0.6 * self.width <= self.cells(trace) <= 1.01 * self.width
        )
