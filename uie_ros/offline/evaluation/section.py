"""What is found out about one camera or one sonar."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.offline.evaluation.measures import MEASURES

Picture = NDArray[np.uint8]
Scores = dict[str, float]

INPUT, CLAHE, TRUTH = "input", "CLAHE", "reference"
SHOWN_SIDE = 1024
APART = 0.08  # of a video's length: frames that are nearer count as neighbours
EACH_GROUP = 3


class Row(NamedTuple):
    number: int  # of the frame, picture or ping, from 1
    name: str  # of its file
    time_s: float | None
    candidate: str
    scores: Scores


class Exhibit(NamedTuple):
    row: Row
    pictures: Mapping[str, Picture]  # the input's first
    note: str = ""


class Sighting(NamedTuple):
    facts: dict[str, Any]  # of a contact
    shown: dict[str, str]  # some of them, for people
    thumbnail: Picture | None


@dataclass
class Section:
    kind: str  # camera or sonar
    title: str
    unit: str  # frame, picture or ping
    ours: list[str]  # the candidates under test; the first is shown first
    count: int = 0  # of units that were scored
    rows: list[Row] = field(default_factory=list)
    exhibits: dict[str, list[Exhibit]] = field(default_factory=dict)  # by heading
    contacts: list[Sighting] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def measures(self) -> list[str]:
        present = {key for row in self.rows for key in row.scores}
        return [key for key in MEASURES if key in present]

    @property
    def main_measures(self) -> list[str]:
        return [key for key in self.measures if MEASURES[key].is_main]

    @property
    def candidates(self) -> list[str]:
        return list(dict.fromkeys(row.candidate for row in self.rows))

    def series(self, candidate: str, key: str) -> dict[int, float]:
        rows = (row for row in self.rows if row.candidate == candidate and key in row.scores)
        return {row.number: row.scores[key] for row in rows}

    def means(self) -> dict[str, Scores]:
        measures = self.measures
        return {
            name: {
                key: float(np.mean(list(values.values())))
                for key in measures
                if (values := self.series(name, key))
            }
            for name in self.candidates
        }


class Gallery:
    """Picks pictures as they pass. Of a video's neighbours, which look alike, it keeps one."""

    def __init__(self, length: int, *, is_video: bool) -> None:
        self._length = max(length, 1)
        self._apart = length * APART if is_video else 0
        self._along: dict[int, tuple[int, Exhibit]] = {}
        self._ends: dict[int, dict[int, tuple[float, Exhibit]]] = {1: {}, -1: {}}

    def offer(
        self, row: Row, merit: float, note: str, draw: Callable[[], Mapping[str, Picture]]
    ) -> None:
        @cache
        def exhibit() -> Exhibit:
            return Exhibit(row, {name: reduced(one) for name, one in draw().items()}, note)

        part, is_past_middle = divmod(2 * EACH_GROUP * (row.number - 1) // self._length, 2)
        if part < EACH_GROUP and self._along.get(part, (-1,))[0] < is_past_middle:
            self._along[part] = (is_past_middle, exhibit())  # a video's very start is often black
        for sign, kept in self._ends.items():
            rivals = [number for number in kept if row.number - number < self._apart]
            if not rivals and len(kept) == EACH_GROUP:
                rivals = [min(kept, key=lambda number: kept[number][0])]
            if not rivals or sign * merit > kept[rivals[0]][0]:
                kept.pop(rivals[0] if rivals else 0, None)
                kept[row.number] = (sign * merit, exhibit())

    def exhibits(self, along: str, best: str, worst: str) -> dict[str, list[Exhibit]]:
        groups = {along: [exhibit for _, exhibit in self._along.values()]}
        if self._length > EACH_GROUP:
            most = min(self._length // 2, EACH_GROUP)
            for heading, kept in zip((best, worst), self._ends.values(), strict=True):
                ranked = sorted(kept.values(), key=lambda entry: -entry[0])
                groups[heading] = [exhibit for _, exhibit in ranked[:most]]
        return {heading: group for heading, group in groups.items() if heading}


def reduced(picture: Picture, side: int = SHOWN_SIDE) -> Picture:
    scale = side / max(picture.shape[:2])
    if scale >= 1:
        return picture
    size = [max(round(length * scale), 1) for length in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def even_sample(length: int, most: int) -> set[int]:
    """Indices: the middles of `most` equal stretches, or all if that is 0."""
    most = min(most or length, length)
    return {(2 * index + 1) * length // (2 * most) for index in range(most)}
