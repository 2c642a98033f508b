"""CSV files that a spreadsheet opens as they were meant, and contacts as CSV and GeoJSON."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from uie_ros.io.drafts import staged
from uie_ros.sonar.contacts import Contact
from uie_ros.sonar.navigation import GEOGRAPHIC
from uie_ros.sonar.pings import PORT

FORMULA_STARTS = ("=", "+", "-", "@")
PLACE = ("latitude", "longitude", "east_m", "north_m", "frame")
METRES = ("ground_range_m", "length_m", "width_m", "height_m")
PIXELS = ("ping", "column", "length_pings", "width_samples", "shadow_samples", "shadow_cut_off")
COLUMNS = ("id", "confidence", "side", *METRES, *PLACE, "time", *PIXELS)
FIRST_DATE_S = 1e8  # an earlier time counts from the line's start, not from 1970


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Give numbers as numbers: text that could be a formula gains an apostrophe.

    None and NaN are left empty.
    """
    table = [[_cell(value) for value in row] for row in (headings, *rows)]
    # Excel reads other scripts only after a byte order mark, which plain readers stumble over.
    is_ascii = all(str(cell).isascii() for row in table for cell in row)
    encoding = "ascii" if is_ascii else "utf-8-sig"
    with staged(path) as draft, draft.open("w", -1, encoding, "replace", newline="") as file:
        csv.writer(file).writerows(table)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(FORMULA_STARTS) else value
    return "" if value is None or not math.isfinite(value) else value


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
