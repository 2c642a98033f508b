"""`replay_node`: bags, videos, pictures and XTF files, played on the inputs in their own time."""

import time
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.io.formats import find_recordings, open_recording
from uie_ros.messages import topics
from uie_ros.messages.images import time_fields
from uie_ros.nodes.message_types import message_class, message_of
from uie_ros.nodes.playback import Playback
from uie_ros.nodes.running import AT_EXIT, ConfiguredNode, run
from uie_ros.parameters import LONGEST_PAUSE_S
from uie_ros.sonar.stream import LONGEST_GAP_S

SETTLE_S = 0.5  # discovery is not mutual at once
TICK_S = 0.02  # of /clock
RANGE_LEAD_S = 0.1  # topics do not keep each other's order
PICTURE_DEPTH, PING_DEPTH = 10, 1000
GRACE_S = 5.0  # for the second of two nodes to appear
START_UP_S = 300.0  # and for it to subscribe, which may take an engine's build


class ReplayNode(ConfiguredNode):
    def __init__(self) -> None:
        super().__init__("replay_node")
        sources = [Path(name).expanduser() for name in self.settings[parameters.SOURCE]]
        if not sources:
            raise InputError("nothing to play: set the parameter source to a bag, video or folder")
        self._playbacks: list[Playback] = []
        kind = self.settings[parameters.KIND]
        for path in chain.from_iterable(find_recordings(source, kind) for source in sources):
            recording = AT_EXIT.enter_context(open_recording(path, self.settings))
            self._playbacks.append(Playback(recording, self.resolve_topic_name, self._is_wanted))
        self._outputs = self._offer()
        self._clock_output: Any = None
        self._reached_ns = 0

    def _offer(self) -> dict[str, Any]:
        offers = {topic: kind for one in self._playbacks for topic, kind in one.offers.items()}
        if any(one.offers.items() - offers.items() for one in self._playbacks):
            raise InputError("the recordings differ in their message types: play them one by one")
        outputs = {}
        for topic, kind in offers.items():
            base = topic.removesuffix(topics.COMPRESSED)
            name = self.resolve_topic_name(base)  # a remapped topic takes its /compressed along
            if topic != base:
                name = name.removesuffix(topics.COMPRESSED) + topics.COMPRESSED
            elif name.endswith(topics.COMPRESSED) and topic + topics.COMPRESSED in offers:
                continue
            is_ping = base in (topics.PORT, topics.STARBOARD, topics.PINGS)
            is_picture = topics.holds_pictures(kind) and not is_ping
            qos = QoSProfile(depth=PICTURE_DEPTH if is_picture else PING_DEPTH)
            if topic.endswith("/tf_static"):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            name = base if topic == base else name  # or rclpy would remap it a second time
            outputs[topic] = self.create_publisher(message_class(kind), name, qos)
        return outputs

    def play(self) -> None:
        wait_for_subscribers(self, self._outputs, self.settings[parameters.SUBSCRIBERS])
        if self.settings[parameters.CLOCK] and not self.count_publishers("/clock"):
            self._clock_output = self.create_publisher(Clock, "/clock", 10)
        self._spin_until(time.monotonic() + SETTLE_S)
        self.get_logger().info("playing")
        while True:
            for playback in self._playbacks:
                self._play(playback)
            if not self.settings[parameters.LOOP]:
                break
        for publisher in self._outputs.values():
            publisher.wait_for_all_acked(Duration(seconds=5))
        self._spin_until(time.monotonic() + SETTLE_S)

    def _is_wanted(self, topic: str) -> bool:
        return topic in self._outputs and self._outputs[topic].get_subscription_count() > 0

    def _play(self, playback: Playback) -> None:
        now_ns = time.time_ns() if self._clock_output else self.get_clock().now().nanoseconds
        rate, due, last_ns, span = self.settings[parameters.RATE], 0.0, None, None
        for time_ns, clock_ns, topic, content in playback.messages(max(now_ns, self._reached_ns)):
            publisher = self._outputs.get(topic)
            message = publisher and message_of(publisher.msg_type, content)
            recorded_s = 0 if last_ns is None else max(time_ns - last_ns, 0) / 1e9
            pause_s = min(recorded_s, LONGEST_PAUSE_S) / rate
            due = (due or time.monotonic()) + pause_s
            while pause_s and (left_s := due - time.monotonic()) > TICK_S:
                self._tell_time(clock_ns - round(left_s / pause_s * (clock_ns - self._reached_ns)))
                self._spin_until(time.monotonic() + TICK_S)
            self._spin_until(due)
            self._tell_time(clock_ns)
            last_ns, self._reached_ns = time_ns, clock_ns
            if publisher:
                publisher.publish(message)
            is_made = topic == topics.RANGE and playback.makes_ranges
            if is_made and span != (span := content["range"]):
                self._spin_until(time.monotonic() + RANGE_LEAD_S)
        self._spin_until(due + playback.last_pause_s / rate)
        # Stamps of our own making leap after a line, so that the next one is not joined to it.
        leap_s = LONGEST_GAP_S + 1 if playback.recording.lines else playback.last_pause_s / rate
        self._reached_ns += round(1e9 * leap_s)

    def _tell_time(self, time_ns: int) -> None:
        if self._clock_output and self._clock_output.get_subscription_count():
            self._clock_output.publish(message_of(Clock, {"clock": time_fields(time_ns)}))

    def _spin_until(self, deadline: float) -> None:
        while (left_s := deadline - time.monotonic()) > 0:
            rclpy.spin_once(self, timeout_sec=left_s)


def wait_for_subscribers(node: Node, publishers: Mapping[str, Any], wanted: int) -> None:
    """A bag may hold camera and sonar, and the user may run a node for only one of them."""
    waiting: dict[str, list[Any]] = {}
    for topic, publisher in publishers.items():
        is_sonars = topic.removesuffix(topics.COMPRESSED) in topics.SONAR_INPUTS
        if is_sonars or publisher.msg_type.__name__.endswith("Image"):
            waiting.setdefault("sonar_node" if is_sonars else "enhancer_node", []).append(publisher)
    for own in waiting.values():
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


def main() -> None:
    run(ReplayNode, ReplayNode.play)
