"""Subscriptions that follow their publishers: in type, in reliability, raw or compressed."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.io.topics import COMPRESSED
from uie_ros.io.video_packets import VIDEO_TYPES
from uie_ros.nodes.message_types import message_class

PATIENCE_S = 2.0  # with a raw topic that is offered but silent
VIDEO_TRANSPORTS = ("/ffmpeg", "/foxglove")

Offer = tuple[str, type, ReliabilityPolicy]


class Input:
    """A reliable reader hears nothing from a best-effort driver, and with stock DDS settings a
    best-effort reader loses every large frame. So the publisher decides.
    """

    def __init__(self, node: Node, topic: str, depth: int, receive: Callable[[Any], None]) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.missing_type = ""  # what is published there, if it is not installed here
        self._node, self._depth, self._receive = node, depth, receive
        self._subscriptions: dict[Offer, Any] = {}

    def follow(self) -> None:
        """Look at the publishers again."""
        if wanted := self._wanted():
            self._subscribe(wanted)

    def has_publisher(self) -> bool:
        return bool(self._wanted())

    def _wanted(self) -> set[Offer]:
        return self._offer(self.topic)

    def _depth_of(self, kind: type) -> int:
        return self._depth

    def _takes(self, type_name: str) -> bool:
        return True

    def _offer(self, topic: str) -> set[Offer]:
        offered = self._node.get_publishers_info_by_topic(topic)
        publishers = [info for info in offered if self._takes(info.topic_type)]
        if not publishers or (type_name := publishers[0].topic_type) == self.missing_type:
            return set()
        try:
            kind = message_class(type_name)
        except (ImportError, AttributeError):
            self.missing_type = type_name
            self._node.get_logger().warning(
                f"{topic} carries {type_name}: build and source its package, then start again"
            )
            return set()
        policies = {info.qos_profile.reliability for info in publishers}
        return {
            (topic, kind, policies.pop() if len(policies) == 1 else ReliabilityPolicy.BEST_EFFORT)
        }

    def _subscribe(self, wanted: set[Offer]) -> None:
        for offer in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(offer))
        for offer in wanted - self._subscriptions.keys():
            topic, message_type, reliability = offer
            qos = QoSProfile(depth=self._depth_of(message_type), reliability=reliability)
            self._subscriptions[offer] = self._node.create_subscription(
                message_type, topic, partial(self._on_message, topic), qos
            )
            self._node.get_logger().info(f"listening to {topic} ({reliability.name.lower()})")

    def _on_message(self, topic: str, message: Any) -> None:
        self._receive(message)


class ImageInput(Input):
    """It subscribes before there is a publisher, and takes `/compressed` where raw is not sent.

    With a `packet_depth` it takes video streams too.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        depth: int,
        receive: Callable[[Any], None],
        packet_depth: int = 0,
    ) -> None:
        super().__init__(node, topic, depth, receive)
        self._packet_depth = packet_depth
        self._silent_since = time.monotonic()
        self._last: tuple[str, Any, float] = ("", None, 0.0)  # topic, header and arrival
        likely = CompressedImage if self.topic.endswith(COMPRESSED) else Image
        self._subscribe(self._wanted() or {(self.topic, likely, ReliabilityPolicy.RELIABLE)})

    def _wanted(self) -> set[Offer]:
        direct = self._offer(self.topic)
        if not direct:
            self._silent_since = time.monotonic()
        elif time.monotonic() - self._silent_since < PATIENCE_S:
            return direct  # a reader of /compressed would make the driver encode for nothing
        transports = (COMPRESSED, *(VIDEO_TRANSPORTS if self._packet_depth else ()))
        return direct | next(filter(None, (self._offer(self.topic + t) for t in transports)), set())

    def _depth_of(self, kind: type) -> int:
        return self._depth if kind is Image else max(self._depth, self._packet_depth)

    def _takes(self, type_name: str) -> bool:
        is_video = self._packet_depth > 0 and type_name.endswith(VIDEO_TYPES)
        return is_video or type_name in ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")

    def _on_message(self, topic: str, message: Any) -> None:
        """While both forms are subscribed, a frame that arrives twice is taken once."""
        now = time.monotonic()
        if topic == self.topic:
            self._silent_since = now
        header = getattr(message, "header", None)
        last_topic, last_header, last_at = self._last
        if topic != last_topic and header == last_header and now - last_at < PATIENCE_S:
            return
        self._last = topic, header, now
        self._receive(message)
