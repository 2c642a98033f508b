"""Sonar methods on a line of pings."""

import time
from collections import deque
from collections.abc import Mapping
from functools import partial
from itertools import islice

import cv2
import numpy as np

from uie_ros.evaluation.gallery import Sightings, around
from uie_ros.evaluation.scores import INPUT, SHOWN_SIDE, Exhibit, Picture, Row, Section
from uie_ros.evaluation.waterfalls import agreement, shares
from uie_ros.io.exports.tables import contact_table
from uie_ros.io.recording import Line
from uie_ros.offline.batch import Report
from uie_ros.pipeline.sonar import SonarStage
from uie_ros.sonar.contacts import Contact
from uie_ros.sonar.maps.overlay import WholeWaterfall, overlay
from uie_ros.sonar.pings import LabelledPing, Ping
from uie_ros.sonar.stream import Findings

BATCH = 256
REMEMBERED = 2048  # pings, to cut thumbnails from
STRIP, MOST_STRIPS = 768, 8  # a longer line is shown by every second ping, every third, and so on


class _Pass:
    """One method's way along the line."""

    def __init__(self, name: str, stage: SonarStage, line: Line, keeps_all: bool) -> None:
        self.name, self._line = name, stage.new_line()
        self.rows: list[Row] = []
        self.strips: list[tuple[Row, Row, Picture, Picture]] = []
        self.whole = WholeWaterfall() if keeps_all else None
        self._recent: deque[LabelledPing] = deque(maxlen=REMEMBERED)
        self._step = 1 + line.length // (STRIP * MOST_STRIPS)
        self._strip: list[LabelledPing] = []
        self._drawn = 0
        self._start_s: float | None = None

    def push(self, pings: list[Ping]) -> list[Contact]:
        """No pings means the end."""
        started = time.perf_counter()
        found: Findings = self._line.push(pings) if pings else self._line.finish()
        ms = 1000 * (time.perf_counter() - started) / max(len(found.pings), 1)
        for labelled in found.pings:
            self._add(labelled, ms)
        if self.whole:
            self.whole.add(found.pings)
        if not pings and self._strip:
            self._close_strip()
        return found.contacts

    def thumbnail(self, contact: Contact) -> Picture:
        reach = max(contact.length_pings, BATCH)
        oldest = len(self.rows) - len(self._recent)
        middle = max(contact.ping, oldest)  # of an object too long to remember, its end
        first = max(middle - reach, oldest)
        grey, labels, nadir = _pictures(
            list(self._recent)[first - oldest : middle + reach - oldest]
        )
        facts = contact_table([contact], nadir)[0] | {"ping": middle}
        return overlay(*(around(one, facts, first) for one in (grey, labels)))

    def _add(self, labelled: LabelledPing, ms: float) -> None:
        if self._start_s is None:
            self._start_s = labelled.ping.time_s
        if not len(self.rows) % self._step:
            self._strip.append(labelled)
        scores = shares(np.concatenate([side.labels for side in labelled.sides if side]))
        time_s = labelled.ping.time_s - self._start_s
        self.rows.append(Row(len(self.rows) + 1, "", time_s, self.name, scores | {"ms": ms}))
        self._recent.append(labelled)
        if len(self._strip) == STRIP:
            self._close_strip()

    def _close_strip(self) -> None:
        grey, labels, _ = _pictures(self._strip)
        size = (min(grey.shape[1], SHOWN_SIDE), len(grey))
        plain, tinted = (
            cv2.resize(one, size, interpolation=cv2.INTER_AREA)
            for one in (grey, overlay(grey, labels))
        )
        self.strips.append((self.rows[self._drawn], self.rows[-1], plain, tinted))
        self._strip, self._drawn = [], len(self.rows)


def _pictures(pings: list[LabelledPing]) -> tuple[Picture, Picture, int]:
    waterfall = WholeWaterfall()
    waterfall.add(pings)
    return waterfall.pictures()


def evaluate_line(
    line: Line, stages: Mapping[str, SonarStage], truth: Picture | None, report: Report
) -> Section:
    """`truth` is laid out as `uie segment` writes labels."""
    section = Section("sonar", line.name, "ping", list(stages))
    passes = [_Pass(name, one, line, truth is not None) for name, one in stages.items()]
    sightings, remaining, is_last = Sightings(), iter(line.read()), False
    while not is_last:
        is_last = not (pings := list(islice(remaining, BATCH)))
        for one in passes:
            for contact in one.push(pings):
                facts = contact_table([contact], None)[0] | {"column": None}
                draw = partial(one.thumbnail, contact) if one is passes[0] else None
                sightings.add({"method": one.name, "picture": "", **facts}, draw)
        section.count += len(pings)
        report(section.count, max(section.count, line.length))
    for one in passes:
        if one.whole and one.rows and truth is not None:
            marked = set(np.unique(truth).tolist())
            one.rows[0].scores.update(agreement(one.whole.pictures()[1], truth, marked))
        section.rows += one.rows
    section.contacts = sightings.ranked()
    section.exhibits["The waterfall and its overlay: port on the left, time running down"] = [
        Exhibit(
            first._replace(name=f"pings {first.number} to {last.number}"),
            {INPUT: grey} | {one.name: one.strips[index][3] for one in passes},
        )
        for index, (first, last, grey, _) in enumerate(passes[0].strips)
    ]
    return section
