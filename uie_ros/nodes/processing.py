"""What the camera and sonar nodes share: inputs, a worker, a preview, and a report on them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from numpy.typing import NDArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from uie_ros import parameters
from uie_ros.codecs.pixels import reduced
from uie_ros.messages.images import jpeg_fields
from uie_ros.nodes.inputs import Input
from uie_ros.nodes.running import AT_EXIT, ConfiguredNode
from uie_ros.nodes.worker import Worker
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import Bundle
from uie_ros.runtime.threads import thread_count

LOOK_EVERY_S, IDLE_LOOK_EVERY_S = 0.1, 0.5  # rclpy has no event for a new publisher
REPORT_EVERY_S = 1.0
Draw = Callable[[], NDArray[Any]]
STUCK_AFTER_S = 5.0  # beyond twice the mean time a frame
STUCK = "the backend hangs, a subscriber holds up publishing, or the method is too slow"
NO_PUBLISHER = "the driver is not running, the topic's name is wrong, or ROS_DOMAIN_ID differs"
NO_MESSAGES = (
    "it has a publisher, so the driver is paused, or its frames are too large for the DDS buffers "
    "(see `uie doctor`)"
)


class ProcessingNode(ConfiguredNode):
    harmless_drops: tuple[str, ...] = ()

    def start(
        self, process: Callable[[Any], None], bundle: Bundle, on: Backend, preview: str
    ) -> None:
        cv2.setNumThreads(thread_count(self.settings[parameters.THREADS]))
        self.worker, self.preview = Worker(process), Preview(self, preview)
        AT_EXIT.callback(self.worker.stop)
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
        AT_EXIT.callback(self._sender.stop)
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

    def _send(self, job: tuple[Any, Draw]) -> None:
        header, draw = job
        picture = reduced(draw(), self._node.settings[parameters.PREVIEW_WIDTH])
        fields = jpeg_fields(picture, self._node.settings[parameters.PREVIEW_QUALITY])
        self._kilobits = len(fields["data"]) / 125
        self._publisher.publish(CompressedImage(header=header, **fields))


class Health:
    def __init__(
        self, node: Node, worker: Worker, bundle: Bundle, backend: Backend, harmless: Sequence[str]
    ) -> None:
        self._node, self._worker, self._bundle, self._backend = node, worker, bundle, backend
        self._harmless = harmless  # causes of drops
        self._before = np.array([time.monotonic(), 0, 0])
        self._drops_before: dict[str, int] = {}

    def status(self, inputs: dict[Input, bool]) -> DiagnosticStatus:
        """Since the last call. `inputs` says of each whether it brings work."""
        worker, drops = self._worker, self._worker.drops()
        now = np.array([time.monotonic(), worker.processed, worker.latency_s])
        period_s, processed, latency_s = now - self._before
        causes = [cause for cause in drops if drops[cause] != self._drops_before.get(cause)]
        self._before, self._drops_before = now, drops
        mean_s = worker.busy_s / max(worker.processed, 1)
        values = {
            "backend": self._backend.name,
            "backend reason": self._backend.reason,
            "model": f"{self._bundle.name} {self._bundle.digest[:12]}",
            "rate (Hz)": f"{processed / period_s:.1f}",
            "latency (ms)": f"{1000 * latency_s / max(processed, 1):.1f}",
            "mean time a frame (ms)": f"{1000 * mean_s:.1f}",
            "received": str(worker.received),
            "processed": str(worker.processed),
            "dropped": str(sum(drops.values())),
            **{f"dropped: {cause}": str(count) for cause, count in drops.items()},
        }
        main = [source for source, is_main in inputs.items() if is_main]
        faults = list(self._input_faults(list(inputs), main))
        faults += [f"dropping frames: {cause}" for cause in causes if cause not in self._harmless]
        if self._backend.failures:
            faults.append(self._backend.reason)
        level = DiagnosticStatus.WARN if faults else DiagnosticStatus.OK
        if (busy_s := worker.busy_for_s()) > STUCK_AFTER_S + 2 * mean_s:
            faults.insert(0, f"one message has taken {busy_s:.0f} s so far: {STUCK}")
            level = DiagnosticStatus.ERROR
        return DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message="; ".join(faults) or "running",
            hardware_id=main[0].topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _input_faults(self, inputs: Sequence[Input], main: Sequence[Input]) -> Iterator[str]:
        for source in inputs:
            if source.missing_type:
                yield f"{source.topic} carries {source.missing_type}, which is not installed"
        if all(source.silence_s() for source in main):
            offered = [source for source in main if source.has_publisher()]
            yield (
                f"no input on {', '.join(source.topic for source in offered or main)}: "
                f"{NO_MESSAGES if offered else NO_PUBLISHER}. "
                f"Image topics that exist: {', '.join(self._image_topics()) or 'none'}"
            )
            return
        for source in inputs:
            if 0 < source.silence_s() < math.inf:
                yield f"{source.topic} has been silent for {source.silence_s():.0f} s"

    def _image_topics(self) -> list[str]:
        own = {publisher.topic_name for publisher in self._node.publishers}
        return [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if topic not in own
            and any(kind.endswith(("Image", "Packet", "Video")) for kind in kinds)
            and self._node.count_publishers(topic)
        ]
