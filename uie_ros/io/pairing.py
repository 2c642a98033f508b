"""Joining the two sides of a ping, which some drivers send on a topic each."""

import math
from collections import deque
from dataclasses import replace
from statistics import median

from uie_ros.sonar.pings import Ping

PATIENCE_S = (0.5, 2.0)  # with a side that has never been heard, and with one that has
LONGEST_LAG_S = 4.5  # stamps that are further apart come from two clocks
NEAR = 0.75  # of the time between pings


class Pairer:
    """Every half comes out once, in its side's order: with its partner by stamp, or alone.

    `now_s` is when a message arrived. It only decides how long a partner is waited for.
    """

    def __init__(self) -> None:
        self._waiting: list[deque[tuple[Ping, float]]] = [deque(), deque()]
        self._stamps: list[deque[float]] = [deque(maxlen=6), deque(maxlen=6)]
        self._is_silent = [False, False]
        self._gone_alone_s = [-math.inf, -math.inf]  # each side's latest such stamp
        self._lag_s = 0.0

    def push(self, half: Ping, now_s: float) -> list[Ping]:
        side = int(half.port is None)
        self._waiting[side].append((half, now_s))
        self._stamps[side].append(half.time_s)
        self._is_silent[side] = False
        if self._gone_alone_s[1 - side] - half.time_s >= 0:  # it is not silent, but late
            self._lag_s = min(
                max(self._lag_s, self._stamps[1 - side][-1] - half.time_s), LONGEST_LAG_S
            )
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
        patience_s = PATIENCE_S[all(self._stamps)] + self._lag_s
        is_overdue = now_s - min(queue[0][1] for queue in self._waiting if queue) > patience_s
        if port and starboard:
            lead_s, period_s = port[0][0].time_s - starboard[0][0].time_s, self._period_s()
            if lead_s and period_s is None and not is_overdue:
                return None
            near_s = NEAR * (PATIENCE_S[0] if period_s is None else period_s)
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

    def _period_s(self) -> float | None:
        steps = [b - a for kept in self._stamps for a, b in zip(kept, list(kept)[1:], strict=False)]
        return abs(median(steps)) if steps else None
