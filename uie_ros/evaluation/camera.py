"""Camera models beside the input and CLAHE."""

import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros import metrics
from uie_ros.camera.grid import Rgb
from uie_ros.errors import InputError
from uie_ros.evaluation.gallery import Gallery
from uie_ros.evaluation.samples import Samples
from uie_ros.evaluation.scores import (
    CLAHE,
    INPUT,
    MEASURES,
    TRUTH,
    Row,
    Scores,
    Section,
    even_sample,
)
from uie_ros.messages.images import Frame
from uie_ros.metrics.underwater import uiqm_of_parts
from uie_ros.pipeline.camera import CameraStage
from uie_ros.progress import report
from uie_ros.runtime.threads import thread_count

MATCHED_FRAMES = 100  # matching takes several times as long as all the other measures together


def evaluate_camera(
    samples: Samples, stages: Mapping[str, CameraStage], niqe_model: Path | None
) -> Section:
    footage = samples.footage
    unit = "frame" if footage.is_video else "picture"
    section = Section("camera", footage.name, unit, list(stages), notes=samples.notes)
    gallery = Gallery(footage.length, is_video=footage.is_video)
    chosen = sorted(samples.chosen or range(footage.length))
    matched = {chosen[index] for index in even_sample(len(chosen), MATCHED_FRAMES)}
    ranked_by = "uiqm"
    recent: deque[dict[str, Rgb]] = deque(maxlen=3 if footage.is_video else 1)
    clahe(np.zeros((8, 8, 3), np.uint8))  # OpenCV builds its Lab tables at the first call
    with ThreadPoolExecutor(thread_count()) as pool:
        for sample in samples:
            report(sample.number, footage.length)
            pictures, times_ms = _candidates(sample.frame, stages)
            recent.append(pictures)
            if samples.chosen and sample.number - 1 not in samples.chosen:
                continue
            score = partial(_scores, sample.reference, niqe_model, sample.number - 1 in matched)
            try:
                histories = ([each[name] for each in recent] for name in pictures)
                scores = dict(zip(pictures, pool.map(score, histories), strict=True))
            except InputError as error:
                section.notes.append(f"{sample.name or f'frame {sample.number}'}: {error}; skipped")
                continue
            rows = {
                name: Row(
                    sample.number, sample.name, sample.time_s, name, found | times_ms.get(name, {})
                )
                for name, found in scores.items()
            }
            section.rows += rows.values()
            section.count += 1
            if sample.reference is not None and ranked_by != "psnr":
                gallery, ranked_by = Gallery(footage.length, is_video=footage.is_video), "psnr"
            if sample.reference is not None:
                pictures = pictures | {TRUTH: sample.reference}
            if ranked_by in scores[INPUT]:
                _offer(gallery, rows[INPUT], rows[section.ours[0]], ranked_by, pictures)
    by = f"{unit}s: the {{}} gain in {MEASURES[ranked_by].label} by {section.ours[0]}"
    section.exhibits = gallery.exhibits(
        "Before and after", f"Best {by}".replace("{}", "most"), f"Worst {by}".replace("{}", "least")
    )
    return section


def _candidates(
    frame: Frame, stages: Mapping[str, CameraStage]
) -> tuple[dict[str, Rgb], dict[str, Scores]]:
    """One at a time, since they are timed."""
    pictures, times_ms = {INPUT: frame.picture}, {}
    for name in (CLAHE, *stages):
        started = time.perf_counter()
        pictures[name] = stages[name](frame).picture if name in stages else clahe(frame.picture)
        times_ms[name] = {"ms": 1000 * (time.perf_counter() - started)}
    return pictures, times_ms


def _scores(
    reference: Rgb | None, niqe_model: Path | None, match: bool, history: Sequence[Rgb]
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


def _offer(gallery: Gallery, before: Row, after: Row, key: str, shown: dict[str, Rgb]) -> None:
    measure, old, new = MEASURES[key], before.scores[key], after.scores[key]
    note = f"{measure.label} {measure.text(old)} to {measure.text(new)}"
    gallery.offer(after, new - old, note, lambda: shown)


def clahe(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """OpenCV's CLAHE on the L of Lab: clip limit 2, 8x8 tiles."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    cv2.insertChannel(cv2.createCLAHE(2, (8, 8)).apply(cv2.extractChannel(lab, 0)), lab, 0)
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
