"""Contacts as the fields of a PointCloud2 and of a MarkerArray."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from uie_ros.messages.images import octets
from uie_ros.messages.topics import FIX_FRAME
from uie_ros.sonar.contacts import Contact
from uie_ros.sonar.navigation import GEOGRAPHIC, Pose
from uie_ros.sonar.pings import PORT

DATATYPES = {"<i4": 5, "<f4": 7, "<f8": 8}  # PointField's numbers
CUBE, TEXT = 1, 9
COUNTS = ("id", "ping", "sample", "length_pings", "width_samples", "shadow_samples")
MEASURES = ("confidence", "ground_range_m", "length_m", "width_m", "height_m")
THINNEST_M = 0.05  # RViz refuses a side of 0

Fields = dict[str, Any]


class ContactMessages:
    """Positions from a fix are east and north of the first one that it is given."""

    def __init__(self) -> None:
        self._origin: Pose | None = None

    def clouds(self, contacts: Sequence[Contact], header: Any) -> Iterator[Fields]:
        """A cloud lacks the fields that its contacts lack, so unlike contacts go in several."""
        points = [(self._frame(one, header), self._point(one)) for one in contacts]
        for (frame, kinds), alike in groupby(points, lambda p: (p[0], [*p[1]])):
            rows = np.array([tuple(point.values()) for _, point in alike], kinds)
            offsets = np.cumsum([0, *(np.dtype(kind).itemsize for _, kind in kinds)]).tolist()
            yield {
                "header": _header(header, frame),
                "height": 1,
                "width": len(rows),
                "fields": [
                    {"name": name, "offset": offset, "datatype": DATATYPES[kind], "count": 1}
                    for (name, kind), offset in zip(kinds, offsets, strict=False)
                ],
                "point_step": rows.itemsize,
                "row_step": rows.nbytes,
                "data": octets(rows.tobytes()),
                "is_dense": True,
            }

    def markers(self, contacts: Sequence[Contact], header: Any) -> Iterator[Fields]:
        """A box and a caption for each contact that has a place."""
        markers = []
        for contact in contacts:
            if not (place := contact.place):
                continue
            sizes = [
                max(size or 0, THINNEST_M)
                for size in (contact.length_m, contact.width_m, contact.height_m)
            ]
            yaw = place.heading_rad if place.is_ned else math.pi / 2 - place.heading_rad
            tall = f", {contact.height_m:.1f} m tall" if contact.height_m else ""
            for kind, lift_m, scale in (
                (CUBE, sizes[2] / 2, sizes),
                (TEXT, sizes[2] + 1, [1.0] * 3),
            ):
                markers.append(
                    {
                        "header": _header(header, self._frame(contact, header)),
                        "ns": "contacts" if kind == CUBE else "captions",
                        "id": contact.id,
                        "type": kind,
                        "pose": {
                            "position": dict(zip("xyz", self._xyz(place, lift_m), strict=True)),
                            "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)},
                        },
                        "scale": dict(zip("xyz", map(float, scale), strict=True)),
                        "color": {
                            "r": 1.0,
                            "g": 0.55,
                            "b": 0.0,
                            "a": 0.3 + 0.6 * contact.confidence,
                        },
                        "text": f"#{contact.id}{tall}" if kind == TEXT else "",
                    }
                )
        if markers:
            yield {"markers": markers}

    def _frame(self, contact: Contact, header: Any) -> str:
        if not contact.place:
            return header.frame_id
        return FIX_FRAME if contact.place.frame == GEOGRAPHIC else contact.place.frame

    def _xyz(self, place: Pose, lift_m: float = 0) -> list[float]:
        east, north, up = place.east, place.north, (place.up_m or 0.0) + lift_m
        if place.frame == GEOGRAPHIC:
            self._origin = self._origin or place
            east, north = self._origin.metres_to(east, north)
        return [*map(float, (north, east, -up) if place.is_ned else (east, north, up))]

    def _point(self, contact: Contact) -> dict[tuple[str, str], Any]:
        point: dict[tuple[str, str], Any] = {}
        if place := contact.place:
            point |= zip([(axis, "<f4") for axis in "xyz"], self._xyz(place), strict=True)
        point |= {(name, "<i4"): getattr(contact, name) for name in COUNTS}
        point["shadow_cut_off", "<i4"] = contact.is_shadow_cut_off
        point["side", "<i4"] = 0 if not contact.side else -1 if contact.side == PORT else 1
        point |= {(name, "<f4"): getattr(contact, name) for name in MEASURES}
        if place and place.frame == GEOGRAPHIC:
            point |= {("latitude", "<f8"): place.north, ("longitude", "<f8"): place.east}
        return {field: value for field, value in point.items() if value is not None}


def _header(header: Any, frame: str) -> Fields:
    return {"stamp": {"sec": header.stamp.sec, "nanosec": header.stamp.nanosec}, "frame_id": frame}
