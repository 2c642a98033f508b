"""From the messages on the sonar's topics to whole pings, in order."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io import topics
from uie_ros.io.messages import echoes_of, seconds_of
from uie_ros.io.navigation_messages import Navigation
from uie_ros.io.pairing import Pairer
from uie_ros.io.ping_messages import is_picture, traces_of
from uie_ros.sonar.colour_maps import echo_strength
from uie_ros.sonar.line import LONGEST_GAP_S
from uie_ros.sonar.pings import PORT, SIDES, STARBOARD, Ping, Trace, halves

SIDE_OF = {topics.PORT: PORT, topics.STARBOARD: STARBOARD}
MATCHED_ROWS = 4
MOST_ROWS = 2**14


class PingFeed:
    def __init__(
        self, navigation: Navigation, layout: str = "auto", range_m: float = 0, resent: bool = False
    ) -> None:
        self._navigation, self._layout = navigation, layout
        self._range_m, self._resent = range_m, resent
        self._pairer = Pairer()
        self._stamps: dict[str, float] = {}
        self._tops: dict[str, NDArray[Any]] = {}

    def take(self, topic: str, message: Any, now_s: float) -> list[Ping]:
        """The pings that this message completes. `now_s` is when it arrived."""
        header, side = message.header, SIDE_OF.get(topic)
        rows = self._rows(topic, message) if is_picture(message) else [traces_of(message, side)]
        time_s = self._navigation.latest_ping_s = seconds_of(header)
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
        near_m, far_m = (0, self._range_m) if self._range_m else self._span_m(time_s)
        for side, trace in traces.items():
            if far_m and not trace.step_m:
                step_m = (far_m - near_m) / (len(trace.samples) + trace.first * (not near_m))
                traces[side] = replace(trace, step_m=step_m, first=near_m / step_m or trace.first)
        altitude_m = self._navigation.altitude_m(time_s)
        return Ping(time_s, traces.get(PORT), traces.get(STARBOARD), altitude_m, header=header)

    def _span_m(self, time_s: float) -> tuple[float, float]:
        return self._navigation.span_m(time_s) or (0, 0)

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
