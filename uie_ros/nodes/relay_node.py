"""The benchmark's floor: a node that sends each image straight on."""

from rclpy.node import Node
from sensor_msgs.msg import Image

from uie_ros.messages import topics
from uie_ros.nodes.running import AT_EXIT, run


class RelayNode(Node):
    def __init__(self) -> None:
        super().__init__("relay_node")
        AT_EXIT.callback(self.destroy_node)  # or DDS keeps the next node waiting out its lease
        output = self.create_publisher(Image, topics.ENHANCED, 2)
        self.create_subscription(Image, topics.CAMERA, output.publish, 1)


def main() -> None:
    run(RelayNode)
