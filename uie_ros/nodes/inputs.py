"""Subscriptions that follow their publishers, in type and in reliability."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from uie_ros.messages.topics import COMPRESSED, VIDEO_TYPES, holds_pictures
from uie_ros.nodes.message_types import message_class

STALE_AFTER_S = 5.0
MISSED_MESSAGES = 3  # before a slower input counts as silent
PATIENCE_S = 2.0  # with a raw topic that is offered but silent
RAW_LAG_S = 0.5  # that a raw picture may come after its compressed copy
VIDEO_TRANSPORTS = ("/ffmpeg", "/foxglove")


class Offer(NamedTuple):
    topic: str  # before remapping, which rclpy applies to every name that it is given
    kind: type
    reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE
    durability: DurabilityPolicy = DurabilityPolicy.VOLATILE


class Input:
    """A reliable reader hears nothing from a best-effort driver, and with stock DDS settings a
    best-effort reader loses every large frame. So the publisher decides.

    A sporadic input may be latched, and its silence is no fault.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        depth: int,
        receive: Callable[[Any], None],
        *,
        is_sporadic: bool = False,
    ) -> None:
        self.topic = node.resolve_topic_name(name)
        self.missing_type = ""  # what is published there, if it is not installed here
        self._node, self._name, self._depth, self._receive = node, name, depth, receive
        self._is_sporadic = is_sporadic
        self._subscriptions: dict[Offer, Any] = {}
        self._not_installed: set[str] = set()
        self._heard_at, self._gaps_s = -math.inf, deque[float](maxlen=3)
        self._subscribed_at = -math.inf

    def follow(self) -> None:
        """Look at the publishers again."""
        self.missing_type = ""
        if wanted := self._wanted():
            self._subscribe(wanted)

    def has_publisher(self) -> bool:
        return bool(self._wanted())

    def is_idle(self) -> bool:
        return time.monotonic() - max(self._heard_at, self._subscribed_at) > STALE_AFTER_S

    def silence_s(self) -> float:
        """How long it has been silent, if that is unusual, or else 0. Infinite if never heard."""
        silence_s = time.monotonic() - self._heard_at
        is_usual = silence_s < max(STALE_AFTER_S, MISSED_MESSAGES * min(self._gaps_s, default=0))
        return 0 if is_usual or self._is_sporadic else silence_s

    def _wanted(self) -> set[Offer]:
        return self._offer(self._name)

    def _depth_of(self, kind: type) -> int:
        return self._depth

    def _takes(self, type_name: str) -> bool:
        return True

    def _offer(self, topic: str) -> set[Offer]:
        offered = self._node.get_publishers_info_by_topic(topic)
        publishers = [info for info in offered if self._takes(info.topic_type)]
        if not publishers or not (kind := self._installed(publishers[0].topic_type)):
            return set()
        offer, profiles = Offer(topic, kind), [info.qos_profile for info in publishers]
        if any(one.reliability != ReliabilityPolicy.RELIABLE for one in profiles):
            offer = offer._replace(reliability=ReliabilityPolicy.BEST_EFFORT)
        latched = DurabilityPolicy.TRANSIENT_LOCAL
        if self._is_sporadic and all(one.durability == latched for one in profiles):
            offer = offer._replace(durability=latched)
        return {offer}

    def _installed(self, type_name: str) -> type | None:
        if type_name not in self._not_installed:
            try:
                return message_class(type_name)
            except (ImportError, AttributeError):
                self._not_installed.add(type_name)
                advice = "build and source its package, then start again"
                self._node.get_logger().warning(f"{self.topic} carries {type_name}: {advice}")
        self.missing_type = type_name
        return None

    def _subscribe(self, wanted: set[Offer]) -> None:
        for offer in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(offer))
        for offer in wanted - self._subscriptions.keys():
            topic, kind, reliability, durability = offer
            depth, self._subscribed_at = self._depth_of(kind), time.monotonic()
            qos = QoSProfile(depth=depth, reliability=reliability, durability=durability)
            self._subscriptions[offer] = subscription = self._node.create_subscription(
                kind, topic, partial(self._on_message, topic), qos
            )
            self._node.get_logger().info(
                f"listening to {subscription.topic_name} ({reliability.name.lower()})"
            )

    def _on_message(self, topic: str, message: Any) -> None:
        now = time.monotonic()
        if self._heard_at > -math.inf:
            self._gaps_s.append(now - self._heard_at)
        self._heard_at = now
        self._receive(message)


class ImageInput(Input):
    """It subscribes before there is a publisher, and takes `/compressed` where raw is not sent.

    With a `packet_depth` it takes video streams too.
    """

    def __init__(self, node: Node, name: str, *queue: Any, packet_depth: int = 0) -> None:
        super().__init__(node, name, *queue)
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
        is_video = type_name.endswith(VIDEO_TYPES)
        return self._packet_depth > 0 if is_video else holds_pictures(type_name)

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
