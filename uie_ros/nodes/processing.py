"""What the camera and sonar nodes share: inputs, a worker, and a report on both."""

import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from numpy.typing import NDArray
from rclpy.clock import Clock, ClockType
from sensor_msgs.msg import Image

from uie_ros import parameters
from uie_ros.io.messages import image_fields
from uie_ros.nodes.inputs import ImageInput, Input
from uie_ros.nodes.running import ConfiguredNode
from uie_ros.nodes.worker import OVERTAKEN, Worker
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import Bundle
from uie_ros.runtime.threads import thread_count

LOOK_EVERY_S = 0.1
REPORT_EVERY_S = 1.0
STALE_AFTER_S = 5.0


def publish_picture(publisher: Any, header: Any, draw: Callable[[], NDArray[np.uint8]]) -> None:
    """Draw and send a picture, if anyone is listening."""
    if publisher.get_subscription_count():
        publisher.publish(Image(header=header, **image_fields(draw())))


class ProcessingNode(ConfiguredNode):
    def listen(
        self, topic: str, depth: int, process: Callable[[Any], None], bundle: Bundle, on: Backend
    ) -> None:
        """Start taking input. Call it last: subscribing tells others that the node is ready."""
        self.start(process, depth, bundle, on)
        self.follow(ImageInput(self, topic, depth, self.worker.submit))

    def start(
        self, process: Callable[[Any], None], depth: int, bundle: Bundle, on: Backend
    ) -> None:
        cv2.setNumThreads(thread_count(self.setting(parameters.THREADS)))
        self._facts = {
            "backend": on.name,
            "backend reason": on.reason,
            "model": f"{bundle.name} {bundle.digest[:12]}",
        }
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.worker = Worker(process, depth)
        self._before = (time.monotonic(), 0, 0, 0)
        self._heard_at = -STALE_AFTER_S + time.monotonic()
        self._inputs: dict[Input, bool] = {}
        self.every(LOOK_EVERY_S, self._look)
        self.every(REPORT_EVERY_S, self._report)

    def follow(self, source: Input, *, is_main: bool = True) -> None:
        """The node has no work without one of its main inputs."""
        self._inputs[source] = is_main

    def every(self, period_s: float, call: Callable[[], Any]) -> None:
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a paused simulation must not mute this
        self.create_timer(period_s, call, clock=steady)

    def destroy_node(self) -> None:
        self.worker.stop()
        super().destroy_node()

    def _look(self) -> None:
        for source in self._inputs:
            source.follow()

    def _report(self) -> None:
        worker, drops = self.worker, self.worker.drops()
        failures = sum(count for cause, count in drops.items() if cause != OVERTAKEN)
        now = (time.monotonic(), worker.received, worker.processed, failures)
        period_s, received, processed, failed = np.subtract(now, self._before)
        self._before = now
        if received:
            self._heard_at = now[0]
        awaited = [one.topic for one, is_main in self._inputs.items() if is_main]
        if unknown := next((one for one in self._inputs if one.missing_type), None):
            level = DiagnosticStatus.WARN
            text = f"{unknown.topic} carries {unknown.missing_type}, which is not installed"
        elif now[0] - self._heard_at > STALE_AFTER_S:
            level, text = DiagnosticStatus.WARN, f"no input on {', '.join(awaited)}"
        elif failed:
            level, text = DiagnosticStatus.WARN, "dropping frames that cannot be processed"
        else:
            level, text = DiagnosticStatus.OK, "running"
        values = self._facts | {
            "rate (Hz)": f"{processed / period_s:.1f}",
            "mean time a frame (ms)": f"{1000 * worker.busy_s / max(worker.processed, 1):.1f}",
            "received": str(worker.received),
            "processed": str(worker.processed),
            "dropped": str(sum(drops.values())),
            **{f"dropped: {cause}": str(count) for cause, count in drops.items()},
        }
        status = DiagnosticStatus(
            level=level,
            name=self.get_fully_qualified_name(),
            message=text,
            hardware_id=awaited[0],
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
