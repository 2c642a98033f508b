"""CSV files that a spreadsheet opens as they were meant."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from uie_ros.io.atomic import staged

FORMULA_STARTS = ("=", "+", "-", "@")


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
