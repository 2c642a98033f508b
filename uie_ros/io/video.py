"""Video files, through PyAV. Frames are RGB, upright, and keep their own times."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.atomic import staged
from uie_ros.io.image_headers import PAST_LIMIT
from uie_ros.parameters import MOST_PIXELS

Frame = NDArray[np.uint8]

WRITTEN_SUFFIXES = (".mp4", ".mkv", ".mov", ".m4v")
SUFFIXES = (
    *WRITTEN_SUFFIXES,
    *(".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".asf", ".flv", ".mxf"),
    *(".h264", ".264", ".h265", ".265", ".hevc"),
)
TICK = Fraction(1, 90_000)
ITU709 = 1  # FFmpeg's number for the colour matrix of HD video
PIXEL_LIMIT = {"max_pixels": str(MOST_PIXELS)}  # for FFmpeg's decoders
UNREADABLE = f"is damaged, or {PAST_LIMIT}"
CUT_OFF_S = 0.25  # how much shorter than its header says a whole file may be

logger = logging.getLogger(__name__)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _open(path: Path) -> InputContainer:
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


def rgb_of(frame: Any) -> Frame:
    """Before PyAV 17, a frame's own colour matrix counts only if the result names another."""
    return frame.to_ndarray(format="rgb24", dst_colorspace="ITU601")


class VideoReader:
    """Iterates over (seconds, frame). Damaged frames are skipped; a missing end is an error."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _open(path) as container:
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
        with _open(self.path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.options = dict(PIXEL_LIMIT)
            start_s = (container.start_time or 0) / 1e6
            # Every track counts toward the file's length, since the sound may outlast the picture.
            for packet in _packets(container):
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
                    upright = np.rot90(rgb_of(frame), frame.rotation // 90)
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


def _packets(container: InputContainer, *tracks: Any) -> Iterator[Any]:
    """Up to where the file can no longer be parsed; the caller checks how far that was."""
    with suppress(av.InvalidDataError):
        yield from container.demux(*tracks)


class VideoWriter:
    """H.264 that a browser plays, with the sound and tags of an original if there is one."""

    def __init__(
        self,
        container: OutputContainer,
        rate: Fraction,
        pixel_aspect: Fraction,
        original: InputContainer | None,
    ) -> None:
        self._container = container
        self._stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
        self._codec = codec = self._stream.codec_context
        codec.colorspace = codec.color_primaries = codec.color_trc = ITU709
        codec.time_base, codec.sample_aspect_ratio = TICK, pixel_aspect
        codec.thread_type = "AUTO"
        self._frame_ticks = round(1 / rate / TICK)
        self._last_tick: int | None = None
        container.metadata.update(original.metadata if original else {})
        self._sound = (
            _sound(original, container) if original and original.streams.audio else iter(())
        )
        self._sound_s = -math.inf

    def write(self, time_s: float, rgb: Frame) -> None:
        if rgb.shape[0] % 2 or rgb.shape[1] % 2:  # 4:2:0 needs even sides
            rgb = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)], "edge")
        tick = round(time_s / TICK)
        if self._last_tick is None:
            self._codec.height, self._codec.width = rgb.shape[:2]
        else:
            tick = max(tick, self._last_tick + 90)  # Matroska counts in milliseconds
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24").reformat(
            self._codec.width, self._codec.height, "yuv420p", dst_colorspace=ITU709
        )
        frame.pts, frame.time_base, self._last_tick = tick, TICK, tick
        self._mux(self._stream.encode(frame))

    def flush(self) -> None:
        self._mux(self._stream.encode(None))
        self._mux_sound(math.inf)

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            self._mux_sound(packet.dts * packet.time_base)
            packet.duration = packet.duration or self._frame_ticks  # or the last frame has none
            self._container.mux(packet)

    def _mux_sound(self, until_s: float) -> None:
        while self._sound_s < until_s and (packet := next(self._sound, None)) is not None:
            if (time_s := packet.dts * packet.time_base) > self._sound_s:  # or its time is damaged
                self._sound_s = time_s
                self._container.mux(packet)


@contextmanager
def write_video(
    path: Path, rate: Fraction, sound_from: Path | None = None, pixel_aspect: Fraction = Fraction(1)
) -> Iterator[VideoWriter]:
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise InputError(f"cannot write a video as {path}: use {', '.join(WRITTEN_SUFFIXES)}")
    # With its index first, a video plays while it is still being fetched.
    options = {} if path.suffix.lower() == ".mkv" else {"movflags": "+faststart"}
    with (
        staged(path) as draft,
        _open(sound_from) if sound_from else nullcontext() as original,
        av.open(str(draft.absolute()), "w", container_options=options) as container,
    ):
        writer = VideoWriter(container, rate, pixel_aspect, original)
        yield writer
        writer.flush()


def _sound(original: InputContainer, output: OutputContainer) -> Iterator[Any]:
    """AAC is copied, and anything else becomes AAC, which every container takes."""
    track = original.streams.audio[0]
    start = round((original.start_time or 0) / 1e6 / (track.time_base or 1))
    # A transport stream's AAC has no extradata, and one damaged packet of it would stop the muxer.
    if track.codec_context.name == "aac" and track.codec_context.extradata:
        return _copied(_packets(original, track), output.add_stream_from_template(track), start)
    encoder = output.add_stream("aac", 48_000)

    def encoded() -> Iterator[Any]:
        for frame in _sound_frames(original, track):
            frame.pts = None if frame.pts is None else frame.pts - start
            yield from encoder.encode(frame)
        yield from encoder.encode(None)

    return encoded()


def _sound_frames(original: InputContainer, track: Any) -> Iterator[Any]:
    """Without the damaged ones, which fail or decode to another form than the track's."""
    form, damaged = None, 0
    for packet in _packets(original, track):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            frames, damaged = [], damaged + 1
        for frame in frames:
            its_form = (frame.sample_rate, frame.layout.name, frame.format.name)
            if its_form == (form := form or its_form):
                yield frame
            else:
                damaged += 1
    if damaged:
        logger.warning("%s: skipped %d damaged pieces of sound", original.name, damaged)


def _copied(packets: Iterator[Any], stream: Any, start: int) -> Iterator[Any]:
    for packet in packets:
        if packet.dts is not None:  # the last packet only marks the end
            packet.pts, packet.dts, packet.stream = packet.pts - start, packet.dts - start, stream
            yield packet
