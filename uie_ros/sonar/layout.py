"""Where a waterfall picture's nadir is."""

import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.bottom import BottomTracker
from uie_ros.sonar.gain import Echoes
from uie_ros.sonar.pings import halves

RUNS, RUN = 6, 8  # of pings that are looked at


def nadir_column(layout: str, width: int) -> int | None:
    return {"both": width // 2, "port": width, "starboard": 0}.get(layout)


def evident_layout(waterfall: Echoes) -> str:
    return "both" if has_central_nadir(waterfall) else "tile"


def has_central_nadir(waterfall: Echoes) -> bool:
    """Whether most pings show a dark water column that ends alike on both sides."""
    half = waterfall.shape[1] // 2
    if half < 16:
        return False
    starts = np.unique(np.linspace(0, max(len(waterfall) - RUN, 0), RUNS).astype(int))
    doubts = 0
    for start in starts:
        sides = halves(waterfall[start : start + RUN])
        port = _bottom(sides[0])
        starboard = _bottom(sides[1]) if port > 0 else np.nan
        nearest = min(port, starboard)
        doubts += not (abs(port - starboard) < 3 + 0.15 * nearest and 2 < nearest < 0.9 * half)
        if doubts > 0.34 * len(starts):
            return False
    return True


def _bottom(side: Echoes) -> float:
    """Of the run's last ping, if the water before it is clearly darker; otherwise NaN."""
    rows: NDArray[np.float32] = np.ascontiguousarray(side)
    pings, width = rows.shape
    bottom = BottomTracker(width)(rows, np.full(pings, width), np.full(pings, np.nan))[-1]
    if not bottom > 2:
        return np.nan
    water, seabed = (
        rows[:, int(a * bottom) : int(b * bottom)] for a, b in ((0.4, 1.0), (1.0, 1.6))
    )
    return bottom if np.median(water) < 0.6 * np.median(seabed) else np.nan
