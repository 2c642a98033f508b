"""Camera frames from a bag's messages: raw, JPEG or PNG, or a video stream."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from uie_ros.io.bags.bag import Bag, Message
from uie_ros.io.bags.types import standard_types
from uie_ros.io.images import SteadyRgb, as_rgb
from uie_ros.io.messages import picture_of
from uie_ros.io.video_packets import VIDEO_TYPES, Frame, VideoDecoder, is_video_packet

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


def holds_pictures(type_name: str) -> bool:
    return type_name in (IMAGE, COMPRESSED_IMAGE) or type_name.endswith(VIDEO_TYPES)


def video_decoder(bag: Bag, topic: str) -> VideoDecoder:
    return VideoDecoder(partial(bag.skip, topic), standard_types().types["std_msgs/msg/Header"])


def still_frame(message: Message, convert: Callable[[Any], Any] = as_rgb) -> Frame:
    return Frame(message.time_ns, message.content.header, convert(picture_of(message.content)))


def camera_frames(bag: Bag, topic: str) -> Iterator[Frame]:
    """A message that gives no frame is skipped and counted."""
    video, convert = video_decoder(bag, topic), SteadyRgb()
    for message in bag.messages([topic]):
        if is_video_packet(message.content):
            yield from video(message.content, message.time_ns)
        else:
            with bag.skipping(topic):
                yield still_frame(message, convert)
    yield from video.flush()
