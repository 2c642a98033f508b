"""From the messages on the sonar's topics to whole pings, in order, with their sides paired."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import mean, median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.messages import topics
from uie_ros.messages.images import echoes_of, seconds_of
from uie_ros.messages.navigation import Navigation
from uie_ros.messages.pings import is_picture, traces_of
from uie_ros.parameters import LAYOUT, RANGE_M, RESENT, Settings
from uie_ros.sonar.levelling.scale import echo_strength
from uie_ros.sonar.pings import PORT, SIDES, STARBOARD, Ping, Trace, halves
from uie_ros.sonar.stream import LONGEST_GAP_S

SIDE_OF = {topics.PORT: PORT, topics.STARBOARD: STARBOARD}
MATCHED_ROWS = 4
MOST_ROWS = 2**14
PATIENCE_S = (0.5, 2.0)  # with a side that has never been heard, and with one that has
LONGEST_LAG_S = 4.5  # stamps that are further apart come from two clocks
NEAR = 0.75  # of the time between pings
SLOWEST_S = 0.5  # that time, until it is known
RECENT, REMEMBERED = 16, 64
LASTING = 8  # pairs in a row that arrive out of step, before a half counts as lost

Times = Sequence[tuple[float, float]]  # each waiting half's stamp and arrival
PORT_INDEX, STARBOARD_INDEX = 0, 1


class PingFeed:
    def __init__(self, settings: Settings) -> None:
        self.navigation, self._layout = Navigation(settings), settings[LAYOUT]
        self._range_m, self._resent = settings[RANGE_M], settings[RESENT]
        self._pairer = Pairer()
        self._stamps: dict[str, float] = {}
        self._tops: dict[str, NDArray[Any]] = {}

    def take(self, topic: str, message: Any, now_s: float) -> list[Ping]:
        """The pings that this message completes. `now_s` is when it arrived."""
        if topic in topics.NAVIGATION:
            self.navigation.take(topic, message)
            return []
        header, side = message.header, SIDE_OF.get(topic)
        rows = self._rows(topic, message) if is_picture(message) else [traces_of(message, side)]
        time_s = self.navigation.latest_ping_s = seconds_of(header)
        # The rows of one image were heard since the image before.
        elapsed_s = time_s - self._stamps.get(topic, time_s)
        period_s = elapsed_s / max(len(rows), 1) * (0 < elapsed_s <= LONGEST_GAP_S * len(rows))
        self._stamps[topic] = time_s
        pings = []
        for later, traces in zip(reversed(range(len(rows))), rows, strict=True):
            ping = self._ping(time_s - later * period_s, traces, header)
            is_half = len(traces) == 1 and topic != topics.SONAR
            pings += self._pairer.push(ping, now_s) if is_half else [*self.release(), ping]
        return pings

    def release(self, now_s: float = math.inf) -> list[Ping]:
        """The sides whose partners have not come in time."""
        return self._pairer.release(now_s)

    def _ping(self, time_s: float, traces: dict[str, Trace], header: Any) -> Ping:
        near_m, far_m = (0, self._range_m) if self._range_m else self.navigation.span_m(time_s)
        for side, trace in traces.items():
            if far_m and not trace.step_m:
                step_m = (far_m - near_m) / (len(trace.samples) + trace.first * (not near_m))
                traces[side] = replace(trace, step_m=step_m, first=near_m / step_m or trace.first)
        altitude_m = self.navigation.altitude_m(time_s)
        return Ping(time_s, traces.get(PORT), traces.get(STARBOARD), altitude_m, header=header)

    def _rows(self, topic: str, message: Any) -> list[dict[str, Trace]]:
        """An image's new pings, oldest first."""
        image = echoes_of(message)
        if len(image) > MOST_ROWS:
            raise InputError(f"an image of {len(image)} pings is past the limit of {MOST_ROWS}")
        image = echo_strength(image) if image.ndim == 3 else image
        image = self._news(topic, image)[::-1].copy() if self._resent else image.copy()
        side = SIDE_OF.get(topic) or (self._layout if self._layout in SIDES else None)
        if side is None:
            return [dict(zip(SIDES, map(Trace, halves(row)), strict=True)) for row in image]
        is_reversed = side == PORT == self._layout
        return [{side: Trace(row[::-1] if is_reversed else row)} for row in image]

    def _news(self, topic: str, waterfall: NDArray[Any]) -> NDArray[Any]:
        """The rows above where the last waterfall's top has moved to, without the blank start."""
        bits = np.ascontiguousarray(waterfall).view(np.uint8)  # so that NaN equals itself
        top, self._tops[topic] = self._tops.get(topic), bits[:MATCHED_ROWS].copy()
        if top is not None and top.shape[1] == bits.shape[1]:
            for shift in range(len(bits)):
                moved = bits[shift : shift + len(top)]
                if np.array_equal(moved, top[: len(moved)]):
                    return waterfall[:shift]
        return waterfall[: np.flatnonzero(bits.any(1)).max(initial=-1) + 1]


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
        if side == PORT_INDEX:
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
                return PORT_INDEX if off_s < 0 else STARBOARD_INDEX
        self._stamp_leads.append(port[0] - starboard[0])
        return None

    def _by_arrival(self, port_s: float, starboard_s: float) -> int | None:
        """Without stamps, halves pair in order until one side keeps arriving a ping too late."""
        lead_s, leads = port_s - starboard_s, list(self._arrival_leads)
        if len(leads) >= 2 * LASTING:
            period_s = (self._arrivals[-1] - self._arrivals[0]) / len(self._arrivals)
            usual_s, recent = median(leads[:-LASTING]), [*leads[-LASTING:], lead_s]
            if min(recent) - usual_s > NEAR * period_s:
                return STARBOARD_INDEX
            if usual_s - max(recent) > NEAR * period_s:
                return PORT_INDEX
        if self._paired_s != (port_s, starboard_s):  # the rows of one image count once
            self._arrival_leads.append(lead_s)
        self._paired_s = port_s, starboard_s
        return None
