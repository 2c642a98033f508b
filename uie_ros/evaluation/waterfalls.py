"""Sonar methods on waterfall pictures, against true labels that may mark only some classes."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from uie_ros import metrics
from uie_ros.errors import InputError
from uie_ros.evaluation.gallery import Gallery, Sightings, around
from uie_ros.evaluation.samples import Sample, Samples
from uie_ros.evaluation.scores import INPUT, TRUTH, Picture, Row, Scores, Section
from uie_ros.io.exports.tables import contact_table
from uie_ros.io.pictures import read_grey
from uie_ros.offline.batch import Report
from uie_ros.pipeline.sonar import SonarStage
from uie_ros.sonar.maps.overlay import displayed, overlay
from uie_ros.sonar.pings import NOT_SCORED, Label
from uie_ros.sonar.segmenter import Segmented

OBJECTS = {"highlight": Label.HIGHLIGHT, "shadow": Label.SHADOW}
VALUES = "0 seabed, 1 highlight, 2 shadow, 3 water column and 255 not scored"


def evaluate_waterfalls(
    samples: Samples, stages: Mapping[str, SonarStage], report: Report
) -> Section:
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


def _thumbnail(found: Segmented, facts: dict[str, Any]) -> Picture:
    return overlay(around(displayed(found.samples), facts), around(found.labels, facts))


def _drawn(sample: Sample, found: Mapping[str, Segmented]) -> dict[str, Picture]:
    grey = displayed(next(iter(found.values())).samples)
    masks = {name: one.labels for name, one in found.items()}
    if sample.reference is not None:
        masks[TRUTH] = sample.reference * (sample.reference != NOT_SCORED)
    return {INPUT: grey} | {name: overlay(grey, labels) for name, labels in masks.items()}


def read_labels(path: Path) -> Picture:
    labels = read_grey(path)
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


def shares(labels: Picture) -> Scores:
    return {f"{name}_percent": 100 * float(np.mean(labels == k)) for name, k in OBJECTS.items()}


def agreement(found: Picture, truth: Picture, marked: set[int]) -> Scores:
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
