"""`uie segment`: a waterfall picture, or a folder of them."""

from collections import Counter
from pathlib import Path

from uie_ros.errors import InputError
from uie_ros.io.atomic import check_outputs
from uie_ros.io.images import list_images, read_grey, write_image
from uie_ros.offline.batch import Report, for_each, unreported
from uie_ros.sonar.overlay import overlay
from uie_ros.sonar.segmenter import Segmenter


def segment_path(
    segment: Segmenter,
    source: Path,
    folder: Path,
    *,
    overwrite: bool = False,
    report: Report = unreported,
) -> int:
    """Write NAME_labels.png and NAME_overlay.png for each waterfall, and return their number."""
    pictures = list_images(source)
    if folder.is_file():
        raise InputError(f"{folder} is a file: give a folder for the results")
    stems = Counter(path.stem.lower() for path in pictures)

    def outputs(path: Path) -> list[Path]:
        name = path.stem if stems[path.stem.lower()] == 1 else path.name
        return [folder / f"{name}_{part}.png" for part in ("labels", "overlay")]

    def job(path: Path) -> None:
        waterfall = read_grey(path)
        labels = segment(waterfall)
        labels_path, overlay_path = outputs(path)
        write_image(labels_path, labels)
        write_image(overlay_path, overlay(waterfall, labels))

    check_outputs(
        (one for path in pictures for one in outputs(path)), pictures, overwrite=overwrite
    )
    for_each(pictures, job, report)
    return len(pictures)
