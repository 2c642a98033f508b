"""What the camera and sonar nodes share: inputs, a worker, a preview, and a report on them."""

import time
from collections.abc import Callable
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from numpy.typing import NDArray
from rclpy.clock import Clock, ClockType
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from uie_ros import parameters
from uie_ros.codecs.pixels import reduced
from uie_ros.messages.images import jpeg_fields
from uie_ros.nodes.health import Health
from uie_ros.nodes.inputs import Input
from uie_ros.nodes.running import ConfiguredNode
from uie_ros.nodes.worker import Worker
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import Bundle
from uie_ros.runtime.threads import thread_count

LOOK_EVERY_S, IDLE_LOOK_EVERY_S = 0.1, 0.5  # rclpy has no event for a new publisher
REPORT_EVERY_S = 1.0
Draw = Callable[[], NDArray[Any]]


class ProcessingNode(ConfiguredNode):
    harmless_drops: tuple[str, ...] = ()

    def start(
        self, process: Callable[[Any], None], bundle: Bundle, on: Backend, preview: str
    ) -> None:
        cv2.setNumThreads(thread_count(self.settings[parameters.THREADS]))
        self.worker, self.preview = Worker(process), Preview(self, preview)
        self._inputs: dict[Input, bool] = {}
        self._health = Health(self, self.worker, bundle, on, self.harmless_drops)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a paused simulation must not mute these
        self._looking = self.create_timer(LOOK_EVERY_S, self.look, clock=steady)
        self.create_timer(REPORT_EVERY_S, self._report, clock=steady)

    def follow(self, source: Input, *, is_main: bool = True) -> None:
        """Call it last: subscribing tells others that the node is ready."""
        self._inputs[source] = is_main

    def look(self) -> None:
        for source in self._inputs:
            source.follow()
        is_idle = all(source.is_idle() for source in self._inputs)
        self._looking.timer_period_ns = int(1e9 * (IDLE_LOOK_EVERY_S if is_idle else LOOK_EVERY_S))

    def destroy_node(self) -> None:
        self.worker.stop()
        self.preview.stop()
        super().destroy_node()

    def _report(self) -> None:
        report = DiagnosticArray(status=[self._health.status(self._inputs)])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


class Preview:
    """Best effort, so that a subscriber that stalls is never waited for."""

    def __init__(self, node: ConfiguredNode, topic: str) -> None:
        self._node = node
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._publisher = node.create_publisher(CompressedImage, topic, qos)
        self._sender = Worker(self._send)
        self._sent_at, self._kilobits = -float("inf"), 0.0

    def is_wanted(self) -> bool:
        if not self._publisher.get_subscription_count():
            return False
        waited_s = time.monotonic() - self._sent_at
        is_paid_for = waited_s * self._node.settings[parameters.PREVIEW_KBIT_S] >= self._kilobits
        return is_paid_for and waited_s * self._node.settings[parameters.PREVIEW_HZ] >= 1

    def offer(self, header: Any, draw: Draw) -> None:
        if self.is_wanted():
            self._sent_at = time.monotonic()
            self._sender.submit((header, draw))

    def stop(self) -> None:
        self._sender.stop()

    def _send(self, job: tuple[Any, Draw]) -> None:
        header, draw = job
        picture = reduced(draw(), self._node.settings[parameters.PREVIEW_WIDTH])
        fields = jpeg_fields(picture, self._node.settings[parameters.PREVIEW_QUALITY])
        self._kilobits = len(fields["data"]) / 125
        self._publisher.publish(CompressedImage(header=header, **fields))
