"""Contacts: highlights and shadows joined from ping to ping, then measured and located."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros.kernels import kernel
from uie_ros.sonar.navigation import LONGEST_FIX_GAP_S, Pose, beam_footprint
from uie_ros.sonar.pings import PORT, SIDES, Label, LabelledPing, LabelledTrace, Ping, Trace, halves

GAP = 6  # pings or samples that may lie between two parts of a small object
WIDEST_GAP = 24  # and of a large one
DULL_TOP = 6  # such gaps may lie between an object's bright face and its shadow
LONGEST = 2048  # pings; a pipeline is reported in pieces
EVEN_ODDS = 60  # samples of highlight, with as many of shadow, that give a confidence of a half
MEASURED_PINGS = 32  # of an object's, that are located

Located = tuple[Pose, float, tuple[float, float]]  # with the altitude, and the object's edges
FEWEST_HIGHLIGHTS = 12  # samples


class Cut(NamedTuple):
    """One ping's cut through a blob. Ranges are slant, in the units of the trace's step."""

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


@dataclass
class Blob:
    cuts: list[Cut] = field(default_factory=list)

    @property
    def gap(self) -> int:
        return min(GAP + (self.cuts[-1].row - self.cuts[0].row) // 8, WIDEST_GAP)

    def touches(self, cut: Cut) -> bool:
        """Whether the cut reaches in between the blob's latest edges, as a wreck's insides do."""
        gap, has_nearer, has_farther = self.gap, False, False
        margin = gap * _cell(cut.side)
        for earlier in reversed(self.cuts):
            if earlier.row < cut.row - gap:
                break
            has_nearer |= earlier.near < cut.far + margin
            has_farther |= earlier.far > cut.near - margin
            if has_nearer and has_farther:
                return True
        return False


class BlobLinker:
    """Of one side. It gives each blob once, when the pings have left it behind."""

    def __init__(self) -> None:
        self._open: list[Blob] = []

    def push(self, index: int, ping: Ping, side: LabelledTrace | None) -> list[Blob]:
        for cut in _cuts(index, ping, side) if side else []:
            touched = [blob for blob in self._open if blob.touches(cut)]
            if len(touched) != 1:
                merged = Blob(sorted((c for b in touched for c in b.cuts), key=lambda c: c.row))
                self._open = [b for b in self._open if not any(b is t for t in touched)] + [merged]
                touched = [merged]
            touched[0].cuts.append(cut)
        ended: list[Blob] = []
        blobs, self._open = self._open, []
        for blob in blobs:
            first, last = blob.cuts[0].row, blob.cuts[-1].row
            is_over = index - last >= blob.gap or index - first >= LONGEST
            (ended if is_over else self._open).append(blob)
        return ended

    def finish(self) -> list[Blob]:
        ended, self._open = self._open, []
        return ended


def _cell(side: LabelledTrace) -> float:
    """The length of what the method took for one sample."""
    return side.trace.step * len(side.labels) / len(side.shown)


def _cuts(index: int, ping: Ping, side: LabelledTrace) -> list[Cut]:
    trace, count = side.trace, len(side.labels)
    gap = max(round(GAP * count / len(side.shown)), 1)
    return [
        Cut(
            index,
            ping,
            side,
            *((trace.first + edge) * trace.step for edge in edges),
            highlights,  # type: ignore[call-arg]
            edges[5] > count - gap,
        )
        for *edges, highlights in _spans(np.ascontiguousarray(side.labels), gap).tolist()
    ]


@kernel(nogil=True)
def _spans(labels: NDArray[np.uint8], gap: int) -> NDArray[np.intp]:
    """For each run of marked samples: the six edges of a Cut, and its count of highlights."""
    spans = np.empty((len(labels) // gap + 1, 7), np.intp)
    count, run_start, run_end = 0, 0, 0
    for at, label in enumerate(labels):
        if label != Label.HIGHLIGHT and label != Label.SHADOW:
            continue
        lacks_shadow = count and spans[count - 1, 5] == spans[count - 1, 4]
        reach = gap * (DULL_TOP if lacks_shadow and label == Label.SHADOW else 1)
        if not count or at > spans[count - 1, 1] + reach:
            spans[count], spans[count, 6] = at, 0
            count, run_end = count + 1, -gap - 1
        span = spans[count - 1]
        span[1] = at + 1
        if label == Label.HIGHLIGHT:
            span[2], span[3] = span[2] if span[6] else at, at + 1
            span[6] += 1
        else:
            run_start, run_end = at if at > run_end + gap else run_start, at + 1
            if run_end - run_start > span[5] - span[4]:
                span[4], span[5] = run_start, run_end
    return spans[:count]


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


class ContactFinder:
    """`is_awaited` says whether a ping's navigation is still to come. Its contact then waits."""

    def __init__(
        self,
        locate: Callable[[Ping], Pose | None] = lambda ping: None,
        is_awaited: Callable[[Ping], bool] = lambda ping: False,
    ) -> None:
        self._locate, self._is_awaited = locate, is_awaited
        self._linkers = {side: BlobLinker() for side in SIDES}
        self._ended: deque[tuple[str, Blob]] = deque()
        self._indices, self._ids = count(), count(1)

    def push(self, labelled: LabelledPing) -> list[Contact]:
        index, contacts = next(self._indices), []
        for (name, linker), side in zip(self._linkers.items(), labelled.sides, strict=True):
            self._ended += [(name, blob) for blob in linker.push(index, labelled.ping, side)]
        while self._ended and not self._waits(self._ended[0][1].cuts[-1].ping, labelled.ping):
            contacts += self._measure(*self._ended.popleft())
        return contacts

    def finish(self) -> list[Contact]:
        ended = [*self._ended, *((n, b) for n, one in self._linkers.items() for b in one.finish())]
        self._ended.clear()
        return [contact for side, blob in ended for contact in self._measure(side, blob)]

    def _waits(self, last: Ping, now: Ping) -> bool:
        return 0 < now.time_s - last.time_s < LONGEST_FIX_GAP_S and self._is_awaited(last)

    def _measure(self, side: str, blob: Blob) -> list[Contact]:
        counts = sorted(cut.highlights for cut in blob.cuts if cut.highlights)
        if sum(counts) < FEWEST_HIGHLIGHTS:
            return []
        # A speck beside the shadow is no part of the object.
        least = counts[len(counts) // 2] / 4
        cuts = [cut._replace(highlights=0) if cut.highlights < least else cut for cut in blob.cuts]
        return [in_metres(in_samples(next(self._ids), side, cuts), cuts, self._locate)]


def contacts_in(labels: NDArray[np.uint8], nadir: int | None) -> list[Contact]:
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
