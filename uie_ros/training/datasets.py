"""Folders, videos and bags as examples in memory."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from pathlib import Path

import cv2
import numpy as np

from uie_ros.errors import InputError
from uie_ros.io.images import list_images, read_rgb, reduced
from uie_ros.training.footage import is_recording, sources_in, streams_of
from uie_ros.training.splits import Example as Example
from uie_ros.training.splits import Frame as Frame
from uie_ros.training.splits import split_by_scene, split_by_time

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


def _sequences(
    sources: Sequence[Path], parts: Sequence[str]
) -> Iterator[tuple[str, Iterator[Example], bool]]:
    for source in sources if parts else chain.from_iterable(map(sources_in, sources)):
        if parts or not is_recording(source):
            yield str(source), _pictures(source, parts or ("",)), False
            continue
        for name, frames in streams_of(source):
            yield name, ((reduced(frame, LONGEST_SIDE),) for frame in frames), True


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
