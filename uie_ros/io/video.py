"""Reading video files, through PyAV. Frames are RGB, upright, and keep their own times."""

import logging
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from numpy.typing import NDArray

from uie_ros.codecs.video import PIXEL_LIMIT, UNREADABLE, ToRgb, fraction
from uie_ros.errors import InputError

# A file of such a name that FFmpeg cannot read is reported as a damaged video.
SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mxf", ".mts", ".mpg")
BAGS_AND_XTF = (b"#ROSBAG", b"\x89MCAP", b"SQLite", b"{")  # FFmpeg would find streams inside them
# Older PyAV refuses a file whose tags are not UTF-8; newer has no such option.
ANY_TAGS: Any = {"metadata_errors": "replace"} if hasattr(InputContainer, "metadata_errors") else {}
CUT_OFF_S = 0.25  # how much shorter than its header says a whole file may be
JUMP_S = 10  # as in the ffmpeg command, a longer gap in a broadcast stream is a new clock
LOOK_AHEAD = 64  # packets: sound may pass a join before the picture does

logger = logging.getLogger(__name__)


def content_of(path: Path) -> str:
    """Either "video" or "picture", or nothing if FFmpeg finds neither in it."""
    if not path.is_file() or path.name.startswith("._"):
        return ""
    is_named_so = path.suffix.lower() in SUFFIXES
    with suppress(InputError, OSError, av.FFmpegError), path.open("rb") as file:
        if file.read(8).startswith(BAGS_AND_XTF):
            return ""
        with open_video(path) as container:
            if track := picture_track(container):
                # A photograph may hold previews of itself, and HEIF is an MP4 of one frame.
                is_still = (form := container.format.name).endswith("_pipe")
                least = 4 if "jpeg" in form else 1 if is_named_so and not is_still else 2
                if any(islice((each.size for each in container.demux(track)), least - 1, None)):
                    return "video"
                return "picture" if is_still and getattr(track.codec_context, "width", None) else ""
    return "video" if is_named_so else ""


def is_video(path: Path) -> bool:
    return content_of(path) == "video"


def open_video(path: Path) -> InputContainer:
    """FFmpeg gets only a descriptor, so no name misleads it and no playlist leads it elsewhere."""
    warnings.filterwarnings("ignore", ".*export_xmp")  # only MP4's reader takes it
    try:
        with path.open("rb") as file:
            opening = {"fd": str(file.fileno()), "protocol_whitelist": "fd", "export_xmp": "1"}
            return av.open("fd:", "r", options=PIXEL_LIMIT, container_options=opening, **ANY_TAGS)
    except av.FFmpegError:
        raise InputError(f"cannot read {path}: it is damaged, cut off or not a video") from None
    except OSError as error:
        raise InputError(f"cannot read the video {path}: {error.strerror}") from None


def picture_track(container: InputContainer) -> Any:
    """The first one that is not cover art."""
    tracks = container.streams.video
    return next((each for each in tracks if Disposition.attached_pic not in each.disposition), None)


def packets_of(container: InputContainer) -> Iterator[Any]:
    """All that can be parsed, on one clock that starts at 0 and runs on where stamps restart."""
    picture, is_broadcast = picture_track(container), has_flag(container, Flags.ts_discont)
    offsets_s = [-(container.start_time or 0) / 1e6]
    packets: Iterator[Any] = container.demux()
    waiting: deque[tuple[Any, float]] = deque()
    now_s = end_s = -1.0

    def shifted(packet: Any, near_s: float) -> Any:
        if (stamp := packet.pts if packet.dts is None else packet.dts) is not None:
            errors_s = {each: abs(_seconds(stamp, packet) + each - near_s) for each in offsets_s}
            offset_s = min(errors_s, key=errors_s.__getitem__)
            offset = round(offset_s / float(packet.time_base))
            # A damaged stamp would be followed by hours of silence.
            is_wild = is_broadcast and errors_s[offset_s] > 6 * JUMP_S
            packet.dts = None if is_wild else stamp + offset
            packet.pts = None if is_wild or packet.pts is None else packet.pts + offset
        return packet

    with suppress(av.InvalidDataError):  # the caller checks how far it came
        for packet in packets:
            if packet.stream.index == picture.index and None not in (packet.dts, packet.pts):
                dts_s, pts_s = _seconds(packet.dts, packet), _seconds(packet.pts, packet)
                time_s = dts_s + offsets_s[-1]
                may_restart = is_broadcast or (packet.is_keyframe and not packet.is_discard)
                jumps = is_broadcast and time_s > end_s + JUMP_S
                if end_s >= 0 and (jumps or (may_restart and time_s < now_s - 0.1)):
                    offsets_s = [*offsets_s[-LOOK_AHEAD:], end_s - pts_s]
                now_s = dts_s + offsets_s[-1]
                end_s = max(end_s, pts_s + offsets_s[-1] + _seconds(packet.duration or 1, packet))
            waiting.append((packet, now_s))
            if len(waiting) > LOOK_AHEAD:
                yield shifted(*waiting.popleft())
    yield from (shifted(*each) for each in waiting)


