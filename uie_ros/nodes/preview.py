"""Small JPEGs for the topside, made and sent on a thread of their own."""

import time
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from uie_ros import parameters
from uie_ros.io.images import reduced
from uie_ros.io.messages import jpeg_fields
from uie_ros.nodes.running import ConfiguredNode
from uie_ros.nodes.worker import Worker

Draw = Callable[[], NDArray[Any]]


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
        is_paid_for = waited_s * self._node.setting(parameters.PREVIEW_KBIT_S) >= self._kilobits
        return is_paid_for and waited_s * self._node.setting(parameters.PREVIEW_HZ) >= 1

    def offer(self, header: Any, draw: Draw) -> None:
        if self.is_wanted():
            self._sent_at = time.monotonic()
            self._sender.submit((header, draw))

    def stop(self) -> None:
        self._sender.stop()

    def _send(self, job: tuple[Any, Draw]) -> None:
        header, draw = job
        picture = reduced(draw(), self._node.setting(parameters.PREVIEW_WIDTH))
        fields = jpeg_fields(picture, self._node.setting(parameters.PREVIEW_QUALITY))
        self._kilobits = len(fields["data"]) / 125
        self._publisher.publish(CompressedImage(header=header, **fields))
