"""Choosing the pictures and the contacts that a report shows."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from uie_ros.camera.grid import Rgb
from uie_ros.codecs.pixels import reduced
from uie_ros.evaluation.scores import SHOWN_SIDE, Exhibit, Row, Sighting

APART = 0.08  # of a video's length: frames that are nearer count as neighbours
EACH_GROUP = 3
MOST_SHOWN = 24
THUMBNAIL_SIDE = 384
MARGIN = 32  # pixels around a contact and its shadow


class Gallery:
    """Picks pictures as they pass. Of a video's neighbours, which look alike, it keeps one."""

    def __init__(self, length: int, *, is_video: bool) -> None:
        self._length = max(length, 1)
        self._apart = length * APART if is_video else 0
        self._along: dict[int, tuple[int, Exhibit]] = {}
        self._ends: dict[int, dict[int, tuple[float, Exhibit]]] = {1: {}, -1: {}}

    def offer(
        self, row: Row, merit: float, note: str, draw: Callable[[], Mapping[str, Rgb]]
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


class Sightings:
    def __init__(self) -> None:
        self._facts: list[dict[str, Any]] = []
        self._pictures: dict[int, Rgb] = {}

    def add(self, facts: dict[str, Any], draw: Callable[[], Rgb] | None) -> None:
        self._facts.append(facts)
        weakest = min(self._pictures, key=self._confidence, default=0)
        is_full = len(self._pictures) == MOST_SHOWN
        if draw and (not is_full or facts["confidence"] > self._confidence(weakest)):
            self._pictures.pop(weakest if is_full else -1, None)
            self._pictures[len(self._facts) - 1] = reduced(draw(), THUMBNAIL_SIDE)

    def ranked(self) -> list[Sighting]:
        order = sorted(range(len(self._facts)), key=self._confidence, reverse=True)
        return [
            Sighting(self._facts[i], _shown(self._facts[i]), self._pictures.get(i)) for i in order
        ]

    def _confidence(self, index: int) -> float:
        return self._facts[index]["confidence"]


def around(picture: Rgb, facts: dict[str, Any], first_ping: int = 0) -> Rgb:
    """The contact and its shadow, which in a tile may lie on either side."""
    own, row = facts["width_samples"] // 2 + MARGIN, facts["ping"] - first_ping
    left, right = (
        own + facts["shadow_samples"] * (facts["side"] != other) for other in ("starboard", "port")
    )
    rows = max(facts["length_pings"] // 2 + MARGIN, (left + right) // 4)
    column = facts["column"]
    return picture[max(row - rows, 0) : row + rows, max(column - left, 0) : column + right]


def _shown(facts: dict[str, Any]) -> dict[str, str]:
    shown = {"contact": f"{facts['id']}, confidence {facts['confidence']:.2f}"}
    if facts["picture"]:
        shown["picture"] = facts["picture"]
    where = [facts["side"], f"ping {facts['ping']}"]
    if facts["ground_range_m"] is not None:
        where.append(f"{facts['ground_range_m']:.1f} m out")
    shown["where"] = ", ".join(filter(None, where))
    length = f"{facts['length_m']:.1f} m" if facts["length_m"] else f"{facts['length_pings']} pings"
    width = f"{facts['width_m']:.1f} m" if facts["width_m"] else f"{facts['width_samples']} samples"
    shown["size"] = f"{length} by {width}"
    if facts["height_m"] is not None:
        shown["height"] = f"{'at least ' * facts['shadow_cut_off']}{facts['height_m']:.1f} m"
    if facts["latitude"] is not None:
        shown["position"] = f"{facts['latitude']:.6f}, {facts['longitude']:.6f}"
    elif facts["east_m"] is not None:
        east, north = facts["east_m"], facts["north_m"]
        shown["position"] = f"{east:.1f} m east, {north:.1f} m north in {facts['frame']}"
    return shown
