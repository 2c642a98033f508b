"""A survey line: pings in; labelled pings and contacts out. Live and from files alike."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from uie_ros.runtime.threads import share_out
from uie_ros.sonar.contacts import ContactFinder
from uie_ros.sonar.measuring import Contact
from uie_ros.sonar.method import Method
from uie_ros.sonar.navigation import Pose
from uie_ros.sonar.pings import LabelledPing, LabelledTrace, Ping
from uie_ros.sonar.side import Side
from uie_ros.sonar.strip import BATCH

LONGEST_GAP_S = 5.0  # between the pings of one line

Locate = Callable[[Ping], Pose | None]
Awaited = Callable[[Ping], bool]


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
