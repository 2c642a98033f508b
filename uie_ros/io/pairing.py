"""Joining the two sides of a ping, which some drivers send on a topic each."""

import math
from collections import deque
from dataclasses import replace

from uie_ros.io.matching import LONGEST_LAG_S, Matcher
from uie_ros.sonar.pings import Ping

PATIENCE_S = (0.5, 2.0)  # with a side that has never been heard, and with one that has


class Pairer:
    """Every half comes out once, in its side's order: with its partner, or alone.

    `now_s` is when a message arrived. It decides how long a partner is waited for.
    """

    def __init__(self) -> None:
        self._waiting: list[deque[tuple[Ping, float]]] = [deque(), deque()]
        self._matcher = Matcher()
        self._newest_s: dict[int, float] = {}  # the stamp of each side that has been heard
        self._is_silent = [False, False]
        self._gone_alone_s = [-math.inf, -math.inf]  # each side's latest such stamp
        self._lag_s = 0.0

    def push(self, half: Ping, now_s: float) -> list[Ping]:
        side = int(half.port is None)
        self._waiting[side].append((half, now_s))
        self._matcher.hear(side, half.time_s, now_s)
        self._newest_s[side] = half.time_s
        self._is_silent[side] = False
        if self._gone_alone_s[1 - side] - half.time_s >= 0:  # it is not silent, but late
            self._lag_s = min(
                max(self._lag_s, self._newest_s[1 - side] - half.time_s), LONGEST_LAG_S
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
        patience_s = PATIENCE_S[len(self._newest_s) - 1] + self._lag_s
        is_overdue = now_s - min(queue[0][1] for queue in self._waiting if queue) > patience_s
        if port and starboard:
            is_same = port[0][0].time_s == starboard[0][0].time_s
            if not (is_same or is_overdue or self._matcher.knows_period()):
                return None
            ends = ([(one[at][0].time_s, one[at][1]) for at in (0, -1)] for one in self._waiting)
            if (lone := self._matcher.lone_side(*ends)) is not None:
                return self._waiting[lone].popleft()[0]
            return replace(port.popleft()[0], starboard=starboard.popleft()[0].starboard)
        side = int(not port)
        # One half still waits, so that a side that returns finds its partner.
        if is_overdue or (self._is_silent[1 - side] and len(self._waiting[side]) > 1):
            self._is_silent[1 - side] = True
            self._gone_alone_s[side] = self._waiting[side][0][0].time_s
            return self._waiting[side].popleft()[0]
        return None
