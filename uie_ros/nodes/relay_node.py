"""The benchmark's floor: a node that sends each image straight on."""

from rclpy.node import Node
from sensor_msgs.msg import Image

from uie_ros.messages import topics
from uie_ros.nodes.running import run


class RelayNode(Node):
    def __init__(self) -> None:
        super().__init__("relay_node")
        output = self.create_publisher(Image, topics.ENHANCED, 2)
        self.create_subscription(Image, topics.CAMERA, output.publish, 1)


def main() -> None:
    run(RelayNode)
