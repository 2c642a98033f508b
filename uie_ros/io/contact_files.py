"""Contacts as CSV and GeoJSON, the most confident first."""

import json
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from uie_ros.io.atomic import staged
from uie_ros.io.tables import write_csv
from uie_ros.sonar.measuring import Contact
from uie_ros.sonar.navigation import GEOGRAPHIC
from uie_ros.sonar.pings import PORT

PLACE = ("latitude", "longitude", "east_m", "north_m", "frame")
METRES = ("ground_range_m", "length_m", "width_m", "height_m")
PIXELS = ("ping", "column", "length_pings", "width_samples", "shadow_samples", "shadow_cut_off")
COLUMNS = ("id", "confidence", "side", *METRES, *PLACE, "time", *PIXELS)
FIRST_DATE_S = 1e8  # an earlier time counts from the line's start, not from 1970


def contact_table(contacts: Sequence[Contact], nadir: int | None) -> list[dict[str, Any]]:
    """`nadir` is its column in the labels' picture."""
    ranked = sorted(contacts, key=lambda contact: -contact.confidence)
    return [_row(contact, nadir or 0) for contact in ranked]


def write_contacts_csv(path: Path, table: Sequence[dict[str, Any]]) -> None:
    write_csv(path, COLUMNS, [list(row.values()) for row in table])


def write_contacts_geojson(path: Path, table: Sequence[dict[str, Any]]) -> None:
    """GeoJSON is in WGS 84, so a contact without a latitude has no geometry."""
    features = [
        {
            "type": "Feature",
            "id": row["id"],
            "geometry": None
            if row["latitude"] is None
            else {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
            "properties": row,
        }
        for row in table
    ]
    with staged(path) as draft:
        draft.write_text(json.dumps({"type": "FeatureCollection", "features": features}, indent=1))


def _row(contact: Contact, nadir: int) -> dict[str, Any]:
    row: dict[str, Any] = {name: getattr(contact, name, None) for name in COLUMNS}
    row |= {name: round(row[name], 2) for name in METRES if row[name] is not None}
    row["confidence"] = round(contact.confidence, 3)
    row["column"] = nadir - 1 - contact.sample if contact.side == PORT else nadir + contact.sample
    row["shadow_cut_off"] = int(contact.is_shadow_cut_off)
    if contact.time_s and contact.time_s > FIRST_DATE_S:
        row["time"] = datetime.fromtimestamp(contact.time_s, timezone.utc).isoformat(
            "T", "milliseconds"
        )
    if place := contact.place:
        is_geographic = place.frame == GEOGRAPHIC
        east, north = ("longitude", "latitude") if is_geographic else ("east_m", "north_m")
        digits = 8 if is_geographic else 2
        row |= {east: round(place.east, digits), north: round(place.north, digits)}
        row["frame"] = place.frame
    return row
