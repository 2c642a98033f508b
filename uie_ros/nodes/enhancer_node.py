"""`enhancer_node`: camera frames in, enhanced frames out."""

import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.messages import topics
from uie_ros.messages.frames import FrameDecoder, is_video_packet
from uie_ros.messages.images import image_layout, jpeg_fields
from uie_ros.nodes.inputs import ImageInput
from uie_ros.nodes.message_types import message_of
from uie_ros.nodes.processing import ProcessingNode
from uie_ros.nodes.running import run
from uie_ros.nodes.worker import OVERTAKEN
from uie_ros.pipeline.camera import CameraStage
from uie_ros.runtime.memory import keep_freed_frames, touch_frames

OUTPUT_DEPTH = 2
MOST_PACKETS = 60


class EnhancerNode(ProcessingNode):
    harmless_drops = (OVERTAKEN,)

    def __init__(self) -> None:
        super().__init__("enhancer_node")
        output = self._output_topic(topics.ENHANCED)
        self._stage = CameraStage(self.settings, wait=False)
        (enhance := self._stage.enhancer).warm_up()
        touch_frames()
        self._raw = self.create_publisher(Image, output, OUTPUT_DEPTH)
        self._jpeg = self.create_publisher(
            CompressedImage, output + topics.COMPRESSED, OUTPUT_DEPTH
        )
        preview = self._output_topic(topics.CAMERA_PREVIEW)
        self.start(self._process, enhance.bundle, enhance.backend, preview)
        self._decode = FrameDecoder(self.worker.drop, enhance.threads)
        self.follow(ImageInput(self, topics.CAMERA, 1, self._receive, packet_depth=MOST_PACKETS))

    def _output_topic(self, name: str) -> str:
        source, output = map(self.resolve_topic_name, (topics.CAMERA, name))
        is_chosen = any(f"{name}:=" in word for word in sys.argv)  # even if as the same name
        if not is_chosen and output == self.resolve_topic_name(name, only_expand=True):
            output = topics.enhanced_beside(source, name)
        if output == source.removesuffix(topics.COMPRESSED):
            raise InputError(f"{output} would be both input and output: remap {name}")
        return output

    def _receive(self, message: Any) -> None:
        if is_video_packet(message):  # it cannot be skipped: the frames after it are built on it
            self.worker.submit(message, MOST_PACKETS, "packet")
        else:
            self.worker.submit(message)

    def _process(self, message: Any) -> None:
        for frame in self._decode(message, time.monotonic_ns()):
            if self.worker.waiting() > 1:
                self.worker.drop(OVERTAKEN)
            else:
                self._send(message_of(Header, frame.header), self._stage(frame).picture)

    def _send(self, header: Any, enhanced: NDArray[np.uint8]) -> None:
        if self._raw.get_subscription_count():
            message = Image(header=header, **image_layout(enhanced))
            message.data.frombytes(enhanced.data.cast("B"))  # assigning would copy it twice
            self._raw.publish(message)
        self.preview.offer(header, lambda: enhanced)
        if self._jpeg.get_subscription_count():
            fields = jpeg_fields(enhanced, self.settings[parameters.JPEG_QUALITY])
            self._jpeg.publish(CompressedImage(header=header, **fields))


def main() -> None:
    keep_freed_frames()
    run(EnhancerNode)
