"""Videos and pictures as timed streams of camera frames or sonar waterfalls."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.pictures import is_image, list_images, read_image
from uie_ros.io.video import VideoReader, is_video

logger = logging.getLogger(__name__)


def kind_of(source: Path) -> str:
    """Grey stills are sonar. Videos and colour pictures are camera."""
    if not is_image(source) and is_video(source):
        return "camera"
    _, picture = next(iter(Recording([source], 1)))
    is_grey = picture.ndim == 2 or np.abs(np.diff(picture.astype(np.float32))).mean() < 0.05
    return "sonar" if is_grey else "camera"


class Recording:
    """Sources one after another, as (seconds, picture). Stills follow each other at `still_hz`."""

    def __init__(self, sources: Sequence[Path], still_hz: float) -> None:
        self._still_hz = still_hz
        self._parts: list[VideoReader | Path] = []
        for source in sources:
            moves = not is_image(source) and is_video(source)
            self._parts += [VideoReader(source)] if moves else list_images(source)
        self.files = [part if isinstance(part, Path) else part.path for part in self._parts]
        self.length = sum(1 if isinstance(part, Path) else part.length for part in self._parts)
        self.duration_s = 0.0  # of what has been read so far

    def __iter__(self) -> Iterator[tuple[float, NDArray[Any]]]:
        self.duration_s = 0.0
        for part in self._parts:
            start_s = self.duration_s
            if isinstance(part, VideoReader):
                for time_s, frame in part:
                    self.duration_s = start_s + time_s + 1 / part.rate
                    yield start_s + time_s, frame
                continue
            try:
                picture = read_image(part)
            except InputError as error:
                if len(self._parts) == 1:
                    raise
                logger.warning("%s; skipped", error)
                continue
            self.duration_s += 1 / self._still_hz
            yield start_s, picture
        if not self.duration_s:
            raise InputError("none of the pictures can be read")
