"""Objects on the seabed: how large, how tall, and where."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uie_ros.sonar.blobs import Cut
from uie_ros.sonar.navigation import Pose, beam_footprint
from uie_ros.sonar.pings import PORT, Ping

EVEN_ODDS = 60  # samples of highlight, with as many of shadow, that give a confidence of a half
MEASURED_PINGS = 32  # of an object's, that are located

Located = tuple[Pose, float, tuple[float, float]]  # with the altitude, and the object's edges


@dataclass(frozen=True)
class Contact:
    """None stands for what the input does not tell."""

    id: int
    side: str | None
    confidence: float
    ping: int  # the middle one, counted from the first
    sample: int  # from the nadir; in a tile, the column
    length_pings: int
    width_samples: int
    shadow_samples: int
    is_shadow_cut_off: bool  # if so the object is at least as tall as `height_m`
    time_s: float | None = None
    ground_range_m: float | None = None
    length_m: float | None = None  # along the track
    width_m: float | None = None  # across it
    height_m: float | None = None
    place: Pose | None = None  # of its middle, on the seabed, with the sonar's heading


def ground_range(slant: float, below: float) -> float:
    """Of an echo from something that lies `below` the transducer."""
    return math.sqrt(max(slant * slant - below * below, 0))


def in_samples(number: int, side: str, cuts: Sequence[Cut]) -> Contact:
    lit = [cut for cut in cuts if cut.highlights]
    middle = min(lit, key=lambda cut: abs(2 * cut.row - lit[0].row - lit[-1].row))
    near, far = min(c.highlight_near for c in lit), max(c.object_far for c in lit)
    trace = middle.side.trace
    shadows = [(cut.shadow_far - cut.shadow_near) / trace.step for cut in cuts]
    highlights = sum(cut.highlights for cut in lit)
    evidence = math.sqrt(highlights * (1 + min(sum(shadows), 4 * highlights)))
    evidence *= len(middle.side.shown) / len(middle.side.labels)
    return Contact(
        number,
        side,
        confidence=evidence / (evidence + EVEN_ODDS),
        ping=middle.row,
        sample=round((near + far) / 2 / trace.step - trace.first),
        length_pings=lit[-1].row - lit[0].row + 1,
        width_samples=round((far - near) / trace.step),
        shadow_samples=round(_near_most(shadows)),
        is_shadow_cut_off=sum(cut.is_cut_off for cut in cuts) > len(cuts) / 5,
        time_s=middle.ping.time_s,
    )


def in_metres(
    contact: Contact, cuts: Sequence[Cut], locate: Callable[[Ping], Pose | None]
) -> Contact:
    scaled = [(c, c.side.altitude) for c in cuts if c.side.trace.step_m and c.side.altitude]
    lit = [(cut, altitude) for cut, altitude in scaled if cut.highlights]
    if not lit:
        return contact
    height = _near_most([_height(cut, altitude) for cut, altitude in scaled])
    edges = [_ground_edges(cut, altitude) for cut, altitude in lit]
    near, far = min(edge[0] for edge in edges), max(edge[1] for edge in edges)
    contact = replace(
        contact, ground_range_m=(near + far) / 2, width_m=far - near, height_m=height or None
    )
    chosen = np.unique(np.linspace(0, len(lit) - 1, MEASURED_PINGS).round().astype(int))
    located = [(pose, lit[i][1], edges[i]) for i in chosen if (pose := locate(lit[i][0].ping))]
    if 2 * len(located) <= len(chosen):
        return contact
    return _placed(contact, located)


def _height(cut: Cut, altitude: float) -> float:
    """The ray that grazes the object's top meets the seabed where the shadow ends."""
    height = altitude * (cut.shadow_far - cut.shadow_near) / max(cut.shadow_far, 1e-9)
    if not cut.highlights or not cut.highlight_near < cut.shadow_near > altitude:
        return height
    # At a steep angle a thin object's top is heard before its foot, where the shadow then starts.
    # Where the edges fit that as well as a lower and wider object, the height lies between.
    foot, end = (ground_range(edge, altitude) for edge in (cut.shadow_near, cut.shadow_far))
    if_thin = altitude - ground_range(cut.highlight_near, foot)
    return (
        (height + if_thin) / 2 if height < if_thin < 1.1 * altitude * (1 - foot / end) else height
    )


def _ground_edges(cut: Cut, altitude: float) -> tuple[float, float]:
    """A raised object's echoes come early, since it is nearer than the seabed under it."""
    below = altitude - _height(cut, altitude)
    return ground_range(cut.highlight_near, below), ground_range(cut.object_far, below)


def _placed(contact: Contact, located: Sequence[Located]) -> Contact:
    located = _without_strays(located)
    origin, altitude, _ = located[len(located) // 2]
    sign = -1 if contact.side == PORT else 1
    outline = np.array(
        [
            origin.metres_to(pose.east, pose.north) + beam_footprint(pose, below, sign * edge)
            for pose, below, edges in located
            for edge in edges
        ]
    )
    axes = origin.offset([1, 0], [0, 1])  # forward and starboard; it is its own inverse
    aft_port, fore_starboard = (extreme(outline @ axes, axis=0) for extreme in (np.min, np.max))
    length, width = fore_starboard - aft_port
    pings = contact.length_pings
    east, north = origin.moved(*axes @ (aft_port + fore_starboard) / 2)
    upright = math.cos(origin.pitch_rad)
    up_m = None if origin.up_m is None else origin.up_m - altitude * upright
    return replace(
        contact,
        length_m=length * pings / (pings - 1) if pings > 1 else None,
        width_m=width,
        height_m=contact.height_m and contact.height_m * upright,
        place=replace(origin, east=east, north=north, up_m=up_m, pitch_rad=0.0),
    )


def _without_strays(located: Sequence[Located]) -> list[Located]:
    """Without the pings whose position or heading is far from the others'."""
    first = located[0][0]
    places = [
        first.metres_to(p.east, p.north) + p.offset(0, located[0][2][0]) for p, _, _ in located
    ]
    strays = np.hypot(*(places - np.median(places, 0)).T)
    return [
        one for one, off in zip(located, strays, strict=True) if off <= 1 + 3 * np.median(strays)
    ]


def _near_most(values: Sequence[float]) -> float:
    """The largest, but for a stray ping or a mast."""
    return sorted(values)[int(0.95 * len(values))]
