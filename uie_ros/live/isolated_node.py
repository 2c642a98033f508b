"""A node of this process that, like the processes that it starts, stays on this machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from uie_ros.io.dds import profile_settings
from uie_ros.live.isolation import isolated_environment


@contextmanager
def isolated_node(name: str, scratch: Path) -> Iterator[Node]:
    environment = isolated_environment(os.environ, scratch)
    os.environ.clear()
    os.environ.update(environment | profile_settings(environment))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