def has_flag(container: InputContainer, flag: Flags) -> bool:
    return bool(container.format.flags & flag.value)


def _seconds(ticks: int, owner: Any) -> float:
    return ticks * float(owner.time_base)


class VideoReader:
    """Iterates over (seconds, frame). Damaged frames are skipped; a missing end is an error."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_video(path) as container:
            track = picture_track(container)
            if track is None or track.codec_context is None:
                raise InputError(f"{path} has no picture track in a codec that FFmpeg reads")
            self.rate = fraction(track.guessed_rate or 30).limit_denominator(1001)
            self._declared_s = (container.duration or 0) / 1e6
            if container.format.name == "avi":  # FFmpeg shortens a cut one's duration to fit
                self._declared_s = _seconds(track.frames, track)
            self.length = track.frames or round(self._declared_s * self.rate)
            if has_flag(container, Flags.ts_discont) or has_flag(container, Flags.no_timestamps):
                self._declared_s = 0  # no header holds it: FFmpeg guessed
            self.pixel_aspect = fraction(track.sample_aspect_ratio or 1)
            _, self.first_frame = next(self._decode(container, "SLICE"))
        matrix: Any = self.first_frame.side_data.get("DISPLAYMATRIX")
        # Where the stored x and y axes point on the screen.
        a, b, _, c, d = map(int, np.frombuffer(matrix, np.int32)[:5]) if matrix else (1, 0, 0, 0, 1)
        self._is_transposed = abs(b) > abs(a)
        down, right = (b, c) if self._is_transposed else (d, a)
        self._flips = np.s_[:: -1 if down < 0 else 1, :: -1 if right < 0 else 1]
        self.keeps_rows = not self._is_transposed and down >= 0
        self.pixel_aspect **= -1 if self._is_transposed else 1

    def __iter__(self) -> Iterator[tuple[float, NDArray[np.uint8]]]:
        to_rgb = ToRgb()
        with open_video(self.path) as container:
            for time_s, frame in self._decode(container, "AUTO"):
                rgb = to_rgb(frame).swapaxes(0, int(self._is_transposed))
                yield time_s, np.ascontiguousarray(rgb[self._flips])

    def _decode(self, container: InputContainer, threads: str) -> Iterator[tuple[float, Any]]:
        track, period_s = picture_track(container), float(1 / self.rate)
        codec = track.codec_context
        codec.thread_type, codec.options = threads, dict(PIXEL_LIMIT)
        count = damaged = 0
        time_s, reached_s = -period_s, 0.0
        # Every track counts toward the file's length, since the sound may outlast the picture.
        for packet in packets_of(container):
            if packet.pts is not None:
                reached_s = max(reached_s, _seconds(packet.pts + (packet.duration or 0), packet))
            try:
                frames = packet.decode() if packet.stream.index == track.index else []
            except av.FFmpegError:
                frames, damaged = [], damaged + 1
            for frame in frames:
                stamp, delay_s = frame.pts, 0.0
                if container.format.name == "avi":  # it stamps frames in the order of decoding
                    stamp, delay_s = frame.dts, codec.reorder_depth * period_s
                time_s = time_s + period_s if stamp is None else _seconds(stamp, track) - delay_s
                count += 1
                yield time_s, frame
        if not count:
            raise InputError(f"{self.path} holds no frame that can be read: each {UNREADABLE}")
        start_s = (container.start_time or 0) / 1e6
        if 0 < reached_s < self._declared_s - start_s - CUT_OFF_S - 2 * period_s:
            raise InputError(
                f"{self.path} is cut off at {reached_s:.1f} of {self._declared_s:.1f} s: copy it "
                "again, or keep what is there with `ffmpeg -i IN -c copy OUT`"
            )
        if damaged:
            logger.warning("%s: skipped %d damaged frames", self.path, damaged)
