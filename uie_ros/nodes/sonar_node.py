"""`sonar_node`: side-scan pings or waterfalls in; labels, pictures and contacts out."""

import time
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from uie_ros import parameters
from uie_ros.messages import topics
from uie_ros.messages.images import picture_of
from uie_ros.nodes.inputs import ImageInput, Input
from uie_ros.nodes.message_types import message_class, message_of
from uie_ros.nodes.processing import ProcessingNode
from uie_ros.nodes.running import run
from uie_ros.pipeline.sonar import OUTPUT_TYPES, SonarStage

MOST_PINGS = 10_000  # that may wait: minutes of them
SPORADIC = (topics.RANGE, topics.FIX)  # sent on a change; heard only at the surface
KEPT_CONTACTS = 1000  # for an RViz that starts late
KEPT_ROWS = 1000  # for a subscriber that lags


class SonarNode(ProcessingNode):
    def __init__(self) -> None:
        super().__init__("sonar_node")
        self._stage = SonarStage(self.settings, self._is_wanted, wait=False)
        (segment := self._stage.segmenter).warm_up()
        self._queue = self.settings[parameters.QUEUE]
        lasting = QoSProfile(depth=KEPT_CONTACTS, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        qos = {
            topics.LABELS: max(KEPT_ROWS, self._queue),
            topics.CONTACTS: lasting,
            topics.MARKERS: lasting,
        }
        self._outputs = {
            topic: self.create_publisher(message_class(kind), topic, qos.get(topic, self._queue))
            for topic, kind in OUTPUT_TYPES.items()
        }
        self.start(self._process, segment.bundle, segment.backend, topics.SONAR_PREVIEW)
        for topic in topics.NAVIGATION:
            take = partial(self._stage.feed.navigation.take, topic)
            source = Input(self, topic, MOST_PINGS, take, is_sporadic=topic in SPORADIC)
            self.follow(source, is_main=False)
        for topic in topics.SONAR_INPUTS:
            kind = ImageInput if topic == topics.SONAR else Input
            depth = self._queue if topic == topics.SONAR else MOST_PINGS
            self.follow(kind(self, topic, depth, partial(self._receive, topic, depth)))

    def _is_wanted(self, topic: str) -> bool:
        is_previewed = topic == topics.OVERLAY and self.preview.is_wanted()
        return is_previewed or self._outputs[topic].get_subscription_count() > 0

    def _receive(self, topic: str, depth: int, message: Any) -> None:
        self.worker.submit((topic, message, time.monotonic()), depth, topic)

    def look(self) -> None:
        super().look()
        if self._stage.is_due(now_s := time.monotonic()):
            self.worker.when_idle(lambda: self._publish(self._stage.tick(now_s)))

    def _process(self, job: tuple[str, Any, float]) -> None:
        self._publish(self._stage.take(*job))

    def _publish(self, outputs: list[Any]) -> None:
        for topic, fields in outputs:
            publisher = self._outputs[topic]
            publisher.publish(message := message_of(publisher.msg_type, fields))
            if topic == topics.OVERLAY:
                self.preview.offer(message.header, partial(picture_of, message))


def main() -> None:
    run(SonarNode)
