"""When each ping of an XTF file was sent, and from where."""

import logging
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from uie_ros.sonar.navigation import (
    GEOGRAPHIC,
    LONGEST_FIX_GAP_S,
    STALE_S,
    Mounting,
    Pose,
    unprojecting,
)

PROJECTED = "xtf_grid"  # the file does not say which projection
DEGREES = 3  # in NavUnits
NEIGHBOURS = 9  # fixes, among which a wild one stands out
FARTHEST_M = 20_000  # of a depth, a layback or a range
NEARLY_NORTH = np.radians(25)

Floats = NDArray[np.float64]
logger = logging.getLogger(__name__)


def times_of(pings: Sequence[Any], period_s: float) -> Floats:
    """Seconds since 1970. A ping without a date follows the one before by `period_s`."""
    times = np.full(len(pings), np.nan)
    for index, ping in enumerate(pings):
        try:
            clock = ping.Hour, ping.Minute, ping.Second, 10_000 * ping.HSeconds
            date = datetime(ping.Year, ping.Month, ping.Day, *clock, timezone.utc)
            times[index] = date.timestamp()
        except ValueError:
            continue
    indices, dated = np.arange(len(pings)), np.flatnonzero(np.isfinite(times))
    if not len(dated):
        return period_s * indices.astype(np.float64)
    anchors = dated[(np.searchsorted(dated, indices, "right") - 1).clip(0)]
    return _spread(times[anchors] + period_s * (indices - anchors), period_s)


def _spread(times: Floats, period_s: float) -> Floats:
    """Where the clock ticks more slowly than the sonar pings, pings share the time to its next."""
    is_tick = np.r_[True, np.diff(times) != 0]
    starts, runs = np.flatnonzero(is_tick), is_tick.cumsum() - 1
    counts, spans = np.diff(starts, append=len(times)), np.diff(times[starts], append=np.inf)
    periods = np.where((spans > 0) & (spans <= 1), spans / counts, period_s)
    return times + periods[runs] * (np.arange(len(times)) - starts[runs])


def poses_of(
    pings: Sequence[Any], times: Floats, file: Any, channels: Sequence[Any], crs: str
) -> list[Pose | None]:
    """The transducer's, for each ping. `crs` names the projection of coordinates in metres."""
    sensor, ship = (_places(pings, source) for source in ("Sensor", "Ship"))
    # A towfish that has fixes of its own is never put at the ship while it lacks one.
    is_own = np.isfinite(sensor[:, 0]) & (sensor != ship).any(1)
    is_ships = not is_own.any()
    places = np.where(np.isnan(sensor), ship, sensor) if is_ships else sensor
    if np.isnan(places[:, 0]).all():
        return [None] * len(pings)
    frame = GEOGRAPHIC if _are_degrees(places, file.NavUnits) else PROJECTED
    if frame == PROJECTED and crs:
        frame, places = GEOGRAPHIC, np.stack(unprojecting(crs)(*places.T), 1)
    elif crs:
        logger.warning("%s is not used for an XTF file whose positions are in degrees", crs)
    places = _between_fixes(places, times, frame == GEOGRAPHIC)
    pitches, depths, laybacks = (
        _readings(pings, name) for name in ("SensorPitch", "SensorDepth", "Layback")
    )
    forward_m, starboard_m = (
        float(_readings(channels, name).mean() - _readings([file], f"Nav{name}")[0])
        for name in ("OffsetY", "OffsetX")
    )
    rows = np.c_[
        places,
        _headings(pings, times, _in_metres(places, frame == GEOGRAPHIC)),
        np.radians(pitches),
        -depths,
    ]
    return [
        Mounting(forward_m - layback_m, starboard_m).of(Pose(frame, *row)) if is_known else None
        for row, is_known, layback_m in zip(
            rows.tolist(), np.isfinite(rows).all(1), (laybacks * is_ships).tolist(), strict=True
        )
    ]


def _column(records: Sequence[Any], name: str) -> Floats:
    return np.array([getattr(record, name) for record in records], float)


def _readings(records: Sequence[Any], name: str) -> Floats:
    """Metres or degrees. One that no sensor gives becomes 0, the format's word for unknown."""
    values = _column(records, name)
    return np.where(np.abs(values) < FARTHEST_M, values, 0)


