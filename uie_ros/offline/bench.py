"""`uie bench`: whole calls, each timed in turn with its baseline."""

import itertools
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import slic

from uie_ros.camera.enhancer import Enhancer
from uie_ros.errors import BackendError
from uie_ros.io.images import as_rgb
from uie_ros.io.recordings import Recording
from uie_ros.offline.baselines import clahe
from uie_ros.runtime.threads import thread_count
from uie_ros.simulation.dive import camera_frames, waterfall
from uie_ros.simulation.survey import Survey
from uie_ros.sonar.segmenter import Segmenter

SIZES = {"VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
FRAMES = 6
Call = Callable[[Any], Any]


@dataclass(frozen=True)
class Row:
    case: str
    ours_ms: float | None = None
    baseline: str = ""
    baseline_ms: float | None = None
    note: str = ""


def benchmark(model: str, sonar_model: str, source: Path | None, rounds: int) -> Iterator[Row]:
    frames = _frames(source)
    yield from _camera_on_cpu(model, frames, rounds)
    for backend in ("cuda", "tensorrt"):
        yield _camera_on_gpu(model, backend, _resized(frames, "1080p"), rounds)
    yield from _sonar(sonar_model, rounds)
    yield _start_up(model)


def _frames(source: Path | None) -> list[NDArray[np.uint8]]:
    if source is None:
        return list(camera_frames(FRAMES, SIZES["1080p"]))
    recording = Recording([source], 1)
    spread = itertools.islice(recording, 0, None, min(max(recording.length // FRAMES, 1), 30))
    return [as_rgb(picture) for _, picture in itertools.islice(spread, FRAMES)]


def _resized(frames: Sequence[NDArray[np.uint8]], size: str) -> list[NDArray[np.uint8]]:
    return [cv2.resize(frame, SIZES[size]) for frame in frames]


def _race(calls: Sequence[Call], inputs: Sequence[Any], rounds: int) -> list[float]:
    """Median milliseconds. The calls take turns, so a busy moment slows them all."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(1 + rounds):
        for call, taken in zip(calls, seconds, strict=True):
            for one in inputs:
                started = time.perf_counter()
                call(one)
                taken.append(time.perf_counter() - started)
    return [1000 * float(np.median(taken[len(inputs) :])) for taken in seconds]


def _as_video(enhance: Enhancer) -> Call:
    stamps = itertools.count(0, 1 / 30)
    return lambda frame: enhance(frame, next(stamps))


@contextmanager
def _opencv_threads(threads: int) -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(threads)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def _camera_on_cpu(model: str, frames: list[NDArray[np.uint8]], rounds: int) -> Iterator[Row]:
    cores = thread_count()
    cases = [(size, "", n) for n in sorted({cores, 1}, reverse=True) for size in SIZES]
    cases += [("1080p", variant, cores) for variant in (" dark", " contrast=1")]
    for size, variant, threads in cases:
        enhance = Enhancer(model, "cpu", contrast=float("contrast" in variant), threads=threads)
        inputs = [frame // 8 if "dark" in variant else frame for frame in _resized(frames, size)]
        with _opencv_threads(threads):
            ours, theirs, copy = _race([_as_video(enhance), clahe, np.copy], inputs, rounds)
        case = f"camera {size}{variant}, cpu x{threads}"
        yield Row(case, ours, "CLAHE", theirs, f"a copy takes {copy:.2f} ms")


def _camera_on_gpu(model: str, backend: str, frames: list[NDArray[np.uint8]], rounds: int) -> Row:
    case = f"camera 1080p, {backend}"
    try:
        enhance = Enhancer(model, backend)
    except BackendError as error:
        return Row(case, note=f"not run: {str(error).split('. ')[0].removeprefix(f'{backend}: ')}")
    runner: Any = enhance.backend.runners["pass"]
    gap = cv2.norm(enhance(frames[0]), Enhancer(model, "cpu")(frames[0]), cv2.NORM_INF)
    ours, transfer = _race([_as_video(enhance), runner.round_trip], frames, rounds)
    return Row(case, ours, "upload + download", transfer, f"within {gap:.0f} grey levels of cpu")


def _sonar(model: str, rounds: int) -> Iterator[Row]:
    segment = Segmenter(model=model, backend="cpu")
    lines = [waterfall(seed, 512, 1024)[0] for seed in range(2)]
    tiles = [line[top : top + 256, 1400:1656].copy() for line in lines for top in (0, 256)]
    for size, inputs, repeats in (("256x256", tiles, rounds), ("2048x512", lines, 2)):
        calls: list[Call] = [segment, lambda grey: slic(grey, 1000, channel_axis=None)]
        ours, theirs = _race(calls, inputs, repeats)
        yield Row(f"sonar {size}, cpu x{thread_count()}", ours, "scikit-image SLIC", theirs)
    survey, rng = Survey(samples=1024), np.random.default_rng(0)
    pings = survey.run(rng, survey.targets(rng))
    for times in (1, 10):
        line = [replace(ping, time_s=at / survey.rate_hz) for at, ping in enumerate(pings * times)]
        (ours,) = _race([lambda given: deque(segment.line().run(given), 0)], [line], 2)
        case = f"sonar {len(line)} pings to contacts, cpu x{thread_count()}"
        yield Row(case, ours, "real time", 1000 * len(line) / survey.rate_hz)


def _start_up(model: str) -> Row:
    program = (
        "import sys, numpy, uie_ros;"
        "uie_ros.Enhancer(sys.argv[1], 'cpu')(numpy.full((1080, 1920, 3), 90, 'uint8'), 0)"
    )
    command = [sys.executable, "-c", program, model]
    (ours,) = _race([lambda _: subprocess.run(command, check=True)], [None], 1)
    return Row("start-up to first frame, cpu", ours, note="a new process; kernels cached")
