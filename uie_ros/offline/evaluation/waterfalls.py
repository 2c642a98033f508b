"""Sonar methods on waterfall pictures."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from uie_ros.errors import InputError
from uie_ros.io.contact_files import contact_table
from uie_ros.offline.batch import Report
from uie_ros.offline.evaluation.footage import Footage, Shot
from uie_ros.offline.evaluation.gallery import Gallery
from uie_ros.offline.evaluation.section import INPUT, TRUTH, Picture, Row, Section
from uie_ros.offline.evaluation.sightings import Sightings, around
from uie_ros.offline.evaluation.truth import agreement, marked_classes, shares
from uie_ros.sonar.labels import NOT_SCORED
from uie_ros.sonar.overlay import displayed, overlay
from uie_ros.sonar.segmenter import Segmented, Segmenter


def evaluate_waterfalls(
    footage: Footage, segmenters: Mapping[str, Segmenter], report: Report
) -> Section:
    section = Section("sonar", footage.title, "picture", list(segmenters), notes=footage.notes)
    gallery = Gallery(footage.length, is_video=False)
    marked, sightings = marked_classes(footage.references), Sightings()
    for shot in footage.shots:
        report(shot.number, footage.length)
        try:
            rows, found = _score(shot, segmenters, marked)
        except InputError as error:
            section.notes.append(f"{shot.name or f'picture {shot.number}'}: {error}; skipped")
            continue
        section.rows += rows
        section.count += 1
        _sight(shot, found, sightings)
        draw, scores = partial(_drawn, shot, found), rows[0].scores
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
    shot: Shot, segmenters: Mapping[str, Segmenter], marked: set[int]
) -> tuple[list[Row], dict[str, Segmented]]:
    rows, found = [], {}
    for name, segment in segmenters.items():
        started = time.perf_counter()
        found[name] = segment.examine(shot.picture)
        scores = {"ms": 1000 * (time.perf_counter() - started)}
        if shot.reference is None:
            scores |= shares(found[name].labels)
        else:
            scores |= agreement(found[name].labels, shot.reference, marked)
        rows.append(Row(shot.number, shot.name, shot.time_s, name, scores))
    return rows, found


def _sight(shot: Shot, found: Mapping[str, Segmented], sightings: Sightings) -> None:
    for index, (name, one) in enumerate(found.items()):
        for facts in contact_table(one.contacts(), one.nadir):
            draw = None if index else partial(_thumbnail, one, facts)
            sightings.add({"method": name, "picture": shot.name or str(shot.number), **facts}, draw)


def _thumbnail(found: Segmented, facts: dict[str, Any]) -> Picture:
    return overlay(around(displayed(found.samples), facts), around(found.labels, facts))


def _drawn(shot: Shot, found: Mapping[str, Segmented]) -> dict[str, Picture]:
    grey = displayed(next(iter(found.values())).samples)
    masks = {name: one.labels for name, one in found.items()}
    if shot.reference is not None:
        masks[TRUTH] = shot.reference * (shot.reference != NOT_SCORED)
    return {INPUT: grey} | {name: overlay(grey, labels) for name, labels in masks.items()}
