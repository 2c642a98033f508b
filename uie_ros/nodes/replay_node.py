"""`replay_node`: videos, pictures and XTF files, played on the input topics in their own time."""

import time
from itertools import chain
from pathlib import Path
from typing import Any

import rclpy
from rclpy.duration import Duration
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.io import topics
from uie_ros.io.images import as_grey, as_rgb
from uie_ros.io.messages import image_fields
from uie_ros.io.ping_playback import played
from uie_ros.io.recordings import Recording, kind_of
from uie_ros.io.sonar_sources import is_xtf
from uie_ros.io.xtf import XtfReader
from uie_ros.nodes.message_types import message_class, message_of
from uie_ros.nodes.running import ConfiguredNode, run
from uie_ros.sonar.overlay import displayed

SETTLE_S = 0.5  # discovery is not mutual at once


class ReplayNode(ConfiguredNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("replay_node", parameters.REPLAY_NODE, **options)
        sources = [Path(name).expanduser() for name in self.setting(parameters.SOURCE) if name]
        if not sources:
            raise InputError("nothing to play: set the parameter source to a video or a folder")
        kind = self.setting(parameters.KIND)
        self._lines = [XtfReader(path) for path in sources if is_xtf(path)]
        if self._lines:
            self._offer_pings()
            return
        self._kind = kind_of(sources[0]) if kind == "auto" else kind
        self._recording = Recording(sources, self.setting(parameters.STILL_HZ))
        topic = topics.CAMERA if self._kind == "camera" else topics.SONAR
        self._publisher = self.create_publisher(Image, topic, 10)

    def _offer_pings(self) -> None:
        kinds = {one.topic: one.type_name for one in played(chain(*self._lines))}
        self._outputs = {
            topic: self.create_publisher(message_class(kind), topic, 1000)
            for topic, kind in kinds.items()
        }
        self._publisher = self._outputs.get(topics.STARBOARD) or self._outputs[topics.PORT]

    def _play_pings(self) -> None:
        """Stamps keep the file's own spacing at any rate, so that the results do too."""
        started, first_stamp = time.monotonic(), self.get_clock().now()
        for one in played(chain(*self._lines)):
            stamp = first_stamp + Duration(nanoseconds=round(one.stamp_s * 1e9))
            fields = {"header": Header(stamp=stamp.to_msg(), frame_id=one.frame_id), **one.fields}
            self._spin_until(started + one.due_s / self.setting(parameters.RATE))
            publisher = self._outputs[one.topic]
            publisher.publish(message_of(publisher.msg_type, fields))

    def play(self) -> None:
        self.get_logger().info(f"waiting for a subscriber to {self._publisher.topic_name}")
        while self._listeners() < self.setting(parameters.SUBSCRIBERS):
            rclpy.spin_once(self, timeout_sec=0.05)
        self._spin_until(time.monotonic() + SETTLE_S)
        play_once = self._play_pings if self._lines else self._play_once
        self.get_logger().info("playing")
        play_once()
        while self.setting(parameters.LOOP):
            play_once()
        self._publisher.wait_for_all_acked(Duration(seconds=5))
        self._spin_until(time.monotonic() + SETTLE_S)

    def _listeners(self) -> int:
        """RViz does not count: it may be up well before the node that does the work."""
        listeners = self.get_subscriptions_info_by_topic(self._publisher.topic_name)
        viewers = sum(info.node_name.startswith("rviz") for info in listeners)
        return max(self._publisher.get_subscription_count() - viewers, 0)

    def _play_once(self) -> None:
        rate = self.setting(parameters.RATE)
        started, first_stamp = time.monotonic(), self.get_clock().now()
        for time_s, picture in self._recording:
            shown = as_rgb(picture) if self._kind == "camera" else displayed(as_grey(picture))
            stamp = first_stamp + Duration(nanoseconds=round(time_s / rate * 1e9))
            header = Header(stamp=stamp.to_msg(), frame_id=self._kind)
            message = Image(header=header, **image_fields(shown))
            self._spin_until(started + time_s / rate)
            self._publisher.publish(message)
        if self.setting(parameters.LOOP):
            self._spin_until(started + self._recording.duration_s / rate)

    def _spin_until(self, deadline: float) -> None:
        while (left_s := deadline - time.monotonic()) > 0:
            rclpy.spin_once(self, timeout_sec=left_s)


def main() -> None:
    run(ReplayNode, ReplayNode.play)
