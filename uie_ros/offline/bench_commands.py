"""`uie bench` through the command line: whole processes, beside one that only copies the file."""

import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uie_ros.io.images import write_image
from uie_ros.io.video_writer import write_video
from uie_ros.offline.bench import SLOW_METHODS, resized, sonar_inputs
from uie_ros.offline.timing import Row, run_python

UIE = "from uie_ros.cli.main import main; main()"
COPY = """
import sys
from pathlib import Path
from uie_ros.io import images, video, video_writer
source, copy = map(Path, sys.argv[1:])
if video.is_video(source):
    reader = video.VideoReader(source)
    with video_writer.write_video(copy, reader.rate) as writer:
        for timed in reader:
            writer.write(*timed)
else:
    images.write_image(copy, images.read_image(source))
"""
VIDEO_FRAMES = 90


def time_commands(
    models: Sequence[str], sonar_model: str, methods: Sequence[str], frames: list[NDArray[np.uint8]]
) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="uie_bench") as name:
        folder = Path(name)
        write_image(still := folder / "VGA.jpg", resized(frames, "VGA")[0])
        with write_video(video := folder / f"{VIDEO_FRAMES}x1080p.mp4", Fraction(30)) as writer:
            for index, frame in enumerate(islice(cycle(resized(frames, "1080p")), VIDEO_FRAMES)):
                writer.write(index / 30, frame)
        for source in (still, video):
            result = folder / f"result{source.suffix}"
            yield from _rows("enhance", source, result, [("--model", one) for one in models])
        for index, (size, pictures) in enumerate(sonar_inputs().items()):
            write_image(source := folder / f"{size}.png", pictures[0])
            timed = [one for one in methods if not (index and one in SLOW_METHODS)]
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
