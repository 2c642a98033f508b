"""The camera streams in a video, a bag, or a folder of them."""

from collections.abc import Iterator
from pathlib import Path

from uie_ros.io.bags.files import is_bag
from uie_ros.io.images import contents_of, is_image
from uie_ros.io.video import VideoReader, is_video
from uie_ros.training.splits import Frame

TOPIC_MARK = "@/"  # as in dive.mcap@/front/image_raw


def is_recording(path: Path) -> bool:
    path, _ = _with_topics(path)
    return is_video(path) or is_bag(path)


def sources_in(path: Path) -> list[Path]:
    """Each recording in a folder is a source of its own, beside the folder's pictures."""
    if not path.is_dir() or is_bag(path):
        return [path]
    inside = contents_of(path)
    recordings = [one for one in inside if is_recording(one)]
    return [*recordings, path] if not recordings or any(map(is_image, inside)) else recordings


def streams_of(recording: Path) -> Iterator[tuple[str, Iterator[Frame]]]:
    """Each camera's name and its frames, in time order. Read one before asking for the next."""
    path, topics = _with_topics(recording)
    if is_video(path):
        yield str(path), (frame for _, frame in VideoReader(path))
        return
    from uie_ros.io.bags import bag, frames, roles

    with bag.open_bag(path) as opened:
        found = roles.find_roles(opened, topics)
        if not found.cameras:
            raise roles.refusal(opened, found, "has no camera images")
        for topic in found.cameras:
            yield f"{path}@{topic}", (frame.rgb for frame in frames.camera_frames(opened, topic))


def _with_topics(path: Path) -> tuple[Path, list[str]]:
    name, mark, topic = str(path).rpartition(TOPIC_MARK)
    return (Path(name), [topic]) if mark and not path.exists() else (path, [])
