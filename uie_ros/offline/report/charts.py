"""The geometry of the report's charts. The page draws them, so their text scales with it."""

from typing import NamedTuple

import numpy as np

from uie_ros.offline.evaluation.measures import MEASURES, Measure
from uie_ros.offline.evaluation.section import Section

MOST_POINTS = 240  # past this, each point is the mean of its neighbours
CHARTED = (
    "psnr",
    "ssim",
    "uiqm",
    "uciqe",
    "niqe",
    "matches",
    "flicker",
    "kappa",
    "highlight_iou",
    "shadow_iou",
    "highlight_percent",
    "shadow_percent",
)


class Chart(NamedTuple):
    measure: Measure
    lines: dict[str, str]  # by candidate: SVG points, in a box of 100 by 100
    low: str
    high: str
    start: str
    end: str


class Bar(NamedTuple):
    candidate: str
    median_ms: float
    slow_ms: float  # the 95th percentile
    share: float  # of the longest bar


def charts(section: Section) -> list[Chart]:
    times = {row.number: row.time_s for row in section.rows}
    first, last = min(times), max(times)
    start, end = (place(section.unit, number, times[number]) for number in (first, last))
    found = []
    for key in (key for key in section.measures if key in CHARTED):
        series = {name: section.series(name, key) for name in section.candidates}
        points = {name: _thinned(values) for name, values in series.items() if len(values) > 1}
        if not points:
            continue
        values = np.vstack(list(points.values()))[:, 1]
        low, high = values.min(), values.max()
        scale = np.array([100 / (last - first), -100 / (high - low or 1)])
        lines = {
            name: " ".join(f"{x:.2f},{y + 100:.2f}" for x, y in (pairs - (first, low)) * scale)
            for name, pairs in points.items()
        }
        measure = MEASURES[key]
        found.append(Chart(measure, lines, measure.text(low), measure.text(high), start, end))
    return found


def _thinned(values: dict[int, float]) -> np.ndarray:
    pairs = np.array(list(values.items()))
    return np.array(
        [part.mean(axis=0) for part in np.array_split(pairs, min(len(pairs), MOST_POINTS))]
    )


def bars(section: Section) -> list[Bar]:
    series = {name: list(section.series(name, "ms").values()) for name in section.candidates}
    times = {name: np.percentile(values, [50, 95]) for name, values in series.items() if values}
    longest = max(median for median, _ in times.values())
    return [Bar(name, median, slow, median / longest) for name, (median, slow) in times.items()]


def place(unit: str, number: int, time_s: float | None) -> str:
    if time_s is None:
        return f"{unit} {number}"
    minutes, tenths = divmod(round(10 * max(time_s, 0)), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
