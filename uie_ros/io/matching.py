"""Whether the oldest halves of the two sides belong to one ping, or one has lost its partner."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean, median

LONGEST_LAG_S = 4.5  # stamps that are further apart come from two clocks
NEAR = 0.75  # of the time between pings
SLOWEST_S = 0.5  # that time, until it is known
RECENT, REMEMBERED = 16, 64
LASTING = 8  # pairs in a row that arrive out of step, before a half counts as lost

Times = Sequence[tuple[float, float]]  # each waiting half's stamp and arrival
PORT, STARBOARD = 0, 1


class Matcher:
    """Sides are often stamped, and arrive, some time apart. A loss changes that by a ping."""

    def __init__(self) -> None:
        self._stamps = [deque[float](maxlen=RECENT) for _ in range(2)]
        self._arrivals = deque[float](maxlen=REMEMBERED)  # port's
        self._stamp_leads = deque[float](maxlen=REMEMBERED)
        self._arrival_leads = deque[float](maxlen=REMEMBERED)
        self._paired_s = (0.0, 0.0)

    def hear(self, side: int, stamp_s: float, now_s: float) -> None:
        self._stamps[side].append(stamp_s)
        if side == PORT:
            self._arrivals.append(now_s)

    def knows_period(self) -> bool:
        return any(len(stamps) > 1 for stamps in self._stamps)

    def lone_side(self, port: Times, starboard: Times) -> int | None:
        """Each has its oldest and its newest. None means that the oldest are a pair."""
        steps = [[b - a for a, b in pairwise(stamps)] for stamps in self._stamps]
        periods_s = [abs(median(own)) for own in steps if own] or [SLOWEST_S]
        if not all(periods_s):
            return self._by_arrival(port[0][1], starboard[0][1])
        first, second = ([stamp_s for stamp_s, _ in side] for side in (port, starboard))
        return self._by_stamp(first, second, NEAR * mean(periods_s))

    def _by_stamp(self, port: list[float], starboard: list[float], near_s: float) -> int | None:
        usual_s = median(self._stamp_leads or [0])
        if near_s < abs(usual_s) < LONGEST_LAG_S:  # jitter has led it to the next ping
            usual_s = 0
        off_s = port[0] - starboard[0] - usual_s
        if abs(off_s) > near_s:
            has_looped = [side[-1] < side[0] for side in (port, starboard)]
            if sum(has_looped) == 1:
                return has_looped.index(True)
            # After an outage the newest stamps agree again. With two clocks they do not.
            apart_s = min(abs(off_s), abs(port[-1] - starboard[-1] - usual_s))
            if apart_s < LONGEST_LAG_S + 2 * near_s:
                return PORT if off_s < 0 else STARBOARD
        self._stamp_leads.append(port[0] - starboard[0])
        return None

    def _by_arrival(self, port_s: float, starboard_s: float) -> int | None:
        """Without stamps, halves pair in order until one side keeps arriving a ping too late."""
        lead_s, leads = port_s - starboard_s, list(self._arrival_leads)
        if len(leads) >= 2 * LASTING:
            period_s = (self._arrivals[-1] - self._arrivals[0]) / len(self._arrivals)
            usual_s, recent = median(leads[:-LASTING]), [*leads[-LASTING:], lead_s]
            if min(recent) - usual_s > NEAR * period_s:
                return STARBOARD
            if usual_s - max(recent) > NEAR * period_s:
                return PORT
        if self._paired_s != (port_s, starboard_s):  # the rows of one image count once
            self._arrival_leads.append(lead_s)
        self._paired_s = port_s, starboard_s
        return None
