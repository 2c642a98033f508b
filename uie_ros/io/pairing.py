"""Joining the two sides of a ping, which some drivers send on a topic each."""

import math
from collections import deque
from dataclasses import replace
from itertools import pairwise
from statistics import mean, median

from uie_ros.sonar.pings import Ping

PATIENCE_S = (0.5, 2.0)  # with a side that has never been heard, and with one that has
LONGEST_LAG_S = 4.5  # stamps that are further apart come from two clocks
NEAR = 0.55  # of the time between pings
ARRIVAL_JITTER_S = 0.025
REMEMBERED = 16
STAMP, ARRIVAL = 0, 1


class Pairer:
    """Every half comes out once, in its side's order: with its partner by stamp, or alone.

    `now_s` is when a message arrived. It decides how long a partner is waited for, and stands in
    for stamps that stand still or come from two clocks.
    """

    def __init__(self) -> None:
        self._waiting: list[deque[tuple[Ping, float]]] = [deque(), deque()]
        self._times = [deque[tuple[float, float]](maxlen=REMEMBERED) for _ in range(2)]
        self._is_silent = [False, False]
        self._gone_alone_s = [-math.inf, -math.inf]  # each side's latest such stamp
        self._lag_s = 0.0

    def push(self, half: Ping, now_s: float) -> list[Ping]:
        side = int(half.port is None)
        self._waiting[side].append((half, now_s))
        self._times[side].append((half.time_s, now_s))
        self._is_silent[side] = False
        if self._gone_alone_s[1 - side] - half.time_s >= 0:  # it is not silent, but late
            lag_s = self._times[1 - side][-1][STAMP] - half.time_s
            self._lag_s = min(max(self._lag_s, lag_s), LONGEST_LAG_S)
        return self.release(now_s)

    def release(self, now_s: float = math.inf) -> list[Ping]:
        pings = []
        while ping := self._next(now_s):
            pings.append(ping)
        return pings

    def _next(self, now_s: float) -> Ping | None:
        port, starboard = self._waiting
        if not port and not starboard:
            return None
        patience_s = PATIENCE_S[all(self._times)] + self._lag_s
        is_overdue = now_s - min(queue[0][1] for queue in self._waiting if queue) > patience_s
        if port and starboard:
            lead_s, steps_s = self._lead_s(), self._steps_s(STAMP)
            if lead_s and not steps_s and not is_overdue:
                return None
            near_s = NEAR * abs(median(steps_s or PATIENCE_S[:1]))
            if not near_s:
                lead_s = port[0][1] - starboard[0][1]
                near_s = max(NEAR * mean(self._steps_s(ARRIVAL)), ARRIVAL_JITTER_S)
            if not near_s < abs(lead_s) < LONGEST_LAG_S + 2 * near_s:
                return replace(port.popleft()[0], starboard=starboard.popleft()[0].starboard)
            return (port if lead_s < 0 else starboard).popleft()[0]
        side = int(not port)
        # One half still waits, so that a side that returns finds its partner.
        if is_overdue or (self._is_silent[1 - side] and len(self._waiting[side]) > 1):
            self._is_silent[1 - side] = True
            self._gone_alone_s[side] = self._waiting[side][0][0].time_s
            return self._waiting[side].popleft()[0]
        return None

    def _lead_s(self) -> float:
        """Of the oldest port half over the oldest starboard half."""
        (port, _), (starboard, _) = self._waiting[0][0], self._waiting[1][0]
        lead_s = port.time_s - starboard.time_s
        if abs(lead_s) < LONGEST_LAG_S:
            return lead_s
        ahead_s = [median(stamp - arrival for stamp, arrival in times) for times in self._times]
        return lead_s - (ahead_s[0] - ahead_s[1])

    def _steps_s(self, clock: int) -> list[float]:
        return [b[clock] - a[clock] for times in self._times for a, b in pairwise(times)]
