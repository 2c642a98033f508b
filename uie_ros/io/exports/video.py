"""Writing a video file, with all that it can keep of its original."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.format import Flags
from numpy.typing import NDArray

from uie_ros.codecs.video import Filters, has_alpha
from uie_ros.errors import InputError
from uie_ros.io import video
from uie_ros.io.drafts import staged

FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# With its index first, a video plays while it is still being fetched.
MP4_OPTIONS = {"movflags": "+faststart+use_metadata_tags"}
TICK = Fraction(1, 90_000)
ITU709 = 1  # FFmpeg's number for the colour matrix of HD video
SAMPLE_RATE = 48_000
# These describe the old file's encoding, not its content.
STALE_TAG = re.compile(
    r"encoder|duration|m..or_(brand|version)|compatible_brands|vendor_id|handler_name|variant_bitrate"
    r"|bps|number_of_|_statistics",
    re.IGNORECASE,
)
LOST_SIDE_DATA = {
    "A53_CC": "closed captions",
    "SPHERICAL": "360° projection",
    "STEREO3D": "3D layout",
}

logger = logging.getLogger(__name__)


class VideoWriter:
    """H.264 that a browser plays. Every frame is fitted to the size of the first."""

    def __init__(self, container: OutputContainer, rate: Fraction) -> None:
        self._container, self._filters = container, Filters()
        self._stream = container.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast"})
        self._codec = codec = self._stream.codec_context
        codec.colorspace = codec.color_primaries = codec.color_trc = ITU709
        codec.time_base, codec.thread_type, codec.sample_aspect_ratio = TICK, "AUTO", Fraction(1)
        self._frame_ticks = round(1 / rate / TICK)
        self._last_tick: int | None = None
        self._field_order = "prog"
        self._carried: Iterator[Any] = iter(())
        self._carried_s = -math.inf
        self._tags: list[tuple[str, str]] = []
        self.lost: dict[str, None] = {}

    def carry(self, reader: video.VideoReader, original: InputContainer) -> None:
        """Take over the original's field order, tags, timecode, chapters and other tracks."""
        first, picture = reader.first_frame, video.picture_track(original)
        self._codec.sample_aspect_ratio = reader.pixel_aspect
        if first.interlaced_frame and reader.keeps_rows:
            is_top_first = Filters()(first, "select=eq(interlace_type,TOPFIRST)")
            self._field_order = "tff" if is_top_first else "bff"
            order = "tt" if is_top_first else "bb"
            self._codec.options |= {"flags": "+ildct", "field_order": order}
        elif first.interlaced_frame:
            self.lose("the field order")
        if has_alpha(first) or "alpha_mode" in map(str.lower, picture.metadata):
            self.lose("transparency")
        self.lose(*(name for kind, name in LOST_SIDE_DATA.items() if first.side_data.get(kind)))
        self._copy_tags(original, self._container)
        self._copy_tags(picture, self._stream)
        if gop := first.side_data.get("GOP_TIMECODE"):  # MPEG-2 holds it in 25 bits
            bits = int(np.frombuffer(gop, np.int64)[0])
            clock = f"{bits >> 19 & 31:02}:{bits >> 13 & 63:02}:{bits >> 6 & 63:02}"
            self._stream.metadata.setdefault("timecode", f"{clock}{':;'[bits >> 24]}{bits & 63:02}")
        self._container.set_chapters(original.chapters())
        tracks = {}
        for track in original.streams:
            # The muxer makes the tracks that hold an MP4's timecode and chapters anew.
            is_data = track.type == "data"
            if is_data and "timecode" in track.metadata:
                self._stream.metadata["timecode"] = track.metadata["timecode"]
                self._tags += track.metadata.items() & self._stream.metadata.items()
            elif track.index != picture.index and not (is_data and track.discard.name == "all"):
                tracks[track.index] = self._add_track(track)
        if any(tracks.values()):
            self._carried = self._packets(original, tracks)

    def lose(self, *names: str) -> None:
        self.lost |= dict.fromkeys(names)

    def write(self, time_s: float, rgb: NDArray[np.uint8]) -> None:
        rows = 2 if self._field_order == "prog" else 4  # 4:2:0 needs even sides, in each field
        if rgb.shape[0] % rows or rgb.shape[1] % 2:
            rgb = np.pad(rgb, [(0, -rgb.shape[0] % rows), (0, rgb.shape[1] % 2), (0, 0)], "edge")
        tick = round(time_s / TICK)
        if self._last_tick is None:
            self._codec.height, self._codec.width = rgb.shape[:2]
        else:
            tick = max(tick, self._last_tick + 90)  # Matroska counts in milliseconds
        size = f"{self._codec.width}:{self._codec.height}"
        if rgb.shape[:2] != (self._codec.height, self._codec.width):
            self.lose(f"the size of frames of {rgb.shape[1]}x{rgb.shape[0]}")
        # A broadcast that changes its width changes the shape of its pixels to match.
        fit = "decrease" if self._codec.sample_aspect_ratio == 1 else "disable"
        (frame,) = self._filters(
            av.VideoFrame.from_ndarray(rgb, format="rgb24"),
            f"setfield={self._field_order}",
            f"scale={size}:force_original_aspect_ratio={fit}:force_divisible_by=2:interl=-1"
            ":flags=bilinear:out_color_matrix=bt709:out_range=tv",
            "format=yuv420p",
            f"pad={size}:-1:-1",
        )
        frame.pts, frame.time_base, self._last_tick = tick, TICK, tick
        self._mux(self._stream.encode(frame))

    def flush(self) -> None:
        if self._last_tick is None:
            raise InputError("there is no frame to write a video of")
        self._mux(self._stream.encode(None))
        self._mux_carried(math.inf)

    def name_lost_tags(self, result: InputContainer) -> None:
        """By value, since a muxer may rename a tag. It rewords a location, and misfiles XMP."""
        values = {"", "und"}.union(*(each.metadata.values() for each in (result, *result.streams)))
        for key, value in self._tags:
            if key == "xmp" or not (value in values or key.lower().startswith("location")):
                self.lose(f"the tag {key}")

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            self._container.start_encoding()  # opens the other tracks' encoders
            self._mux_carried(packet.dts * float(packet.time_base))
            packet.duration = packet.duration or self._frame_ticks  # or the last frame has none
            self._container.mux(packet)

    def _mux_carried(self, until_s: float) -> None:
        while self._carried_s < until_s and (packet := next(self._carried, None)) is not None:
            self._carried_s = packet.dts * float(packet.time_base)
            self._container.mux(packet)

    def _copy_tags(self, source: Any, target: Any) -> None:
        tags = {key: value for key, value in source.metadata.items() if not STALE_TAG.match(key)}
        tags = {key: value.encode(errors="replace").decode() for key, value in tags.items()}
        target.metadata.update(tags)
        self._tags += tags.items()

    def _add_track(self, track: Any) -> Any:
        """Copied or else converted, whichever the muxer takes in a trial; None if neither."""
        name = f"track {track.index} ({track.type}, {getattr(track, 'name', None) or 'unknown'})"
        for add in (_copy, _convert):
            try:
                with av.open(BytesIO(), "w", self._container.format.name) as trial:
                    add(track, trial)
                    trial.start_encoding()
            except (av.FFmpegError, ValueError):
                continue
            stream = add(track, self._container)
            stream.disposition = track.disposition
            self._copy_tags(track, stream)
            if add is _convert and track.type == "audio" and track.name != "aac":
                self.lose(f"the encoding of {name}, which is now AAC")
            return stream
        return self.lose(name)

    def _packets(self, original: InputContainer, tracks: dict[int, Any]) -> Iterator[Any]:
        filters = {index: Filters() for index in tracks}
        last_dts: dict[int, int] = {}
        for source in video.packets_of(original):
            if (stream := tracks.get(index := source.stream.index)) is None:
                continue
            try:
                packets = _translated(source, stream, filters[index])
            except av.FFmpegError:
                packets = []
                self.lose(f"damaged pieces of track {index} ({stream.type})")
            for packet in packets:
                # Only subtitles may share a time, and only Matroska allows that.
                may_tie = stream.type == "subtitle" and self._container.format.name == "matroska"
                if packet.dts is None or packet.dts + may_tie <= last_dts.get(index, -math.inf):
                    self.lose(f"mistimed pieces of track {index} ({stream.type})")
                else:
                    last_dts[index], packet.stream = packet.dts, stream
                    yield packet


