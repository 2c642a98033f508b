"""Contacts: highlights and shadows joined from ping to ping, then measured and located."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, count
from typing import NamedTuple

import numpy as np

from uie_ros.kernels import Bytes, Indices, kernel
from uie_ros.sonar.navigation import LONGEST_FIX_GAP_S, Pose, beam_footprint
from uie_ros.sonar.pings import PORT, SIDES, Label, LabelledPing, LabelledTrace, Ping, Trace, halves

GAP = 6  # pings or samples that may lie between two parts of a small object
WIDEST_GAP = 24  # and of a large one
DULL_TOP = 6  # such gaps may lie between an object's bright face and its shadow
LONGEST = 2048  # pings; a pipeline is reported in pieces
EVEN_ODDS = 60  # samples of highlight, with as many of shadow, that give a confidence of a half
MEASURED_PINGS = 32  # of an object's, that are located
FEWEST_HIGHLIGHTS = 12  # samples

Locate = Callable[[Ping], Pose | None]
Awaited = Callable[[Ping], bool]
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


class Run(NamedTuple):
    """One ping's part of a blob. Ranges are slant, in the units of the trace's step."""

    row: int
    ping: Ping
    side: LabelledTrace
    near: float
    far: float
    highlight_near: float
    highlight_far: float
    shadow_near: float  # of its longest shadow
    shadow_far: float
    highlights: int  # samples
    is_cut_off: bool  # the shadow runs past the last sample

    @property
    def object_far(self) -> float:
        """What is bright past the start of the shadow is seabed, lit through a hole."""
        is_behind = self.shadow_far > self.shadow_near > self.highlight_near
        return self.shadow_near if is_behind else self.highlight_far


@dataclass(eq=False)
class Blob:
    side: str
    runs: list[Run]

    @property
    def gap(self) -> int:
        return min(GAP + (self.runs[-1].row - self.runs[0].row) // 8, WIDEST_GAP)

    def touches(self, run: Run) -> bool:
        """Whether the run reaches in between the blob's latest edges, as a wreck's insides do."""
        gap, has_nearer, has_farther = self.gap, False, False
        side = run.side  # whose samples the method may have taken several at a time
        margin = gap * (side.trace.step * len(side.labels) / len(side.shown))
        for earlier in reversed(self.runs):
            if earlier.row < run.row - gap:
                break
            has_nearer |= earlier.near < run.far + margin
            has_farther |= earlier.far > run.near - margin
            if has_nearer and has_farther:
                return True
        return False


class ContactFinder:
    """`is_awaited` says whether a ping's navigation is still to come. Its contact then waits."""

    def __init__(
        self, locate: Locate = lambda ping: None, is_awaited: Awaited = lambda ping: False
    ) -> None:
        self._locate, self._is_awaited = locate, is_awaited
        self._open: dict[str, list[Blob]] = {side: [] for side in SIDES}
        self._ended: deque[Blob] = deque()
        self._indices, self._ids = count(), count(1)

    def push(self, labelled: LabelledPing) -> list[Contact]:
        index, contacts = next(self._indices), []
        for name, side in zip(SIDES, labelled.sides, strict=True):
            self._link(name, index, _runs(index, labelled.ping, side) if side else [])
        while self._ended and not self._waits(self._ended[0].runs[-1].ping, labelled.ping):
            contacts += self._measure(self._ended.popleft())
        return contacts

    def finish(self) -> list[Contact]:
        ended = [*self._ended, *chain(*self._open.values())]
        self._open, self._ended = {side: [] for side in SIDES}, deque()
        return [contact for blob in ended for contact in self._measure(blob)]

    def _link(self, side: str, index: int, runs: list[Run]) -> None:
        """Join a ping's runs to the blobs that they touch, and end the blobs that it has left."""
        blobs, self._open[side] = self._open[side], []
        for run in runs:
            touched = [blob for blob in blobs if blob.touches(run)]
            if len(touched) == 1:
                touched[0].runs.append(run)
            else:
                earlier = sorted(chain(*(blob.runs for blob in touched)), key=lambda one: one.row)
                blobs = [one for one in blobs if one not in touched] + [Blob(side, [*earlier, run])]
        for blob in blobs:
            is_over = index - blob.runs[-1].row >= blob.gap or index - blob.runs[0].row >= LONGEST
            (self._ended if is_over else self._open[side]).append(blob)

    def _waits(self, last: Ping, now: Ping) -> bool:
        return 0 < now.time_s - last.time_s < LONGEST_FIX_GAP_S and self._is_awaited(last)

    def _measure(self, blob: Blob) -> list[Contact]:
        counts = sorted(run.highlights for run in blob.runs if run.highlights)
        if sum(counts) < FEWEST_HIGHLIGHTS:
            return []
        # A speck beside the shadow is no part of the object.
        least = counts[len(counts) // 2] / 4
        runs = [run._replace(highlights=0) if run.highlights < least else run for run in blob.runs]
        return [_in_metres(_in_samples(next(self._ids), blob.side, runs), runs, self._locate)]


def contacts_in(labels: Bytes, nadir: int | None) -> list[Contact]:
    """Of a picture with no scale. In a tile, whose nadir is None, they have no side."""
    finder, found = ContactFinder(), []
    for row in labels:
        port, starboard = (
            LabelledTrace(Trace(half), half, half, None) if len(half) else None
            for half in halves(row, nadir or 0)
        )
        found += finder.push(LabelledPing(Ping(0), (port, starboard)))
    return [
        replace(one, side=None if nadir is None else one.side, time_s=None)
        for one in found + finder.finish()
    ]


def _runs(index: int, ping: Ping, side: LabelledTrace) -> list[Run]:
    trace, count = side.trace, len(side.labels)
    gap = max(round(GAP * count / len(side.shown)), 1)
    runs = []
    for *edges, highlights in _spans(np.ascontiguousarray(side.labels), gap).tolist():
        ranges = [(trace.first + edge) * trace.step for edge in edges]
        runs.append(Run._make([index, ping, side, *ranges, highlights, edges[5] > count - gap]))
    return runs


@kernel(nogil=True)
def _spans(labels: Bytes, gap: int) -> Indices:
    """For each run of marked samples: the six edges of a Run, and its count of highlights."""
    spans = np.empty((len(labels) // gap + 1, 7), np.intp)
    count, dark_start, dark_end = 0, 0, 0
    for at, label in enumerate(labels):
        if label != Label.HIGHLIGHT and label != Label.SHADOW:
            continue
        lacks_shadow = count and spans[count - 1, 5] == spans[count - 1, 4]
        reach = gap * (DULL_TOP if lacks_shadow and label == Label.SHADOW else 1)
        if not count or at > spans[count - 1, 1] + reach:
            spans[count], spans[count, 6] = at, 0
            count, dark_end = count + 1, -gap - 1
        span = spans[count - 1]
        span[1] = at + 1
        if label == Label.HIGHLIGHT:
            span[2], span[3] = span[2] if span[6] else at, at + 1
            span[6] += 1
        else:
            dark_start, dark_end = at if at > dark_end + gap else dark_start, at + 1
            if dark_end - dark_start > span[5] - span[4]:
                span[4], span[5] = dark_start, dark_end
    return spans[:count]


def _in_samples(number: int, side: str, runs: Sequence[Run]) -> Contact:
    lit = [run for run in runs if run.highlights]
    middle = min(lit, key=lambda run: abs(2 * run.row - lit[0].row - lit[-1].row))
    near, far = min(run.highlight_near for run in lit), max(run.object_far for run in lit)
    trace = middle.side.trace
    shadows = [(run.shadow_far - run.shadow_near) / trace.step for run in runs]
    highlights = sum(run.highlights for run in lit)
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
        is_shadow_cut_off=sum(run.is_cut_off for run in runs) > len(runs) / 5,
        time_s=middle.ping.time_s,
    )


def _in_metres(contact: Contact, runs: Sequence[Run], locate: Locate) -> Contact:
    scaled = [(r, r.side.altitude) for r in runs if r.side.trace.step_m and r.side.altitude]
    lit = [(run, altitude) for run, altitude in scaled if run.highlights]
    if not lit:
        return contact
    height = _near_most([_height(run, altitude) for run, altitude in scaled])
    edges = [_ground_edges(run, altitude) for run, altitude in lit]
    near, far = min(edge[0] for edge in edges), max(edge[1] for edge in edges)
    contact = replace(
        contact, ground_range_m=(near + far) / 2, width_m=far - near, height_m=height or None
    )
    chosen = np.unique(np.linspace(0, len(lit) - 1, MEASURED_PINGS).round().astype(int))
    located = [(pose, lit[i][1], edges[i]) for i in chosen if (pose := locate(lit[i][0].ping))]
    return _placed(contact, _without_strays(located)) if 2 * len(located) > len(chosen) else contact


def _height(run: Run, altitude: float) -> float:
    """The ray that grazes the object's top meets the seabed where the shadow ends."""
    height = altitude * (run.shadow_far - run.shadow_near) / max(run.shadow_far, 1e-9)
    if not run.highlights or not run.highlight_near < run.shadow_near > altitude:
        return height
    # At a steep angle a thin object's top is heard before its foot, where the shadow then starts.
    # Where the edges fit that as well as a lower and wider object, the height lies between.
    foot, end = (_ground_range(edge, altitude) for edge in (run.shadow_near, run.shadow_far))
    if_thin = altitude - _ground_range(run.highlight_near, foot)
    may_be_thin = height < if_thin < 1.1 * altitude * (1 - foot / end)
    return (height + if_thin) / 2 if may_be_thin else height


def _ground_range(slant: float, below: float) -> float:
    """Of an echo from something that lies `below` the transducer."""
    return math.sqrt(max(slant * slant - below * below, 0))


def _ground_edges(run: Run, altitude: float) -> tuple[float, float]:
    """A raised object's echoes come early, since it is nearer than the seabed under it."""
    below = altitude - _height(run, altitude)
    return _ground_range(run.highlight_near, below), _ground_range(run.object_far, below)


def _placed(contact: Contact, located: Sequence[Located]) -> Contact:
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
    first, _, (near, _) = located[0]
    places = [first.metres_to(p.east, p.north) + p.offset(0, near) for p, _, _ in located]
    strays = np.hypot(*(places - np.median(places, 0)).T)
    return list(compress(located, strays <= 1 + 3 * np.median(strays)))


def _near_most(values: Sequence[float]) -> float:
    """The largest, but for a stray ping or a mast."""
    return sorted(values)[int(0.95 * len(values))]
