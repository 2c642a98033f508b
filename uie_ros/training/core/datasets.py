"""Recordings as examples in memory, split so that none for validation has a twin in training."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from uie_ros.camera.grid import Rgb
from uie_ros.codecs.pixels import reduced
from uie_ros.errors import InputError
from uie_ros.io.drafts import checksums
from uie_ros.io.formats import each_recording, format_of
from uie_ros.io.pictures import list_images, read_rgb
from uie_ros.io.recording import Recording
from uie_ros.parameters import KIND, Settings

Example = tuple[Rgb, ...]  # pictures of one scene, all of one size
LONGEST_SIDE = 640
MOST_FRAMES = 1000  # of one video or bag: under 1 GB
MOST_PICTURES = 5000  # of one unpaired folder
NEW_VIEW = 0.12  # the mean change from the last frame kept, over that frame's deviation
MOST_HELD_OUT = 0.5
# The subfolders that each role has.
PARTS = {
    "pairs": ("input", "reference"),
    "dark": ("input", "reference"),
    "rgbd": ("rgb", "disparity"),
    "clear": (),
    "turbid": (),
    "deep": (),
    "dim": (),
}

SAME_SCENE = 0.85  # correlation of two thumbnails
SAME_WATER = 0.045  # distance between two palettes, as between two views from one dive
TOPIC_MARK = "@/"  # as in dive.mcap@/front/image_raw

logger = logging.getLogger(__name__)


def holds_pairs(path: Path) -> bool:
    return any((path / part).is_dir() for part in PARTS["pairs"])


def apart_from_pairs(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Those that hold no pairs, and those that do."""
    return list(filterfalse(holds_pairs, paths)), list(filter(holds_pairs, paths))


def check_clear(paths: Sequence[Path]) -> None:
    """A data set given whole stands for its input, which is the opposite of clear."""
    for path in filter(holds_pairs, paths):
        raise InputError(f"{path} holds pairs: for its clear ones, give clear={path / 'reference'}")


def load_split(
    sources: Sequence[Path], parts: Sequence[str], share: float, *, by_scene: bool = False
) -> tuple[list[Example], list[Example]]:
    """Training and validation examples. Each source is thinned, and its end is set aside.

    With `parts`, an example is the pictures that share a name across these subfolders. With
    `by_scene`, pictures count as a collection in no order: all are kept, and split by their looks.
    """
    if share > MOST_HELD_OUT:
        logger.warning("validation_share is cut to %g", share := MOST_HELD_OUT)
    training, held_out, collection = [], [], []
    for name, examples, is_stream in _sequences(sources, parts):
        if by_scene and not is_stream:
            collection += list(examples)
            continue
        kept, count = _thinned(examples, MOST_FRAMES if is_stream else MOST_PICTURES)
        early, late = split_by_time(kept, share)
        logger.info("%s: of %d, %d train and %d validate", name, count, len(early), len(late))
        training += early
        held_out += late
    some, others = split_by_scene(collection, share)
    return training + some, held_out + others


def recordings_of(source: Path, settings: Settings) -> Iterator[Recording]:
    """Those in a folder, or the one that is named, perhaps with a topic of the settings' kind."""
    source, topic = _path_and_topic(source)
    return each_recording(source, settings.changed(**{f"bag_{settings[KIND]}": topic}))


def content_of(data: Mapping[str, Sequence[Path]], output: Path) -> list[str]:
    """Two data sets can agree in name and size. A run's own log may lie among its data."""
    paths = [_path_and_topic(one)[0].resolve() for role in data.values() for one in role]
    files = (one for path in paths for one in (path, *sorted(path.rglob("[!.]*"))) if one.is_file())
    own = {output, output.with_name(f"{output.name}.log")}
    return checksums(one for one in files if own.isdisjoint(one.parents) and format_of(one))


def _path_and_topic(source: Path) -> tuple[Path, str]:
    name, mark, topic = str(source).rpartition(TOPIC_MARK)
    return (Path(name), topic) if mark and not source.exists() else (source, "")


