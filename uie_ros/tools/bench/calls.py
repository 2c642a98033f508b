"""Calls and commands, each timed in turn with its baseline."""

import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from skimage.segmentation import slic

from uie_ros import parameters
from uie_ros.camera.enhancer import Enhancer
from uie_ros.camera.grid import Rgb
from uie_ros.errors import BackendError, UieError
from uie_ros.evaluation.camera import clahe
from uie_ros.io.drafts import scratch_folder
from uie_ros.io.exports.video import write_video
from uie_ros.io.formats import open_recording
from uie_ros.io.pictures import write_image
from uie_ros.runtime.threads import thread_count
from uie_ros.simulation.dive import camera_frames, waterfall
from uie_ros.simulation.line import SimulatedLine
from uie_ros.sonar.segmenter import Segmenter

Call = Callable[[Any], Any]
SIZES = {"VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
FRAMES, SMALL = 6, "256x256"
SLOW_METHODS = ("per_image",)  # minutes on a large picture, so timed on a small one only
UIE = "from uie_ros.cli.main import main; main()"
COPY = """
import sys
from pathlib import Path
from uie_ros.io import pictures, video
from uie_ros.io.exports.video import write_video
source, copy = map(Path, sys.argv[1:])
if source.suffix == ".mp4":
    reader = video.VideoReader(source)
    with write_video(copy, reader.rate) as writer:
        for timed in reader:
            writer.write(*timed)
else:
    pictures.write_image(copy, pictures.read_image(source))
"""
VIDEO_FRAMES = 90


class Row(NamedTuple):
    case: str
    ours_ms: float | None = None
    baseline: str = ""
    baseline_ms: float | None = None
    note: str = ""


class Plan(NamedTuple):
    models: Sequence[str]
    methods: Sequence[str]
    sonar_model: str
    frames: list[Rgb]
    rounds: int

    def sonar_cases(self) -> Iterator[tuple[str, list[Rgb], list[str]]]:
        """Each size, its waterfalls, and the methods that are quick enough for it."""
        lines = [waterfall(seed, 512, 1024)[0] for seed in range(2)]
        tiles = [line[top : top + 256, 1400:1656].copy() for line in lines for top in (0, 256)]
        yield SMALL, tiles, [*self.methods]
        yield "2048x512", lines, [one for one in self.methods if one not in SLOW_METHODS]


def race(calls: Sequence[Call], inputs: Sequence[Any], rounds: int) -> list[float]:
    """Median milliseconds after a first round. The calls take turns, so a busy moment slows all."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(1 + rounds):
        for call, taken in zip(calls, seconds, strict=True):
            for one in inputs:
                started = time.perf_counter()
                call(one)
                taken.append(time.perf_counter() - started)
    return [1000 * float(np.median(taken[-len(inputs) * max(rounds, 1) :])) for taken in seconds]


def peak_mb(status: str) -> float:
    """From the text of /proc/PID/status. `getrusage` starts a child at its parent's peak."""
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def run_python(program: str, *arguments: object) -> tuple[float, float]:
    """A new process's milliseconds and peak megabytes."""
    ending = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()));"
    started = time.perf_counter()
    command = [sys.executable, "-c", ending + program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise UieError(done.stderr.strip().rpartition("\n")[2].removeprefix("error: "))
    return 1000 * (time.perf_counter() - started), peak_mb(done.stdout)


def time_calls(plan: Plan) -> Iterator[Row]:
    models, methods, sonar_model, frames, rounds = plan
    for model in models:
        yield from _camera_on_cpu(model, frames, rounds, is_thorough=model == models[0])
        for backend in ("cuda", "tensorrt"):
            yield _camera_on_gpu(model, backend, resized(frames, "1080p"), rounds)
        yield _start_up(model, f"Enhancer({model!r}, 'cpu')", (1080, 1920, 3))
    for size, inputs, quick in plan.sonar_cases():
        for method in quick:
            calls = (
                Segmenter(method, sonar_model, "cpu"),
                partial(slic, n_segments=1000, channel_axis=None),
            )
            times = 1 if method in SLOW_METHODS else rounds if size == SMALL else 2
            ours, theirs = race(calls, inputs[:1] if method in SLOW_METHODS else inputs, times)
            yield Row(f"{method} {size}, cpu x{thread_count()}", ours, "scikit-image SLIC", theirs)
    for method in methods:
        yield _start_up(method, f"Segmenter({method!r}, {sonar_model!r}, 'cpu')", (256, 256))
    if "fcn" in methods:
        yield from _pings(Segmenter("fcn", sonar_model, "cpu"))


def camera_inputs(source: Path | None) -> list[Rgb]:
    if source is None:
        return list(camera_frames(FRAMES, SIZES["1080p"]))
    with open_recording(source, parameters.Settings(kind="camera")) as recording:
        step = min(max((camera := recording.cameras[0]).length // FRAMES, 1), 30)
        spread = camera.numbered(range(0, FRAMES * step, step))
        return [frame.picture for _, frame in islice(spread, FRAMES)]


def resized(frames: Sequence[Rgb], size: str) -> list[Rgb]:
    return [cv2.resize(frame, SIZES[size]) for frame in frames]


def _as_video(enhance: Enhancer) -> Call:
    stamps = count(0, 1 / 30)
    return lambda frame: enhance(frame, next(stamps))


def _camera_on_cpu(model: str, frames: list[Rgb], rounds: int, is_thorough: bool) -> Iterator[Row]:
    cores = thread_count()
    cases = [(size, "", n) for n in sorted({cores, 1}, reverse=True) for size in SIZES]
    cases += [("1080p", variant, cores) for variant in (" dark", " contrast=1")]
    cases = cases if is_thorough else cases[: len(SIZES)]
    for size, variant, threads in cases:
        enhance = Enhancer(model, "cpu", contrast=float("contrast" in variant), threads=threads)
        inputs = [frame // 8 if "dark" in variant else frame for frame in resized(frames, size)]
        cv2.setNumThreads(threads)
        ours, theirs, copy = race([_as_video(enhance), clahe, np.copy], inputs, rounds)
        cv2.setNumThreads(cores)
        case = f"{model} {size}{variant}, cpu x{threads}"
        yield Row(case, ours, "CLAHE", theirs, f"a copy takes {copy:.2f} ms")


def _camera_on_gpu(model: str, backend: str, frames: list[Rgb], rounds: int) -> Row:
    case = f"{model} 1080p, {backend}"
    try:
        enhance = Enhancer(model, backend)
    except BackendError as error:
        return Row(case, note=f"not run: {str(error).split('. ')[0].removeprefix(f'{backend}: ')}")
    runner: Any = enhance.backend.runners["pass"]
    gap = cv2.norm(enhance(frames[0]), Enhancer(model, "cpu")(frames[0]), cv2.NORM_INF)
    ours, transfer = race([_as_video(enhance), runner.round_trip], frames, rounds)
    return Row(case, ours, "upload + download", transfer, f"within {gap:.0f} grey levels of cpu")


def _pings(segment: Segmenter) -> Iterator[Row]:
    survey, rng = SimulatedLine(samples=1024), np.random.default_rng(0)
    pings = survey.run(rng, survey.targets(rng))
    for times in (1, 10):
        line = [replace(ping, time_s=at / survey.rate_hz) for at, ping in enumerate(pings * times)]
        (ours,) = race([lambda given: deque(segment.line().run(given), 0)], [line], 2)
        case = f"fcn {len(line)} pings to contacts, cpu x{thread_count()}"
        yield Row(case, ours, "real time", 1000 * len(line) / survey.rate_hz)


def _start_up(name: str, construction: str, shape: tuple[int, ...]) -> Row:
    program = f"import numpy, uie_ros; uie_ros.{construction}(numpy.full({shape}, 90, 'uint8'))"
    taken_ms, peak = run_python(program)
    return Row(f"{name} start-up to first result, cpu", taken_ms, note=f"peak {peak:.0f} MB")


def time_commands(plan: Plan) -> Iterator[Row]:
    models, _, sonar_model, frames, _ = plan
    with scratch_folder() as folder:
        write_image(still := folder / "VGA.jpg", resized(frames, "VGA")[0])
        with write_video(video := folder / f"{VIDEO_FRAMES}x1080p.mp4", Fraction(30)) as writer:
            for index, frame in enumerate(islice(cycle(resized(frames, "1080p")), VIDEO_FRAMES)):
                writer.write(index / 30, frame)
        for source in (still, video):
            result = folder / f"result{source.suffix}"
            yield from _rows("enhance", source, result, [("--model", one) for one in models])
        for size, pictures, timed in plan.sonar_cases():
            write_image(source := folder / f"{size}.png", pictures[0])
            options = [("--model", sonar_model, "--method", one) for one in timed]
            yield from _rows("segment", source, folder / "results", options)


def _rows(
    command: str, source: Path, result: Path, options: Sequence[Sequence[str]]
) -> Iterator[Row]:
    copy_ms, _ = run_python(COPY, source, source.with_stem("copy"))
    for chosen in options:
        taken_ms, peak = run_python(UIE, command, source, "-o", result, "--overwrite", *chosen)
        case = f"uie {command} {source.name}, {chosen[-1]}"
        yield Row(case, taken_ms, "read and write", copy_ms, f"peak {peak:.0f} MB")
