"""Contacts for the report: all as numbers, and the most confident with a picture."""

from collections.abc import Callable
from typing import Any

from uie_ros.io.images import reduced
from uie_ros.offline.evaluation.section import Picture, Sighting

MOST_SHOWN = 24
THUMBNAIL_SIDE = 384
MARGIN = 32  # pixels around a contact and its shadow


class Sightings:
    def __init__(self) -> None:
        self._facts: list[dict[str, Any]] = []
        self._pictures: dict[int, Picture] = {}

    def add(self, facts: dict[str, Any], draw: Callable[[], Picture] | None) -> None:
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


def around(picture: Picture, facts: dict[str, Any], first_ping: int = 0) -> Picture:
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
