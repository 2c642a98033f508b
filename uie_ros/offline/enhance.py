"""`uie enhance`: a recording's cameras, as pictures or as video."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any

from uie_ros.errors import InputError
from uie_ros.io.drafts import check_outputs
from uie_ros.io.exports.photographs import copy_name, date_of, write_copy, write_still
from uie_ros.io.exports.tables import write_csv
from uie_ros.io.formats import find_recordings, open_recording
from uie_ros.io.pictures import is_image
from uie_ros.io.recording import Footage, Recording, name_of
from uie_ros.messages.images import Frame
from uie_ros.messages.navigation import PLACE
from uie_ros.offline.batch import for_each, in_order
from uie_ros.parameters import LONGEST_PAUSE_S, Settings
from uie_ros.pipeline.camera import CameraStage
from uie_ros.progress import report
from uie_ros.runtime.backends import Backend

logger = logging.getLogger(__name__)


def enhance_path(
    source: Path, output: Path, settings: Settings, *, overwrite: bool = False
) -> tuple[int, Backend]:
    """Write the enhanced copy. Returns how many frames it has, and where they were enhanced."""
    count, is_folder = 0, output.is_dir() or not output.suffix.strip(".0123456789")
    with open_recording(source, settings.changed(kind="camera")) as recording:
        for other in set(find_recordings(source, "camera")) - {source}:
            logger.warning("%s is left out: give it by its own name", other)
        for camera in recording.cameras:
            stage, own = CameraStage(settings), name_of(camera) * (len(recording.cameras) > 1)
            if camera.files:
                count += _copies(stage, _targets(camera, source, output, is_folder), overwrite)
            elif is_folder and not camera.video:
                count += _stills(stage, camera, recording, output / own, overwrite)
            else:
                path = output / f"{source.stem}.mp4" if is_folder else output
                path = path.with_stem(f"{path.stem}_{own}") if own else path
                check_outputs([path], [source], overwrite=overwrite)
                count += _video(stage, camera, path)
                if path != output:
                    logger.info("%s is written to %s", camera.name, path)
    return count, stage.enhancer.backend


def _targets(camera: Footage, source: Path, output: Path, is_folder: bool) -> dict[Path, Path]:
    if not source.is_dir() and not is_folder:
        return {source: output}
    if is_image(output) or output.is_file():
        raise InputError(f"{source} is a folder, so the output must be one too, not {output}")
    return {picture: output / copy_name(picture) for picture in camera.files}


def _copies(stage: CameraStage, targets: dict[Path, Path], overwrite: bool) -> int:
    check_outputs(targets.values(), targets, overwrite=overwrite)

    def copy(path: Path) -> None:
        write_copy(targets[path], path, lambda rgb: stage(Frame(0, None, rgb, None)).picture)

    for_each([*targets], copy)
    return len(targets)


def _stills(
    stage: CameraStage, camera: Footage, recording: Recording, folder: Path, overwrite: bool
) -> int:
    """A name holds its frame's time, so that another dive's frames never pass for this one's."""
    table, locate = folder / "frames.csv", recording.locator()
    check_outputs([table, *folder.glob("[0-9]*_[0-9]*.jpg")], [], overwrite=overwrite)

    def write(number: int, frame: Frame, place: dict[str, float]) -> list[Any]:
        write_still(path := folder / f"{number:06}_{frame.time_ns}.jpg", frame, place)
        report(number, camera.length)
        return [path.name, (date := date_of(frame)) and date.isoformat(), *map(place.get, PLACE)]

    with ThreadPoolExecutor(2) as pool:
        frames = enumerate(map(stage, camera.read()), 1)
        rows = list(in_order((pool.submit(write, n, one, locate(one)) for n, one in frames), 4))
    earlier = re.findall(r"(?m)^\d+_\d+\.jpg", table.read_text("latin-1")) if table.exists() else []
    for name in set(earlier) - {row[0] for row in rows}:  # or two dives would be mixed
        (folder / name).unlink(missing_ok=True)
    if lacking := sum(row[2:] == [None] * len(PLACE) for row in rows):
        recording.problems.notes.append(f"{lacking} frames of {camera.name} have no position")
    write_csv(table, ["file", "time", *PLACE], rows)
    return len(rows)


def _video(stage: CameraStage, camera: Footage, path: Path) -> int:
    from uie_ros.io.exports.video import write_video

    count, skipped_s, last_s = 0, 0.0, 0.0
    rate = Fraction(camera.rate_hz).limit_denominator(1001)
    with write_video(path, rate, camera.video) as writer:
        for count, frame in enumerate(map(stage, camera.read()), 1):
            pause_s, last_s = frame.time_ns / 1e9 - last_s, frame.time_ns / 1e9
            if not camera.video:  # whose sound keeps its times
                skipped_s += pause_s if count == 1 else max(pause_s - LONGEST_PAUSE_S, 0)
            writer.write(last_s - skipped_s, frame.picture)
            report(count, camera.length)
    return count
