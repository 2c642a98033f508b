"""Joining the two sides of a ping, which some drivers send on a topic each."""

import math
from collections import deque
from dataclasses import replace
from statistics import median

from uie_ros.sonar.pings import Ping

PATIENCE_S = 0.5  # with a side that may have fallen silent
NEAR = 0.75  # of the time between pings


class Pairer:
    """Every half comes out once, in its side's order: with its partner by stamp, or alone.

    `now_s` is when a message arrived. It only decides how long a partner is waited for.
    """

    def __init__(self) -> None:
        self._waiting: list[deque[tuple[Ping, float]]] = [deque(), deque()]
        self._stamps: list[deque[float]] = [deque(maxlen=6), deque(maxlen=6)]
        self._is_silent = [False, False]

    def push(self, half: Ping, now_s: float) -> list[Ping]:
        side = int(half.port is None)
        self._waiting[side].append((half, now_s))
        self._stamps[side].append(half.time_s)
        self._is_silent[side] = False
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
        is_overdue = now_s - min(queue[0][1] for queue in self._waiting if queue) > PATIENCE_S
        if port and starboard:
            lead_s, period_s = port[0][0].time_s - starboard[0][0].time_s, self._period_s()
            if lead_s and period_s is None and not is_overdue:
                return None
            if abs(lead_s) <= NEAR * (PATIENCE_S if period_s is None else period_s):
                return replace(port.popleft()[0], starboard=starboard.popleft()[0].starboard)
            # A stamp that jumps back must not hold up the side that has not jumped yet.
            is_port = lead_s < 0 if abs(lead_s) < 10 else port[0][1] <= starboard[0][1]
            return (port if is_port else starboard).popleft()[0]
        side = int(not port)
        # One half still waits, so that a side that returns finds its partner.
        if is_overdue or (self._is_silent[1 - side] and len(self._waiting[side]) > 1):
            self._is_silent[1 - side] = True
            return self._waiting[side].popleft()[0]
        return None

    def _period_s(self) -> float | None:
        steps = [b - a for kept in self._stamps for a, b in zip(kept, list(kept)[1:], strict=False)]
        return abs(median(steps)) if steps else None
