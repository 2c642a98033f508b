"""`sonar_node`: side-scan waterfalls in, label masks out."""

from typing import Any

from sensor_msgs.msg import Image

from uie_ros import parameters
from uie_ros.io import topics
from uie_ros.io.images import as_grey
from uie_ros.io.messages import picture_of
from uie_ros.nodes.processing import ProcessingNode, publish_picture
from uie_ros.nodes.running import run
from uie_ros.sonar.overlay import displayed, overlay
from uie_ros.sonar.segmenter import Segmenter


class SonarNode(ProcessingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("sonar_node", parameters.SONAR_NODE, **options)
        self._segment = segment = Segmenter(
            self.setting(parameters.METHOD),
            self.setting(parameters.SONAR_MODEL),
            self.setting(parameters.BACKEND),
            self.setting(parameters.LAYOUT),
            threads=self.setting(parameters.THREADS),
        )
        segment.warm_up()
        depth = self.setting(parameters.QUEUE)
        self._labels = self.create_publisher(Image, topics.LABELS, depth)
        self._waterfall = self.create_publisher(Image, topics.WATERFALL, depth)
        self._overlay = self.create_publisher(Image, topics.OVERLAY, depth)
        self.listen(topics.SONAR, depth, self._process, segment.bundle, segment.backend)

    def _process(self, message: Any) -> None:
        waterfall = as_grey(picture_of(message))
        labels = self._segment(waterfall)
        publish_picture(self._labels, message.header, lambda: labels)
        publish_picture(self._waterfall, message.header, lambda: displayed(waterfall))
        publish_picture(self._overlay, message.header, lambda: overlay(waterfall, labels))


def main() -> None:
    run(SonarNode)
