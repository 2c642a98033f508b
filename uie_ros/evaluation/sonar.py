"""Sonar methods on waterfall pictures and on lines of pings, against any true labels."""

import time
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from uie_ros import metrics
from uie_ros.camera.grid import Rgb
from uie_ros.codecs.pixels import as_grey
from uie_ros.errors import InputError
from uie_ros.evaluation.gallery import Gallery, Sightings, around
from uie_ros.evaluation.samples import Sample, Samples
from uie_ros.evaluation.scores import (
    INPUT,
    SHOWN_SIDE,
    TRUTH,
    Exhibit,
    Row,
    Scores,
    Section,
)
from uie_ros.io.exports.tables import contact_table
from uie_ros.io.pictures import read_image
from uie_ros.io.recording import Line
from uie_ros.pipeline.sonar import SonarStage
from uie_ros.progress import report
from uie_ros.sonar.contacts import Contact
from uie_ros.sonar.maps.overlay import WholeWaterfall, displayed, overlay
from uie_ros.sonar.pings import NOT_SCORED, Label, LabelledPing, Ping
from uie_ros.sonar.segmenter import Segmented
from uie_ros.sonar.stream import Findings

OBJECTS = {"highlight": Label.HIGHLIGHT, "shadow": Label.SHADOW}
VALUES = "0 seabed, 1 highlight, 2 shadow, 3 water column and 255 not scored"
BATCH = 256
REMEMBERED = 2048  # pings, to cut thumbnails from
STRIP, MOST_STRIPS = 768, 8  # a longer line is shown by every second ping, every third, and so on


def evaluate_waterfalls(samples: Samples, stages: Mapping[str, SonarStage]) -> Section:
    footage = samples.footage
    section = Section("sonar", footage.name, "picture", list(stages), notes=samples.notes)
    gallery = Gallery(footage.length, is_video=False)
    marked, sightings = marked_classes(samples.pairs.values()), Sightings()
    for sample in samples:
        report(sample.number, footage.length)
        if samples.chosen and sample.number - 1 not in samples.chosen:
            continue
        try:
            rows, found = _score(sample, stages, marked)
        except InputError as error:
            section.notes.append(f"{sample.name or f'picture {sample.number}'}: {error}; skipped")
            continue
        section.rows += rows
        section.count += 1
        _sight(sample, found, sightings)
        draw, scores = partial(_drawn, sample, found), rows[0].scores
        if "kappa" in scores:
            gallery.offer(rows[0], scores["kappa"], f"kappa {scores['kappa']:.2f}", draw)
        elif not marked:
            gallery.offer(rows[0], scores["highlight_percent"], "", draw)
    section.contacts = sightings.ranked()
    ends = [f"{end} pictures, by {section.ours[0]}'s kappa" for end in ("Best", "Worst")]
    section.exhibits = gallery.exhibits(
        "Waterfalls and their overlays", *(ends if marked else ("Most highlights", ""))
    )
    return section


def _score(
    sample: Sample, stages: Mapping[str, SonarStage], marked: set[int]
) -> tuple[list[Row], dict[str, Segmented]]:
    rows, found = [], {}
    for name, stage in stages.items():
        started = time.perf_counter()
        found[name] = stage.examine(sample.frame.picture)
        scores = {"ms": 1000 * (time.perf_counter() - started)}
        if sample.reference is None:
            scores |= shares(found[name].labels)
        else:
            scores |= agreement(found[name].labels, sample.reference, marked)
        rows.append(Row(sample.number, sample.name, sample.time_s, name, scores))
    return rows, found


def _sight(sample: Sample, found: Mapping[str, Segmented], sightings: Sightings) -> None:
    for index, (name, one) in enumerate(found.items()):
        for facts in contact_table(one.contacts(), one.nadir):
            draw = None if index else partial(_thumbnail, one, facts)
            sightings.add(
                {"method": name, "picture": sample.name or str(sample.number), **facts}, draw
            )


def _thumbnail(found: Segmented, facts: dict[str, Any]) -> Rgb:
    return overlay(around(displayed(found.samples), facts), around(found.labels, facts))


def _drawn(sample: Sample, found: Mapping[str, Segmented]) -> dict[str, Rgb]:
    grey = displayed(next(iter(found.values())).samples)
    masks = {name: one.labels for name, one in found.items()}
    if sample.reference is not None:
        masks[TRUTH] = sample.reference * (sample.reference != NOT_SCORED)
    return {INPUT: grey} | {name: overlay(grey, labels) for name, labels in masks.items()}


def read_labels(path: Path) -> Rgb:
    labels = as_grey(read_image(path))
    with Image.open(path) as opened:
        if opened.mode == "P":  # labelling tools keep the class as the colour's number
            labels = np.asarray(opened)
    if strays := set(np.unique(labels).tolist()) - {*Label, NOT_SCORED}:
        raise InputError(f"{path} holds {min(strays)}, but labels are {VALUES}")
    return labels.astype(np.uint8)


def marked_classes(paths: Iterable[Path]) -> set[int]:
    """Those that a set's labels use anywhere."""
    values = {int(value) for path in paths for value in np.unique(read_labels(path))}
    if values == {Label.SEABED, NOT_SCORED}:
        raise InputError(f"the labels are black and white, but must be {VALUES}")
    return values


def shares(labels: Rgb) -> Scores:
    return {f"{name}_percent": 100 * float(np.mean(labels == k)) for name, k in OBJECTS.items()}


def agreement(found: Rgb, truth: Rgb, marked: set[int]) -> Scores:
    """A class that the set never marks counts as seabed. The true water column is not scored:
    the bottom tracker finds it, whatever the method.
    """
    if found.shape != truth.shape:
        sizes = ["{1}x{0}".format(*one.shape) for one in (found, truth)]
        raise InputError("it is {}, but its labels are {}".format(*sizes))
    scored = truth < Label.WATER
    renamed = np.array([label if label in marked else Label.SEABED for label in Label], np.uint8)
    found, truth = renamed[found[scored]], truth[scored]
    scores = {"kappa": metrics.kappa(found, truth), "accuracy": metrics.accuracy(found, truth)}
    return scores | {
        f"{name}_iou": metrics.iou(found == label, truth == label)
        for name, label in OBJECTS.items()
        if label in marked
    }


class _Pass:
    """One method's way along the line."""

    def __init__(self, name: str, stage: SonarStage, line: Line, keeps_all: bool) -> None:
        self.name, self._line = name, stage.new_line()
        self.rows: list[Row] = []
        self.strips: list[tuple[Row, Row, Rgb, Rgb]] = []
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

    def thumbnail(self, contact: Contact) -> Rgb:
        reach = max(contact.length_pings, BATCH)
        oldest = len(self.rows) - len(self._recent)
        middle = max(contact.ping, oldest)  # of an object too long to remember, its end
        first = max(middle - reach, oldest)
        grey, labels, nadir = WholeWaterfall(
            list(self._recent)[first - oldest : middle + reach - oldest]
        ).pictures()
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
        grey, labels, _ = WholeWaterfall(self._strip).pictures()
        size = (min(grey.shape[1], SHOWN_SIDE), len(grey))
        plain, tinted = (
            cv2.resize(one, size, interpolation=cv2.INTER_AREA)
            for one in (grey, overlay(grey, labels))
        )
        self.strips.append((self.rows[self._drawn], self.rows[-1], plain, tinted))
        self._strip, self._drawn = [], len(self.rows)


def evaluate_line(line: Line, stages: Mapping[str, SonarStage], truth: Rgb | None) -> Section:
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
        report(section.count, line.length)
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
