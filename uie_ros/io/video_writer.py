"""Writing a video file, with the sound of its original."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from uie_ros.errors import InputError
from uie_ros.io.atomic import staged
from uie_ros.io.video import WRITTEN_SUFFIXES, Frame, open_video, packets_of

TICK = Fraction(1, 90_000)
ITU709 = 1  # FFmpeg's number for the colour matrix of HD video

logger = logging.getLogger(__name__)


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
        open_video(sound_from) if sound_from else nullcontext() as original,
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
        return _copied(packets_of(original, track), output.add_stream_from_template(track), start)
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
    for packet in packets_of(original, track):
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
