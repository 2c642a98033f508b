"""The pictures that are scored, each beside its reference."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.evaluation.scores import even_sample
from uie_ros.io.formats import open_recording
from uie_ros.io.pictures import list_images
from uie_ros.io.recording import Footage
from uie_ros.messages.images import Frame
from uie_ros.parameters import Settings


class Sample(NamedTuple):
    number: int  # from 1
    name: str  # of its file
    time_s: float | None  # since the start
    frame: Frame
    reference: NDArray[Any] | None


class Samples:
    """Files pair with their references by name, and a video's frames in order.

    Every frame of a video is given, so that a chosen one is smoothed as usual.
    """

    def __init__(
        self, footage: Footage, most: int, references: Path | None, read: Callable[[Path], Any]
    ) -> None:
        self.footage, self.notes = footage, list[str]()
        self.chosen = even_sample(footage.length, most) if most else None
        self._references, self._read = references, read
        self.pairs = _pairs(footage.files, references) if references and footage.files else {}
        if lone := [path.name for path in footage.files if self.pairs and path not in self.pairs]:
            self.notes.append(f"{len(lone)} pictures, such as {lone[0]}, have no reference")

    def __iter__(self) -> Iterator[Sample]:
        if self.footage.files or not self._references:
            yield from self._alone()
            return
        with open_recording(self._references, Settings(kind="camera")) as truth:
            for sample, frame in zip_longest(self._alone(), truth.cameras[0].read()):
                if sample is None or frame is None:
                    both = f"{self._references} and {self.footage.name}"
                    raise InputError(f"{both} differ in their number of frames")
                yield sample._replace(reference=frame.picture)

    def _alone(self) -> Iterator[Sample]:
        footage = self.footage
        try:
            for index, frame in footage.numbered(None if footage.is_video else self.chosen):
                time_s = None if frame.stamp_s is None else (frame.time_ns - footage.start_ns) / 1e9
                path = footage.files[index] if footage.files else Path()
                try:
                    reference = self._read(self.pairs[path]) if path in self.pairs else None
                except InputError as error:
                    self.notes.append(f"{error}; skipped")
                else:
                    yield Sample(index + 1, path.name, time_s, frame, reference)
        except InputError as error:  # what came before a cut is still worth a report
            self.notes.append(str(error))


def _pairs(paths: Sequence[Path], references: Path) -> dict[Path, Path]:
    """By name: the same one, or with another suffix, or as `uie segment` names its labels."""
    found = list_images(references)
    if len(paths) == 1 and references.is_file():
        return {paths[0]: references}
    named = {one.stem.lower().removesuffix("_labels"): one for one in found}
    named |= {one.stem.lower(): one for one in found} | {one.name: one for one in found}
    matches = {path: named.get(path.name) or named.get(path.stem.lower()) for path in paths}
    if not any(matches.values()):
        example = paths[0].name
        raise InputError(f"no picture in {references} is named like an input, such as {example}")
    return {path: match for path, match in matches.items() if match}
