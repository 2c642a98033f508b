"""A camera topic's messages as frames: pictures, or the packets of a video stream."""

import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import av

from uie_ros.codecs.video import PIXEL_LIMIT, UNREADABLE, ToRgb
from uie_ros.messages.images import Frame, picture_of, seconds_of

CODECS = {"hevc": "265|hevc", "vp9": "vp9", "libdav1d": "av1", "mjpeg": "jpeg"}
START_CODES = (b"\0\0\1", b"\0\0\0\1")
# What opens a key frame. Neither codec has a use for the other's.
PARAMETER_SETS = {"h264": rb"\0\0\x01[\x27\x47\x67]", "hevc": rb"\0\0\x01\x40\x01"}
REORDERED_FRAMES = 32  # H.264 holds back 16 at most
NO_FRAME = f"the video packet gives no frame: it comes before the first key frame, {UNREADABLE}"


def is_video_packet(content: Any) -> bool:
    if hasattr(content, "step"):
        return False
    has_own_type = hasattr(content, "pts") or not hasattr(content, "header")
    return has_own_type or bytes(content.data[:4]).startswith(START_CODES)


class FrameDecoder:
    """One topic's messages in, its frames out: late, and in another order, if it has B-frames.

    Messages that are whole pictures may be decoded on several threads at once.
    """

    def __init__(self, skip: Callable[[str, int], None], threads: int = 0) -> None:
        self._skip, self._threads = skip, threads
        self._codec: Any = None
        self._to_rgb = ToRgb(threads)
        self._label = ""
        self._waiting: dict[int, tuple[int, Any]] = {}
        self._count = 0

    def __call__(self, content: Any, time_ns: int = 0) -> list[Frame]:
        header = getattr(content, "header", None)
        header = header or SimpleNamespace(stamp=content.timestamp, frame_id=content.frame_id)
        if not is_video_packet(content):
            return [Frame(time_ns, header, picture_of(content), seconds_of(header))]
        self._follow_codec(content)
        self._count += 1
        self._waiting[self._count] = (time_ns, header)
        if self._waiting.pop(self._count - REORDERED_FRAMES, None):
            self._skip(NO_FRAME, 1)
        if not len(content.data):  # an empty packet would end the stream
            return []
        packet = av.Packet(bytes(content.data))
        packet.pts = self._count
        return self._decode(packet)

    def flush(self) -> list[Frame]:
        frames = self._decode(None) if self._codec else []
        if self._waiting:
            self._skip(NO_FRAME, len(self._waiting))
        self._codec, self._waiting = None, {}
        return frames

    def _follow_codec(self, content: Any) -> None:
        """A label may be wrong, and a driver may return with another codec."""
        label = (getattr(content, "format", None) or getattr(content, "encoding", "")).lower()
        opening = bytes(content.data[:64])
        names = [name for name, mark in PARAMETER_SETS.items() if re.search(mark, opening)]
        names = names if opening.startswith(START_CODES) else []
        if not names and (self._codec is None or label not in ("", self._label)):
            names = [name for name, words in CODECS.items() if re.search(words, label)] or ["h264"]
        self._label = label or self._label
        if names and (self._codec is None or self._codec.name != names[0]):
            self._codec = av.CodecContext.create(names[0], "r")
            self._codec.options, self._codec.thread_count = dict(PIXEL_LIMIT), self._threads

    def _decode(self, packet: Any) -> list[Frame]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            return []
        claims = ((*self._claimed(one), one) for one in frames if one.pts in self._waiting)
        return [Frame(ns, head, self._to_rgb(one), seconds_of(head)) for ns, head, one in claims]

    def _claimed(self, frame: Any) -> tuple[int, Any]:
        """A B-frame is shown before packets that were sent before it, so it takes their times."""
        earlier = [number for number in self._waiting if number < frame.pts]
        if earlier and (frame.key_frame or not self._codec.has_b_frames):  # these never will be
            self._waiting = {n: one for n, one in self._waiting.items() if n not in earlier}
            self._skip(NO_FRAME, len(earlier))
            earlier = []
        rivals = [self._waiting.pop(frame.pts), *(self._waiting[number] for number in earlier)]
        times, headers = zip(*rivals, strict=True)
        first, *others = zip(sorted(times), sorted(headers, key=seconds_of), strict=True)
        self._waiting.update(zip(earlier, others, strict=True))
        return first
