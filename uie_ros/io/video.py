"""Reading video files, through PyAV. Frames are RGB, upright, and keep their own times."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.image_headers import PAST_LIMIT
from uie_ros.parameters import MOST_PIXELS

Frame = NDArray[np.uint8]

WRITTEN_SUFFIXES = (".mp4", ".mkv", ".mov", ".m4v")
SUFFIXES = (
    *WRITTEN_SUFFIXES,
    *(".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".asf", ".flv", ".mxf"),
    *(".h264", ".264", ".h265", ".265", ".hevc"),
)
PIXEL_LIMIT = {"max_pixels": str(MOST_PIXELS)}  # for FFmpeg's decoders
UNREADABLE = f"is damaged, or {PAST_LIMIT}"
CUT_OFF_S = 0.25  # how much shorter than its header says a whole file may be

logger = logging.getLogger(__name__)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def open_video(path: Path) -> InputContainer:
    try:
        # An absolute path is never taken for a URL, whatever colons its name holds.
        container = av.open(str(path.absolute()), options=PIXEL_LIMIT)
    except av.FFmpegError as error:
        raise InputError(f"cannot read the video {path}: {error.strerror}") from None
    if not container.streams.video:
        container.close()
        raise InputError(f"{path} has no picture track")
    return container


def _fraction(ratio: Any) -> Fraction:
    """PyAV's versions differ in their type for ratios."""
    return Fraction(float(ratio)).limit_denominator(1001)


class VideoReader:
    """Iterates over (seconds, frame). Damaged frames are skipped; a missing end is an error."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_video(path) as container:
            stream = container.streams.video[0]
            self.rate = _fraction(stream.guessed_rate or 30)
            self._declared_s = (container.duration or 0) / 1e6
            if container.format.name == "avi":  # FFmpeg shortens a cut one's duration to fit
                self._declared_s = float(stream.frames * (stream.time_base or 0))
            self.length = stream.frames or round(self._declared_s * self.rate)
            self.pixel_aspect = _fraction(stream.sample_aspect_ratio or 1)

    def __iter__(self) -> Iterator[tuple[float, Frame]]:
        count = damaged = 0
        reached_s = 0.0
        with open_video(self.path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.options = dict(PIXEL_LIMIT)
            start_s = (container.start_time or 0) / 1e6
            # Every track counts toward the file's length, since the sound may outlast the picture.
            for packet in packets_of(container):
                if packet.pts is not None:
                    end_s = (packet.pts + (packet.duration or 0)) * packet.time_base
                    reached_s = max(reached_s, float(end_s) - start_s)
                try:
                    frames = packet.decode() if packet.stream.index == stream.index else []
                except av.FFmpegError:
                    damaged += 1
                    continue
                for frame in frames:
                    time_s = count / self.rate if frame.time is None else frame.time - start_s
                    upright = np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
                    count += 1
                    yield float(time_s), np.ascontiguousarray(upright, np.uint8)
        if not count:
            raise InputError(f"{self.path} holds no frame that can be read: each {UNREADABLE}")
        if 0 < reached_s < self._declared_s - start_s - CUT_OFF_S - 2 / self.rate:
            raise InputError(
                f"{self.path} is cut off at {reached_s:.1f} of {self._declared_s:.1f} s: copy it "
                "again, or keep what is there with `ffmpeg -i IN -c copy OUT`"
            )
        if damaged:
            logger.warning("%s: skipped %d damaged frames", self.path, damaged)


def packets_of(container: InputContainer, *tracks: Any) -> Iterator[Any]:
    """Up to where the file can no longer be parsed; the caller checks how far that was."""
    with suppress(av.InvalidDataError):
        yield from container.demux(*tracks)
