"""`uie enhance`: a picture, a folder or a video."""

import logging
from pathlib import Path

from uie_ros.camera.enhancer import Enhancer
from uie_ros.errors import InputError
from uie_ros.io.bags.files import refuse_bag
from uie_ros.io.drafts import check_outputs
from uie_ros.io.exports.photographs import copy_name, write_copy
from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import contents_of, is_image, list_images
from uie_ros.io.video import VideoReader, is_video
from uie_ros.offline.batch import Report, for_each, unreported

logger = logging.getLogger(__name__)


def enhance_path(
    enhance: Enhancer,
    source: Path,
    output: Path,
    *,
    overwrite: bool = False,
    report: Report = unreported,
) -> int:
    """Write the enhanced copy, and return how many frames it has."""
    refuse_bag(source)
    if not source.is_dir() and not is_image(source) and is_video(source):
        return enhance_video(enhance, source, output, overwrite, report)
    pictures = list_images(source)
    for other in contents_of(source):
        if other.is_file() and not is_image(other) and is_video(other):
            logger.warning("%s is left out: give a video by its own name", other)
    if not source.is_dir() and output.suffix and not output.is_dir():
        targets = {source: output}
    elif is_image(output) or output.is_file():
        raise InputError(f"{source} is a folder, so the output must be one too, not {output}")
    else:
        targets = {picture: output / copy_name(picture) for picture in pictures}
    check_outputs(targets.values(), pictures, overwrite=overwrite)
    for_each(pictures, lambda path: write_copy(targets[path], path, enhance), report)
    return len(pictures)


def enhance_video(
    enhance: Enhancer, source: Path, output: Path, overwrite: bool, report: Report
) -> int:
    reader = VideoReader(source)
    if output.is_dir() or not output.suffix:
        output = output / f"{source.stem}.mp4"
    check_outputs([output], [source], overwrite=overwrite)
    count = 0
    with write_video(output, reader.rate, reader) as writer:
        for count, (time_s, frame) in enumerate(reader, 1):
            writer.write(time_s, enhance(frame, time_s))
            report(count, max(count, reader.length))
    return count