def _sequences(
    sources: Sequence[Path], parts: Sequence[str]
) -> Iterator[tuple[str, Iterator[Example], bool]]:
    """Each one's name and examples, and whether they are a video's frames."""
    for source in sources:
        if parts:
            yield str(source), _pictures(source, parts), False
            continue
        for recording in recordings_of(source, Settings(kind="camera")):
            for camera in recording.cameras:
                frames = ((reduced(frame.picture, LONGEST_SIDE),) for frame in camera.read())
                topic = f"@{camera.name}" if recording.has_topics else ""
                yield f"{recording.path}{topic}", frames, camera.is_video


def _pictures(folder: Path, parts: Sequence[str]) -> Iterator[Example]:
    matched, unreadable = _matched(folder, parts), 0
    for paths in matched:
        try:
            pictures = [read_rgb(path) for path in paths]
        except InputError as error:
            logger.warning("%s; skipped", error)
            unreadable += 1
            continue
        if len({picture.shape for picture in pictures}) > 1:
            raise InputError(f"the pictures named {paths[0].stem} in {folder} differ in size")
        yield tuple(reduced(picture, LONGEST_SIDE) for picture in pictures)
    if unreadable == len(matched):
        raise InputError(f"no picture of {folder} can be read")
    if unreadable:
        logger.warning("%s: skipped %d of %d as unreadable", folder, unreadable, len(matched))


def _matched(folder: Path, parts: Sequence[str]) -> list[list[Path]]:
    if folder.exists() and not all((folder / part).exists() for part in parts):
        raise InputError(f"{folder} needs the subfolders {' and '.join(parts)}")
    listed = [{path.stem: path for path in list_images(folder / part)} for part in parts]
    for stem in sorted(set().union(*listed)):
        lacking = [part for part, paths in zip(parts, listed, strict=True) if stem not in paths]
        if lacking:
            raise InputError(f"{folder / lacking[0]} has no picture named {stem}: add it")
    return [[paths[stem] for paths in listed] for stem in listed[0]]


def _thinned(examples: Iterable[Example], most: int) -> tuple[list[Example], int]:
    """Without near-duplicates, evenly cut to `most`; and how many there were."""
    kept: list[Example] = []
    last, count, distinct, stride = None, 0, 0, 1
    for example in examples:
        count += 1
        small = cv2.resize(example[0], (24, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
        if last is not None and np.abs(small - last).mean() <= NEW_VIEW * last.std((0, 1)).mean():
            continue
        if distinct % stride == 0:
            kept.append(example)
        last, distinct = small, distinct + 1
        if len(kept) > most:
            kept, stride = kept[::2], 2 * stride
    return kept, count


def split_by_time(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The start for training and the end for validation, with a gap where there is room."""
    held = max(round(share * len(examples)), 1) if share and len(examples) > 1 else 0
    first = len(examples) - held
    return examples[: first - held // 4], examples[first:]


def split_by_scene(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Training and validation examples. Look-alikes stay together, whatever the run's seed."""
    wanted = round(share * len(examples))
    if not wanted:
        return examples, []
    looks = np.array([_look(example[0]) for example in examples])
    palettes = np.array([_palette(example[0]) for example in examples])
    alike = (looks @ looks.T > SAME_SCENE) | (cdist(palettes, palettes) < SAME_WATER)
    count, scenes = connected_components(alike, directed=False)
    held = np.zeros(len(examples), bool)
    for scene in np.random.default_rng(0).permutation(count):
        members = scenes == scene
        if members.sum() <= max(1, wanted // 4) and (held | members).sum() <= wanted:
            held |= members
    return (
        [example for example, out in zip(examples, held, strict=True) if not out],
        [example for example, out in zip(examples, held, strict=True) if out],
    )


def _look(picture: Rgb) -> NDArray[np.float32]:
    small = cv2.resize(picture, (12, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
    centred = (small - small.mean((0, 1))).ravel()
    return centred / (np.linalg.norm(centred) + 1e-6)


def _palette(picture: Rgb) -> NDArray[np.floating]:
    """Each channel's quantiles, as a unit vector, so that exposure does not count."""
    quantiles = np.percentile(picture[::4, ::4], [5, 25, 50, 75, 95], axis=(0, 1)).ravel() + 1
    return quantiles / np.linalg.norm(quantiles)
