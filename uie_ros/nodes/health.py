"""A processing node's state, with the likely cause of what is amiss."""

import time
from collections.abc import Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from uie_ros.nodes.inputs import Input
from uie_ros.nodes.worker import OVERTAKEN, Worker
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import Bundle

STALE_AFTER_S = 5.0
NO_PUBLISHER = "the driver is not running, the topic's name is wrong, or ROS_DOMAIN_ID differs"
NO_MESSAGES = (
    "it has a publisher, so the driver is paused, or its frames are too large for the DDS buffers "
    "(see `uie doctor`)"
)


class Health:
    def __init__(self, node: Node, worker: Worker, bundle: Bundle, backend: Backend) -> None:
        self._node, self._worker, self._bundle, self._backend = node, worker, bundle, backend
        self._before = np.array([time.monotonic(), 0, 0, 0, 0])
        self._heard_at = -np.inf

    def status(self, inputs: dict[Input, bool]) -> DiagnosticStatus:
        """Since the last call. `inputs` says of each whether it brings work."""
        worker, drops = self._worker, self._worker.drops()
        failures = sum(count for cause, count in drops.items() if cause != OVERTAKEN)
        now = [time.monotonic(), worker.received, worker.processed, failures, worker.latency_s]
        period_s, received, processed, failed, latency_s = now - self._before
        self._before = np.array(now)
        self._heard_at = now[0] if received else self._heard_at
        values = {
            "backend": self._backend.name,
            "backend reason": self._backend.reason,
            "model": f"{self._bundle.name} {self._bundle.digest[:12]}",
            "rate (Hz)": f"{processed / period_s:.1f}",
            "latency (ms)": f"{1000 * latency_s / max(processed, 1):.1f}",
            "mean time a frame (ms)": f"{1000 * worker.busy_s / max(worker.processed, 1):.1f}",
            "received": str(worker.received),
            "processed": str(worker.processed),
            "dropped": str(sum(drops.values())),
            **{f"dropped: {cause}": str(count) for cause, count in drops.items()},
        }
        main = [source for source, is_main in inputs.items() if is_main]
        fault = self._fault(list(inputs), main, bool(failed))
        return DiagnosticStatus(
            level=DiagnosticStatus.WARN if fault else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message=fault or "running",
            hardware_id=main[0].topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _fault(self, inputs: Sequence[Input], main: Sequence[Input], is_failing: bool) -> str:
        if unknown := next((source for source in inputs if source.missing_type), None):
            return f"{unknown.topic} carries {unknown.missing_type}, which is not installed"
        if time.monotonic() - self._heard_at > STALE_AFTER_S:
            offered = [source for source in main if source.has_publisher()]
            return (
                f"no input on {', '.join(source.topic for source in offered or main)}: "
                f"{NO_MESSAGES if offered else NO_PUBLISHER}. "
                f"Image topics that exist: {', '.join(self._image_topics()) or 'none'}"
            )
        if is_failing:
            return "dropping frames that cannot be processed"
        return self._backend.reason if self._backend.failures else ""

    def _image_topics(self) -> list[str]:
        own = {publisher.topic_name for publisher in self._node.publishers}
        return [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if topic not in own
            and any(kind.endswith(("Image", "Packet", "Video")) for kind in kinds)
            and self._node.count_publishers(topic)
        ]
