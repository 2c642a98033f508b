"""A processing node's state, with the likely cause of what is amiss."""

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from uie_ros.nodes.inputs import Input
from uie_ros.nodes.worker import Worker
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import Bundle

STUCK_AFTER_S = 5.0  # beyond twice the mean time a frame
STUCK = "the backend hangs, a subscriber holds up publishing, or the method is too slow"
NO_PUBLISHER = "the driver is not running, the topic's name is wrong, or ROS_DOMAIN_ID differs"
NO_MESSAGES = (
    "it has a publisher, so the driver is paused, or its frames are too large for the DDS buffers "
    "(see `uie doctor`)"
)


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
