"""A picture topic, in whichever form it is sent: raw, compressed, or as a video stream."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.io.topics import COMPRESSED
from uie_ros.io.video_packets import VIDEO_TYPES
from uie_ros.nodes.inputs import Input, Offer

PATIENCE_S = 2.0  # with a raw topic that is offered but silent
RAW_LAG_S = 0.5  # that a raw picture may come after its compressed copy
VIDEO_TRANSPORTS = ("/ffmpeg", "/foxglove")


class ImageInput(Input):
    """It subscribes before there is a publisher, and takes `/compressed` where raw is not sent.

    With a `packet_depth` it takes video streams too.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        depth: int,
        receive: Callable[[Any], None],
        packet_depth: int = 0,
    ) -> None:
        super().__init__(node, name, depth, receive)
        self._packet_depth = packet_depth
        self._silent_since, self._expects_raw = time.monotonic(), True
        self._held: list[tuple[float, str, Any]] = []  # copies, in case their raw picture comes
        self._last: tuple[str, Any, float] = ("", None, 0.0)  # topic, header and arrival
        likely = CompressedImage if self.topic.endswith(COMPRESSED) else Image
        self._subscribe(self._wanted() or {Offer(name, likely)})

    def follow(self) -> None:
        super().follow()
        if self._held and time.monotonic() - self._held[0][0] > RAW_LAG_S:
            self._expects_raw = False
            for _, topic, message in self._held:
                self._take_once(topic, message)
            self._held = []

    def _wanted(self) -> set[Offer]:
        direct = self._offer(self._name)
        if not direct:
            self._silent_since, self._expects_raw = time.monotonic(), False
        elif time.monotonic() - self._silent_since < PATIENCE_S:
            self._expects_raw = True
            return direct  # a reader of /compressed would make the driver encode for nothing
        transports = (COMPRESSED, *(VIDEO_TRANSPORTS if self._packet_depth else ()))
        return direct | next(filter(None, (self._offer(self.topic + t) for t in transports)), set())

    def _depth_of(self, kind: type) -> int:
        return self._depth if kind is Image else max(self._depth, self._packet_depth)

    def _takes(self, type_name: str) -> bool:
        is_video = self._packet_depth > 0 and type_name.endswith(VIDEO_TYPES)
        return is_video or type_name in ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")

    def _on_message(self, topic: str, message: Any) -> None:
        if topic == self._name:
            self._silent_since, self._held = time.monotonic(), []
        elif self._expects_raw or self._held:
            self._held.append((time.monotonic(), topic, message))
            return
        self._take_once(topic, message)

    def _take_once(self, topic: str, message: Any) -> None:
        """While both forms are subscribed, a picture may arrive twice."""
        now, header = time.monotonic(), getattr(message, "header", None)
        last_topic, last_header, last_at = self._last
        if topic != last_topic and header == last_header and now - last_at < PATIENCE_S:
            return
        self._last = topic, header, now
        super()._on_message(topic, message)
