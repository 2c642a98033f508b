"""`replay_node`: bags, videos, pictures and XTF files, played on the inputs in their own time."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.io.playlists import Choices, Cue, playlists, time_fields
from uie_ros.messages import topics
from uie_ros.nodes.message_types import is_installed, message_class, message_of
from uie_ros.nodes.running import ConfiguredNode, run

SETTLE_S = 0.5  # discovery is not mutual at once
TICK_S = 0.02  # of /clock
PICTURE_DEPTH, PING_DEPTH = 10, 1000
WORKERS = {"enhancer_node": (topics.CAMERA,), "sonar_node": topics.SONAR_INPUTS}
GRACE_S = 5.0  # for the second of two nodes to appear
START_UP_S = 300.0  # and for it to subscribe, which may take an engine's build


class ReplayNode(ConfiguredNode):
    def __init__(self) -> None:
        super().__init__("replay_node")
        sources = [Path(name).expanduser() for name in self.setting(parameters.SOURCE) if name]
        if not sources:
            raise InputError("nothing to play: set the parameter source to a bag, video or folder")
        choices = Choices(
            self.setting(parameters.KIND),
            self.setting(parameters.RATE),
            self.setting(parameters.STILL_HZ),
            self.setting(parameters.BAG_CAMERA),
            self.setting(parameters.BAG_SONAR),
            is_installed,
        )
        self._playlists = list(playlists(sources, choices))
        self._outputs = self._offer()
        self._clock_output: Any = None
        self._reached_ns = 0

    def _offer(self) -> dict[str, Any]:
        offers = {topic: kind for one in self._playlists for topic, kind in one.offers.items()}
        if any(one.offers.items() - offers.items() for one in self._playlists):
            raise InputError("the recordings differ in their message types: play them one by one")
        outputs = {}
        for topic, kind in offers.items():
            base = topic.removesuffix(topics.COMPRESSED)
            name = self.resolve_topic_name(base)  # a remapped topic takes its /compressed along
            if topic != base:
                name = name.removesuffix(topics.COMPRESSED) + topics.COMPRESSED
            elif name.endswith(topics.COMPRESSED) and topic + topics.COMPRESSED in offers:
                continue
            depth = PICTURE_DEPTH if base in (topics.CAMERA, topics.SONAR) else PING_DEPTH
            name = base if topic == base else name  # or rclpy would remap it a second time
            outputs[topic] = self.create_publisher(message_class(kind), name, depth)
        return outputs

    def play(self) -> None:
        wait_for_subscribers(self, self._outputs, self.setting(parameters.SUBSCRIBERS))
        if self.setting(parameters.CLOCK) and not self.count_publishers("/clock"):
            self._clock_output = self.create_publisher(Clock, "/clock", 10)
        self._spin_until(time.monotonic() + SETTLE_S)
        self.get_logger().info("playing")
        while True:
            for playlist in self._playlists:
                now_ns = (
                    time.time_ns() if self._clock_output else self.get_clock().now().nanoseconds
                )
                self._play(playlist.cues(max(now_ns, self._reached_ns), self._is_wanted))
            if not self.setting(parameters.LOOP):
                break
        for publisher in self._outputs.values():
            publisher.wait_for_all_acked(Duration(seconds=5))
        self._spin_until(time.monotonic() + SETTLE_S)

    def _is_wanted(self, topic: str) -> bool:
        return topic in self._outputs and self._outputs[topic].get_subscription_count() > 0

    def _play(self, cues: Iterable[Cue]) -> None:
        rate, started, last = self.setting(parameters.RATE), 0.0, None
        for cue in cues:
            publisher = self._outputs.get(cue.topic)
            message = publisher and message_of(publisher.msg_type, cue.content)
            started = started or time.monotonic() - cue.due_s / rate
            while last and (left_s := started + cue.due_s / rate - time.monotonic()) > TICK_S:
                share = 1 - left_s * rate / (cue.due_s - last.due_s)
                self._tell_time(last.clock_ns + round(share * (cue.clock_ns - last.clock_ns)))
                self._spin_until(time.monotonic() + TICK_S)
            self._spin_until(started + cue.due_s / rate)
            self._tell_time(cue.clock_ns)
            last, self._reached_ns = cue, cue.clock_ns
            if publisher:
                publisher.publish(message)

    def _tell_time(self, time_ns: int) -> None:
        if self._clock_output and self._clock_output.get_subscription_count():
            self._clock_output.publish(message_of(Clock, {"clock": time_fields(time_ns)}))

    def _spin_until(self, deadline: float) -> None:
        while (left_s := deadline - time.monotonic()) > 0:
            rclpy.spin_once(self, timeout_sec=left_s)


def main() -> None:
    run(ReplayNode, ReplayNode.play)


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
