"""Waiting for those that a recording is played to."""

import time
from collections.abc import Mapping
from typing import Any

import rclpy
from rclpy.node import Node

from uie_ros.io import topics

WORKERS = {"enhancer_node": (topics.CAMERA,), "sonar_node": topics.SONAR_INPUTS}
GRACE_S = 5.0  # for the second of two nodes to appear
START_UP_S = 300.0  # and for it to subscribe, which may take an engine's build


def wait_for_subscribers(node: Node, publishers: Mapping[str, Any], wanted: int) -> None:
    """A bag may hold camera and sonar, and the user may run a node for only one of them."""
    waiting = {}
    for worker, inputs in WORKERS.items():
        own = [
            p for topic, p in publishers.items() if topic.removesuffix(topics.COMPRESSED) in inputs
        ]
        if own:
            waiting[worker] = own
            node.get_logger().info(f"waiting for a subscriber to {own[0].topic_name}")
    streams, first_s = len(waiting), 0.0
    while waiting := {k: own for k, own in waiting.items() if _listeners(node, own) < wanted}:
        if len(waiting) < streams:
            first_s = first_s or time.monotonic()
            running = node.get_node_names_and_namespaces()
            is_starting = any((worker, node.get_namespace()) in running for worker in waiting)
            if time.monotonic() - first_s > (START_UP_S if is_starting else GRACE_S):
                (own,) = waiting.values()
                node.get_logger().warning(f"nothing subscribes to {own[0].topic_name}")
                return
        rclpy.spin_once(node, timeout_sec=0.05)


def _listeners(node: Node, publishers: list[Any]) -> int:
    """RViz does not count: it may be up well before the node that does the work."""
    counts = []
    for publisher in publishers:
        listeners = node.get_subscriptions_info_by_topic(publisher.topic_name)
        viewers = sum(info.node_name.startswith("rviz") for info in listeners)
        counts.append(publisher.get_subscription_count() - viewers)
    return max(0, *counts)
