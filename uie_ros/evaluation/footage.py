"""Folders and videos as numbered pictures, each beside its reference."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.evaluation.scores import even_sample
from uie_ros.io.pictures import list_images, read_image, read_rgb
from uie_ros.io.video import VideoReader, is_video

Reader = Callable[[Path], NDArray[Any]]


class Shot(NamedTuple):
    number: int  # from 1
    picture: NDArray[Any]
    name: str = ""
    time_s: float | None = None  # since the start
    stamp: float | None = None  # to smooth by
    reference: NDArray[Any] | None = None


@dataclass
class Footage:
    title: str
    length: int
    is_video: bool
    shots: Iterable[Shot] = ()
    notes: list[str] = field(default_factory=list)
    references: list[Path] = field(default_factory=list)


def stills(
    source: Path,
    references: Path | None,
    sample: int,
    hz: float = 0,
    read_reference: Reader = read_rgb,
) -> Footage:
    """With `hz` they are a video's frames. Otherwise only the sample is read."""
    paths = list_images(source)
    pairs = _pairs(paths, references) if references else {}
    footage = Footage(source.resolve().name, len(paths), hz > 0, references=list(pairs.values()))
    if references and len(pairs) < len(paths):
        example = next(path.name for path in paths if path not in pairs)
        footage.notes.append(
            f"{len(paths) - len(pairs)} pictures, such as {example}, have no reference"
        )

    def shots() -> Iterator[Shot]:
        for index in sorted(even_sample(len(paths), 0 if hz else sample)):
            path, time_s = paths[index], index / hz if hz else None
            try:
                reference = read_reference(pairs[path]) if path in pairs else None
                yield Shot(index + 1, read_image(path), path.name, time_s, time_s, reference)
            except InputError as error:
                footage.notes.append(f"{error}; skipped")

    footage.shots = shots()
    return footage


def _pairs(paths: list[Path], references: Path) -> dict[Path, Path]:
    """By name: the same one, or with another suffix, or as `uie segment` names its labels."""
    found = list_images(references)
    if len(paths) == 1 and references.is_file():
        return {paths[0]: references}
    named = {one.stem.lower().removesuffix("_labels"): one for one in found}
    named |= {one.stem.lower(): one for one in found} | {one.name: one for one in found}
    matches = {path: named.get(path.name) or named.get(path.stem.lower()) for path in paths}
    if not any(matches.values()):
        raise InputError(
            f"no picture in {references} is named like an input, such as {paths[0].name}"
        )
    return {path: match for path, match in matches.items() if match}


def video(source: Path, references: Path | None) -> Footage:
    reader = VideoReader(source)
    footage = Footage(source.name, reader.length or sum(1 for _ in reader), is_video=True)

    def shots() -> Iterator[Shot]:
        try:
            for number, (time_s, frame) in enumerate(reader, 1):
                yield Shot(number, frame, "", time_s, time_s)
        except InputError as error:  # what came before the cut is still worth a report
            footage.notes.append(str(error))

    footage.shots = beside(shots(), references, footage)
    return footage


def beside(shots: Iterator[Shot], references: Path | None, footage: Footage) -> Iterator[Shot]:
    """Frames pair with a video's frames, or with a folder's pictures, in order."""
    truths: Iterator[NDArray[Any] | None] = repeat(None)
    if references and is_video(references):
        truths = (frame for _, frame in VideoReader(references))
    elif references:
        truths = map(read_rgb, list_images(references))
    try:
        for shot, truth in zip(shots, truths, strict=references is not None):
            yield shot._replace(reference=truth)
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f"{references} and {footage.title} differ in their number of frames"
        ) from None
