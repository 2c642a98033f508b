"""A picture, or a folder of them."""

from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from uie_ros.errors import InputError
from uie_ros.io.pictures import contents_of, is_image, list_images, read_image, read_rgb
from uie_ros.io.recording import Footage, Recording
from uie_ros.messages.images import Frame
from uie_ros.parameters import FPS, KIND, STILL_HZ


class Stills(Recording):
    """Grey ones are a sonar's, unless the settings say otherwise."""

    rank, gathers_files = 1, True

    @classmethod
    def recognises(cls, path: Path, start: bytes) -> bool:
        if not path.is_dir():
            return is_image(path)
        return any(map(is_image, contents_of(path) + contents_of(path / "input")))

    def open(self) -> None:
        footage = _Files(self)
        if (kind := self.settings[KIND]) == "auto":
            first = next(iter(footage.read())).picture
            is_grey = first.ndim == 2 or np.abs(np.diff(first.astype(np.float32))).mean() < 0.05
            kind = "sonar" if is_grey else "camera"
        footage.read_file = read_rgb if kind == "camera" else read_image
        (self.cameras if kind == "camera" else self.waterfalls).append(footage)


class _Files(Footage):
    """Only the chosen ones are read. One that cannot be is skipped, unless all are such."""

    def __init__(self, stills: Stills) -> None:
        files, fps = list_images(stills.path), stills.settings[FPS]
        name, rate_hz = stills.path.resolve().name, fps or stills.settings[STILL_HZ]
        super().__init__(name, len(files), rate_hz, self._frames, fps > 0, files)
        self.read_file, self._notes = read_image, stills.problems.notes

    def _frames(self) -> Iterator[Frame]:
        return (frame for _, frame in self.numbered())

    def numbered(self, chosen: Container[int] | None = None) -> Iterator[tuple[int, Frame]]:
        failed = 0
        for index in (one for one in range(self.length) if chosen is None or one in chosen):
            try:
                frame = Frame.at(index / self.rate_hz, self.read_file(self.files[index]))
            except InputError as error:
                if (failed := failed + 1) == self.length:
                    raise
                self._notes.append(f"{error}; skipped")
            else:
                yield index, frame if self.is_video else frame._replace(stamp_s=None)
