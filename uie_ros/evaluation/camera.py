"""Camera models beside the input and CLAHE."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros import metrics
from uie_ros.camera.enhancer import Enhancer
from uie_ros.codecs.pixels import as_rgb
from uie_ros.errors import InputError
from uie_ros.evaluation.footage import Footage, Shot
from uie_ros.evaluation.gallery import Gallery
from uie_ros.evaluation.scores import (
    CLAHE,
    INPUT,
    MEASURES,
    TRUTH,
    Picture,
    Row,
    Scores,
    Section,
    even_sample,
)
from uie_ros.metrics.underwater import uiqm_of_parts
from uie_ros.offline.batch import Report
from uie_ros.runtime.threads import thread_count

MATCHED_FRAMES = 100  # matching takes several times as long as all the other measures together


def evaluate_camera(
    footage: Footage,
    enhancers: Mapping[str, Enhancer],
    sample: int,
    niqe_model: Path | None,
    report: Report,
) -> Section:
    """Every frame of a video is enhanced, so that a sampled one is smoothed as usual."""
    unit = "frame" if footage.is_video else "picture"
    section = Section("camera", footage.title, unit, list(enhancers), notes=footage.notes)
    gallery = Gallery(footage.length, is_video=footage.is_video)
    chosen = sorted(even_sample(footage.length, sample))
    matched = {chosen[index] for index in even_sample(len(chosen), MATCHED_FRAMES)}
    wanted, ranked_by = set(chosen), "uiqm"
    recent: deque[dict[str, Picture]] = deque(maxlen=3 if footage.is_video else 1)
    for warm_up in (*(one.warm_up for one in enhancers.values()), _warm_up_clahe):
        warm_up()
    with ThreadPoolExecutor(thread_count()) as pool:
        for shot in footage.shots:
            report(shot.number, max(shot.number, footage.length))
            pictures, times_ms = _candidates(shot, enhancers)
            recent.append(pictures)
            if sample and shot.number - 1 not in wanted:
                continue
            score = partial(_scores, shot.reference, niqe_model, shot.number - 1 in matched)
            try:
                histories = ([each[name] for each in recent] for name in pictures)
                scores = dict(zip(pictures, pool.map(score, histories), strict=True))
            except InputError as error:
                section.notes.append(f"{shot.name or f'frame {shot.number}'}: {error}; skipped")
                continue
            rows = {
                name: Row(shot.number, shot.name, shot.time_s, name, found | times_ms.get(name, {}))
                for name, found in scores.items()
            }
            section.rows += rows.values()
            section.count += 1
            if shot.reference is not None and ranked_by != "psnr":
                gallery, ranked_by = Gallery(footage.length, is_video=footage.is_video), "psnr"
            if shot.reference is not None:
                pictures = pictures | {TRUTH: shot.reference}
            if ranked_by in scores[INPUT]:
                _offer(gallery, rows[INPUT], rows[section.ours[0]], ranked_by, pictures)
    by = f"{unit}s: the {{}} gain in {MEASURES[ranked_by].label} by {section.ours[0]}"
    section.exhibits = gallery.exhibits(
        "Before and after", f"Best {by}".replace("{}", "most"), f"Worst {by}".replace("{}", "least")
    )
    return section


def _warm_up_clahe() -> None:
    """OpenCV builds its Lab tables at the first call."""
    clahe(np.zeros((8, 8, 3), np.uint8))


def _candidates(
    shot: Shot, enhancers: Mapping[str, Enhancer]
) -> tuple[dict[str, Picture], dict[str, Scores]]:
    """One at a time, since they are timed."""
    rgb = as_rgb(shot.picture)
    calls: dict[str, Callable[[], Picture]] = {CLAHE: partial(clahe, rgb)}
    calls |= {name: partial(enhance, rgb, shot.stamp) for name, enhance in enhancers.items()}
    pictures, times_ms = {INPUT: rgb}, {}
    for name, call in calls.items():
        started = time.perf_counter()
        pictures[name] = call()
        times_ms[name] = {"ms": 1000 * (time.perf_counter() - started)}
    return pictures, times_ms


def _scores(
    reference: Picture | None, niqe_model: Path | None, match: bool, history: Sequence[Picture]
) -> Scores:
    rgb = history[-1]
    parts = {"uicm": metrics.uicm(rgb), "uism": metrics.uism(rgb), "uiconm": metrics.uiconm(rgb)}
    scores = parts | {"uiqm": uiqm_of_parts(*parts.values())}
    scores |= {"uciqe": metrics.uciqe(rgb), "entropy": metrics.entropy(rgb)}
    if reference is not None:
        if reference.shape != rgb.shape:
            sizes = ["{1}x{0}".format(*one.shape) for one in (rgb, reference)]
            raise InputError("it is {}, but its reference is {}".format(*sizes))
        scores |= {"psnr": metrics.psnr(rgb, reference), "ssim": metrics.ssim(rgb, reference)}
    if niqe_model:
        with suppress(InputError):  # too small, or flat
            scores["niqe"] = metrics.niqe(rgb, niqe_model)
    if match and len(history) > 1:
        scores["matches"] = metrics.feature_matches(history[-2], rgb)
    if len(history) == 3:
        scores["flicker"] = metrics.flicker(history)
    return scores


def _offer(gallery: Gallery, before: Row, after: Row, key: str, shown: dict[str, Picture]) -> None:
    measure, old, new = MEASURES[key], before.scores[key], after.scores[key]
    note = f"{measure.label} {measure.text(old)} to {measure.text(new)}"
    gallery.offer(after, new - old, note, lambda: shown)


def clahe(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """OpenCV's CLAHE on the L of Lab: clip limit 2, 8x8 tiles."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    cv2.insertChannel(cv2.createCLAHE(2, (8, 8)).apply(cv2.extractChannel(lab, 0)), lab, 0)
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
