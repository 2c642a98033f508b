"""Choosing the pictures that a report shows."""

from collections.abc import Callable, Mapping
from functools import cache

from uie_ros.io.images import reduced
from uie_ros.offline.evaluation.section import SHOWN_SIDE, Exhibit, Picture, Row

APART = 0.08  # of a video's length: frames that are nearer count as neighbours
EACH_GROUP = 3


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
            return Exhibit(
                row, {name: reduced(one, SHOWN_SIDE) for name, one in draw().items()}, note
            )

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
