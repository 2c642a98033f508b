"""Highlights and the shadows behind them, joined from ping to ping."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros.kernels import kernel
from uie_ros.sonar.labels import Label
from uie_ros.sonar.pings import LabelledTrace, Ping

GAP = 6  # pings or samples that may lie between two parts of a small object
WIDEST_GAP = 24  # and of a large one
DULL_TOP = 6  # such gaps may lie between an object's bright face and its shadow
LONGEST = 2048  # pings; a pipeline is reported in pieces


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