def _copy(track: Any, output: OutputContainer) -> Any:
    # Browsers play AAC. A broadcast's sound may be damaged or change its form, which stops a muxer.
    suits = track.type != "audio" or not (
        video.has_flag(track.container, Flags.ts_discont)
        or (track.name == "aac" and not track.codec_context.extradata)
        or (track.name != "aac" and output.format.name == "mp4")
    )
    if track.type == "data":  # the muxer takes any, but can label only GoPro's
        suits = track.name == "bin_data" and "mov" in track.container.format.name
    if track.type in ("video", "unknown") or not suits:
        raise ValueError(track)
    return output.add_stream_from_template(track)


def _convert(track: Any, output: OutputContainer) -> Any:
    codec = track.codec_context
    if codec and track.type == "audio":
        layout = codec.layout.name.replace(" channels", "c")  # the usual one for so many
        return output.add_stream("aac", SAMPLE_RATE, layout=layout)
    if codec and track.type == "subtitle" and codec.codec.text_sub:
        stream: Any = output.add_stream("ass" if output.format.name == "matroska" else "mov_text")
        codec.open(strict=False)
        stream.codec_context.subtitle_header = codec.subtitle_header
        stream.codec_context.time_base = Fraction(1, 1000)
        return stream
    raise ValueError(track)