def _places(pings: Sequence[Any], source: str) -> Floats:
    places = np.stack([_column(pings, f"{source}{axis}coordinate") for axis in "XY"], 1)
    places[~places.any(1) | ~(np.abs(places) < 1e9).all(1)] = np.nan
    return places


def _are_degrees(places: Floats, units: int) -> bool:
    """Writers get NavUnits wrong both ways. No line is under half a metre long."""
    fits = (np.nanmedian(np.abs(places), 0) <= (360, 90)).all()
    extent = np.ptp(np.nanpercentile(places, [10, 90], 0), axis=0).max()
    return bool(fits and (units == DEGREES or 0 < extent < 0.5))


def _between_fixes(places: Floats, times: Floats, is_geographic: bool) -> Floats:
    """Pings repeat the last fix until the next one comes, so only a change is a fix."""
    is_valid = np.isfinite(places).all(1) & (np.abs(places[:, 1]) <= (90 if is_geographic else 1e9))
    known = np.flatnonzero(is_valid)
    if not len(known):
        return np.full_like(places, np.nan)
    fixes = known[np.r_[True, np.diff(places[known], axis=0).any(1)]]
    is_wild = _are_wild(_in_metres(places[fixes], is_geographic))
    is_valid[known] = ~is_wild[np.searchsorted(fixes, known, "right") - 1]
    fixes = fixes[~is_wild]
    values = places[fixes]
    if is_geographic:
        values[:, 0] = np.unwrap(values[:, 0], period=360)
    indices = np.arange(len(places))
    result = np.stack([np.interp(indices, fixes, axis) for axis in values.T], 1)
    following = np.searchsorted(fixes, indices, "right")
    before, after = (fixes[(following + step).clip(0, len(fixes) - 1)] for step in (-1, 0))
    is_gap = (np.abs(times[after] - times[before]) > LONGEST_FIX_GAP_S) | (before == after)
    result[is_gap] = places[before[is_gap]]
    result[is_gap & ~is_valid & (np.abs(times - times[before]) > STALE_S)] = np.nan
    return result


def _in_metres(places: Floats, is_geographic: bool) -> Floats:
    """Roughly, from their middle."""
    if np.isnan(places).all():
        return places
    middle = np.nanquantile(places, 0.5, 0, method="nearest")
    if not is_geographic:
        return places - middle
    return ((places - middle + 180) % 360 - 180) * 111_000 * [np.cos(np.radians(middle[1])), 1]


def _are_wild(fixes_m: Floats) -> NDArray[np.bool_]:
    if len(fixes_m) < NEIGHBOURS:
        return np.zeros(len(fixes_m), bool)
    medians = np.median(sliding_window_view(fixes_m, NEIGHBOURS, 0), 2)
    around = np.pad(medians, [(NEIGHBOURS // 2, NEIGHBOURS // 2), (0, 0)], "edge")
    strays_m, step_m = np.hypot(*(fixes_m - around).T), np.median(np.hypot(*np.diff(fixes_m.T)))
    return strays_m > max(5 + NEIGHBOURS * step_m, np.median(strays_m))


def _headings(pings: Sequence[Any], times: Floats, places_m: Floats) -> Floats:
    """Writers leave an unknown heading at 0, so 0 counts only where north is likely."""
    for name in ("SensorHeading", "ShipGyro"):
        headings = np.radians(_readings(pings, name))
        if len(known := np.flatnonzero(headings)):
            indices = np.arange(len(pings))
            between = np.interp(indices, known, np.unwrap(headings[known]))
            is_north = np.cos(between) > np.cos(NEARLY_NORTH)
            is_brief = (
                np.abs(
                    times - times[known[np.searchsorted(known, indices).clip(max=len(known) - 1)]]
                )
                <= STALE_S
            )
            filled = np.where(is_north, 0, np.where(is_brief, between, np.nan))
            return np.where(headings != 0, headings, filled)
    is_north = abs(np.arctan2(*np.nansum(np.diff(places_m, axis=0), 0))) < NEARLY_NORTH
    meaning = "taken as north, since the track runs so" if is_north else "so there are no positions"
    logger.warning("the heading is 0 throughout, %s", meaning)
    return np.full(len(pings), 0 if is_north else np.nan)
