"""A subscription that follows its publisher: raw or compressed, reliable or best effort."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.io.topics import COMPRESSED

TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
LOOK_EVERY_S = 0.1
PATIENCE_S = 2.0  # with a raw topic that is offered but silent

Offer = tuple[str, type, ReliabilityPolicy]


class ImageInput:
    """A reliable reader hears nothing from a best-effort camera, and with stock DDS settings a
    best-effort reader loses every large frame. So the publisher decides.
    """

    def __init__(self, node: Node, topic: str, depth: int, receive: Callable[[Any], None]) -> None:
        self.topic = node.resolve_topic_name(topic)
        self._node, self._depth, self._receive = node, depth, receive
        self._subscriptions: dict[Offer, Any] = {}
        self._silent_since = time.monotonic()
        self._last: tuple[str, Any, float] = ("", None, 0.0)  # topic, header and arrival
        likely = CompressedImage if self.topic.endswith(COMPRESSED) else Image
        self._subscribe(self._wanted() or {(self.topic, likely, ReliabilityPolicy.RELIABLE)})
        node.create_timer(LOOK_EVERY_S, self._follow, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _follow(self) -> None:
        if wanted := self._wanted():
            self._subscribe(wanted)

    def _wanted(self) -> set[Offer]:
        direct = self._offer(self.topic)
        if not direct:
            self._silent_since = time.monotonic()
        elif time.monotonic() - self._silent_since < PATIENCE_S:
            return direct  # a reader of /compressed would make the driver encode for nothing
        return direct | self._offer(self.topic + COMPRESSED)

    def _offer(self, topic: str) -> set[Offer]:
        publishers = [
            info
            for info in self._node.get_publishers_info_by_topic(topic)
            if info.topic_type in TYPES
        ]
        if not publishers:
            return set()
        policies = {info.qos_profile.reliability for info in publishers}
        policy = policies.pop() if len(policies) == 1 else ReliabilityPolicy.BEST_EFFORT
        return {(topic, TYPES[publishers[0].topic_type], policy)}

    def _subscribe(self, wanted: set[Offer]) -> None:
        for offer in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(offer))
        for offer in wanted - self._subscriptions.keys():
            topic, message_type, reliability = offer
            qos = QoSProfile(depth=self._depth, reliability=reliability)
            self._subscriptions[offer] = self._node.create_subscription(
                message_type, topic, partial(self._on_message, topic), qos
            )
            self._node.get_logger().info(f"listening to {topic} ({reliability.name.lower()})")

    def _on_message(self, topic: str, message: Any) -> None:
        """While both forms are subscribed, a frame that arrives twice is taken once."""
        now = time.monotonic()
        if topic == self.topic:
            self._silent_since = now
        last_topic, last_header, last_at = self._last
        if topic != last_topic and message.header == last_header and now - last_at < PATIENCE_S:
            return
        self._last = topic, message.header, now
        self._receive(message)
