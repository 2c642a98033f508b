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
from uie_ros.io.messages import jpeg_fields, picture_of, seconds_of
from uie_ros.nodes.processing import ProcessingNode, publish_picture
from uie_ros.nodes.running import run

OUTPUT_DEPTH = 2


class EnhancerNode(ProcessingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("enhancer_node", parameters.ENHANCER_NODE, **options)
        output = self._output_topic()
        self._enhance = enhance = Enhancer(
            self.setting(parameters.MODEL),
            self.setting(parameters.BACKEND),
            native=self.setting(parameters.NATIVE),
            threads=self.setting(parameters.THREADS),
        )
        enhance.warm_up()
        self._frame_clock = FrameClock()
        self._raw = self.create_publisher(Image, output, OUTPUT_DEPTH)
        self._jpeg = self.create_publisher(
            CompressedImage, output + topics.COMPRESSED, OUTPUT_DEPTH
        )
        self.listen(topics.CAMERA, 1, self._process, enhance.bundle, enhance.backend)

    def _output_topic(self) -> str:
        source, output = map(self.resolve_topic_name, (topics.CAMERA, topics.ENHANCED))
        if output == self.resolve_topic_name(topics.ENHANCED, only_expand=True):
            output = topics.enhanced_beside(source)
        if output == source.removesuffix(topics.COMPRESSED):
            raise InputError(f"{output} would be both input and output: remap {topics.ENHANCED}")
        return output

    def _process(self, message: Any) -> None:
        self._enhance.strength = self.setting(parameters.STRENGTH)
        self._enhance.contrast = self.setting(parameters.CONTRAST)
        stamp = self._frame_clock(seconds_of(message.header), time.monotonic())
        enhanced = self._enhance(as_rgb(picture_of(message)), stamp)
        publish_picture(self._raw, message.header, lambda: enhanced)
        if self._jpeg.get_subscription_count():
            fields = jpeg_fields(enhanced, self.setting(parameters.JPEG_QUALITY))
            self._jpeg.publish(CompressedImage(header=message.header, **fields))


def main() -> None:
    run(EnhancerNode)
