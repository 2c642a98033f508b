"""Subscriptions that follow their publishers, in type and in reliability."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from uie_ros.nodes.message_types import message_class

STALE_AFTER_S = 5.0
MISSED_MESSAGES = 3  # before a slower input counts as silent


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
