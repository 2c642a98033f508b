"""`uie enhance` on a video."""

from pathlib import Path

from uie_ros.camera.enhancer import Enhancer
from uie_ros.io.atomic import check_outputs
from uie_ros.io.video import VideoReader
from uie_ros.io.video_writer import write_video
from uie_ros.offline.batch import Report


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