def _translated(packet: Any, stream: Any, filters: Filters) -> list[Any]:
    codec = stream.codec_context
    if not (codec and codec.is_encoder):
        return [packet] if packet.size else []
    if stream.type == "audio":
        # Silence fills the gaps and overlaps are cut, so that the sound stays in step.
        resample = f"aresample={SAMPLE_RATE}:async=1:min_hard_comp=0.02"
        form = f"aformat=fltp:channel_layouts={codec.layout.name}"
        chain = (resample, form, "asetpts=STARTPTS+N")
        frames = [each for frame in packet.decode() for each in filters(frame, *chain)]
        frames += [] if packet.size else [None]  # an empty packet marks the end
        return [each for frame in frames for each in stream.encode(frame)]
    subtitle = packet.stream.codec_context.decode2(packet) if packet.size else None
    if not subtitle:
        return []
    text = codec.encode_subtitle(subtitle)
    text.time_base, text.duration = packet.time_base, packet.duration
    text.pts = text.dts = packet.pts
    return [text]


@contextmanager
def write_video(
    path: Path, rate: Fraction, original: video.VideoReader | None = None
) -> Iterator[VideoWriter]:
    if not (form := FORMATS.get(path.suffix.lower())):
        raise InputError(f"cannot write a video as {path}: use {', '.join(FORMATS)}")
    options = {} if form == "matroska" else MP4_OPTIONS
    with staged(path) as draft, ExitStack() as stack:
        container = av.open(str(draft.absolute()), "w", form, container_options=options)
        try:
            writer = VideoWriter(container, rate)
            if original:
                writer.carry(original, stack.enter_context(video.open_video(original.path)))
            yield writer
            writer.flush()
            container.close()
        except BaseException as error:
            draft.unlink(missing_ok=True)  # or closing would rewrite it all, to put the index first
            with suppress(av.FFmpegError):
                container.close()
            if isinstance(error, av.FFmpegError):
                raise InputError(f"cannot write {path}: {error.strerror}") from None
            raise
        if original:
            with video.open_video(draft) as result:
                writer.name_lost_tags(result)
    if writer.lost:
        logger.warning("%s does not keep: %s", path, "; ".join(writer.lost))
