"""One camera's way through `uie process`: what `enhancer_node` does, with the codecs alongside."""

from concurrent.futures import Future

import numpy as np

from uie_ros.camera.enhancer import Enhancer
from uie_ros.codecs.pixels import SteadyRgb
from uie_ros.io.bags.bag import (
    COMPRESSED_IMAGE,
    IMAGE,
    Bag,
    Message,
    Record,
    still_frame,
    video_decoder,
)
from uie_ros.io.exports.bag import new_topic
from uie_ros.messages.definitions import serialised
from uie_ros.messages.frames import Frame, is_video_packet
from uie_ros.messages.images import image_fields, jpeg_fields, seconds_of
from uie_ros.messages.topics import COMPRESSED
from uie_ros.offline.lanes import Lanes, Results
from uie_ros.pipeline.camera import FrameClock


class CameraLane:
    def __init__(
        self, bag: Bag, topic: str, output: str, enhance: Enhancer, quality: int, lanes: Lanes
    ) -> None:
        self.inputs = [topic]
        self._bag, self._enhance, self._quality, self._lanes = bag, enhance, quality, lanes
        self._is_raw = any((one.name, one.type.name) == (topic, IMAGE) for one in bag.topics)
        name, kind = (output, IMAGE) if self._is_raw else (output + COMPRESSED, COMPRESSED_IMAGE)
        self._output = new_topic(name, kind)
        self._video, self._clock = video_decoder(bag, topic), FrameClock()
        self._as_rgb = SteadyRgb()

    def submit(self, message: Message) -> Results:
        if is_video_packet(message.content):
            return self._after(
                self._lanes.video.submit(self._video, message.content, message.time_ns)
            )
        return self._after(self._lanes.decoding.submit(self._decoded, message))

    def finish(self) -> Results:
        return self._after(self._lanes.video.submit(self._video.flush))

    def _after(self, decoding: Future[list[Frame]]) -> Results:
        enhancing = self._lanes.camera.submit(lambda: list(map(self._enhanced, decoding.result())))
        return self._lanes.encoding.submit(lambda: list(map(self._encoded, enhancing.result())))

    def _decoded(self, message: Message) -> list[Frame]:
        with self._bag.skipping(message.topic):
            return [still_frame(message, np.asarray)]  # its depth is judged in turn
        return []

    def _enhanced(self, frame: Frame) -> Frame:
        stamp = self._clock(seconds_of(frame.header), frame.time_ns / 1e9)
        return frame._replace(rgb=self._enhance(self._as_rgb(frame.rgb), stamp))

    def _encoded(self, frame: Frame) -> Record:
        fields = image_fields(frame.rgb) if self._is_raw else jpeg_fields(frame.rgb, self._quality)
        cdr = serialised(self._output.type.name, {"header": frame.header, **fields})
        return Record(self._output, frame.time_ns, cdr)
