"""`enhancer_node`: camera frames in, enhanced frames out."""

import time
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from uie_ros import parameters
from uie_ros.camera.enhancer import Enhancer
from uie_ros.camera.frame_clock import FrameClock
from uie_ros.errors import InputError
from uie_ros.io import topics
from uie_ros.io.images import as_rgb
from uie_ros.io.messages import image_fields, jpeg_fields, picture_of, seconds_of
from uie_ros.nodes.inputs import ImageInput
from uie_ros.nodes.processing import ProcessingNode
from uie_ros.nodes.running import run

OUTPUT_DEPTH = 2


class EnhancerNode(ProcessingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("enhancer_node", parameters.ENHANCER_NODE, **options)
        output = self._output_topic(topics.ENHANCED)
        self._enhance = enhance = Enhancer(
            self.setting(parameters.MODEL),
            self.setting(parameters.BACKEND),
            native=self.setting(parameters.NATIVE),
            threads=self.setting(parameters.THREADS),
            wait=False,
        )
        enhance.warm_up()
        self._frame_clock = FrameClock()
        self._raw = self.create_publisher(Image, output, OUTPUT_DEPTH)
        self._jpeg = self.create_publisher(
            CompressedImage, output + topics.COMPRESSED, OUTPUT_DEPTH
        )
        preview = self._output_topic(topics.CAMERA_PREVIEW)
        self.start(self._process, 1, enhance.bundle, enhance.backend, preview)
        self.follow(ImageInput(self, topics.CAMERA, 1, self.worker.submit))

    def _output_topic(self, name: str) -> str:
        source, output = map(self.resolve_topic_name, (topics.CAMERA, name))
        if output == self.resolve_topic_name(name, only_expand=True):
            output = topics.enhanced_beside(source, name)
        if output == source.removesuffix(topics.COMPRESSED):
            raise InputError(f"{output} would be both input and output: remap {name}")
        return output

    def _process(self, message: Any) -> None:
        self._enhance.strength = self.setting(parameters.STRENGTH)
        self._enhance.contrast = self.setting(parameters.CONTRAST)
        stamp = self._frame_clock(seconds_of(message.header), time.monotonic())
        enhanced = self._enhance(as_rgb(picture_of(message)), stamp)
        if self._raw.get_subscription_count():
            self._raw.publish(Image(header=message.header, **image_fields(enhanced)))
        self.preview.offer(message.header, lambda: enhanced)
        if self._jpeg.get_subscription_count():
            fields = jpeg_fields(enhanced, self.setting(parameters.JPEG_QUALITY))
            self._jpeg.publish(CompressedImage(header=message.header, **fields))


def main() -> None:
    run(EnhancerNode)
