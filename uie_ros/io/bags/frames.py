"""Camera frames from a bag's messages: raw, JPEG or PNG, or a video stream."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from uie_ros.io.bags.bag import Bag, Message
from uie_ros.io.bags.types import standard_types
from uie_ros.io.images import as_rgb
from uie_ros.io.messages import picture_of
from uie_ros.io.video import rgb_of

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
VIDEO_TYPES = ("FFMPEGPacket", "CompressedVideo")
CODECS = {"hevc": "265|hevc", "vp9": "vp9", "libdav1d": "av1", "mjpeg": "jpeg"}
START_CODES = (b"\0\0\1", b"\0\0\0\1")
REORDERED_FRAMES = 32  # H.264 holds back 16 at most
NO_FRAME = "the video packet gives no frame: it is damaged, or comes before the first key frame"


class Frame(NamedTuple):
    time_ns: int
    header: Any
    rgb: NDArray[np.uint8]


def holds_pictures(type_name: str) -> bool:
    return type_name in (IMAGE, COMPRESSED_IMAGE) or type_name.endswith(VIDEO_TYPES)


def is_video_packet(message: Message) -> bool:
    if message.type_name == COMPRESSED_IMAGE:
        return bytes(message.content.data[:4]).startswith(START_CODES)
    return message.type_name.endswith(VIDEO_TYPES)


class VideoDecoder:
    """One topic's packets in, its frames out: late, and in another order, if it has B-frames."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._bag, self._topic = bag, topic
        self._codec: Any = None
        self._waiting: dict[int, tuple[int, Any]] = {}
        self._count = 0

    def __call__(self, message: Message) -> list[Frame]:
        content = message.content
        if self._codec is None:
            named = getattr(content, "format", None) or getattr(content, "encoding", "")
            matches = (codec for codec, words in CODECS.items() if re.search(words, named.lower()))
            self._codec = av.CodecContext.create(next(matches, "h264"), "r")
        self._count += 1
        self._waiting[self._count] = (message.time_ns, _header_of(content))
        if self._waiting.pop(self._count - REORDERED_FRAMES, None):
            self._bag.skip(self._topic, NO_FRAME)
        if not len(content.data):  # an empty packet would end the stream
            return []
        packet = av.Packet(bytes(content.data))
        packet.pts = self._count
        return self._decode(packet)

    def flush(self) -> list[Frame]:
        frames = self._decode(None) if self._codec else []
        if self._waiting:
            self._bag.skip(self._topic, NO_FRAME, len(self._waiting))
        self._codec, self._waiting = None, {}
        return frames

    def _decode(self, packet: Any) -> list[Frame]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            return []
        return [
            Frame(*self._waiting.pop(frame.pts), rgb_of(frame))
            for frame in frames
            if frame.pts in self._waiting
        ]


def _header_of(content: Any) -> Any:
    if hasattr(content, "header"):
        return content.header
    return standard_types().types["std_msgs/msg/Header"](content.timestamp, content.frame_id)


def still_frame(message: Message) -> Frame:
    return Frame(message.time_ns, message.content.header, as_rgb(picture_of(message.content)))


def camera_frames(bag: Bag, topic: str) -> Iterator[Frame]:
    """A message that gives no frame is skipped and counted."""
    video = VideoDecoder(bag, topic)
    for message in bag.messages([topic]):
        if is_video_packet(message):
            yield from video(message)
        else:
            with bag.skipping(topic):
                yield still_frame(message)
    yield from video.flush()
