"""Contacts, each reported once, from labelled pings or a picture of labels."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.blobs import Blob, BlobLinker
from uie_ros.sonar.measuring import Contact, in_metres, in_samples
from uie_ros.sonar.navigation import LONGEST_FIX_GAP_S, Pose
from uie_ros.sonar.pings import SIDES, LabelledPing, LabelledTrace, Ping, Trace, halves

FEWEST_HIGHLIGHTS = 12  # samples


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
