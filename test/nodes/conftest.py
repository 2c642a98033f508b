import time
import uuid
from contextlib import ExitStack

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from uie_ros.nodes.message_types import message_class
from uie_ros.tools.processes import node_process

PATIENCE_S = 90  # the first start compiles the kernels


class Rig:
    """A node of the test's own, beside real node processes, all on stock DDS settings."""

    def __init__(self, stack, scratch):
        self.stack, self.scratch = stack, scratch
        self.namespace = f"/t{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        stack.callback(self.node.destroy_node)
        stack.callback(self.executor.shutdown)
        self.reports = self.listen("/diagnostics", DiagnosticArray)

    def start(self, name, *remaps, namespace="", words=(), **settings):
        arguments = [
            word
            for rule in (f"__ns:={namespace or self.namespace}", *remaps)
            for word in ("-r", rule)
        ]
        child = node_process(name, settings, self.scratch, [*arguments, *map(str, words)])
        return self.stack.enter_context(child)

    def listen(self, topic, kind=Image, depth=100):
        received = []
        self.node.create_subscription(kind, topic, received.append, depth)
        return received

    def offer(self, topic, kind=Image, reliability=ReliabilityPolicy.RELIABLE):
        """A publisher, once the node listens to it and has been heard from."""
        qos = QoSProfile(depth=1000, reliability=reliability)
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(lambda: publisher.get_subscription_count() and self.health())
        return publisher

    def ask(self, publisher, message, answers):
        count = len(answers)
        publisher.publish(message)
        self.until(lambda: len(answers) > count)
        return answers[-1]

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        self.until(future.done)
        return future.result()

    def status(self, inside=""):
        prefix = f"{self.namespace}/{inside}"
        ours = [r.status[0] for r in self.reports if r.status[0].name.startswith(prefix)]
        return ours[-1] if ours else None

    def health(self):
        return {pair.key: pair.value for pair in self.status().values} if self.status() else {}

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, [p.read_text() for p in self.scratch.glob("*.log")]
            self.executor.spin_once(0.02)

    def pause(self, seconds):
        """For tests in which time itself is the input. To wait for something, use `until`."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)


@pytest.fixture(scope="session")
def ros():
    rclpy.init()
    yield
    rclpy.try_shutdown()


@pytest.fixture
def driver_type():
    def find(name):
        if name in ("Image", "CompressedImage"):
            return message_class(f"sensor_msgs/{name}")
        pytest.importorskip("driver_test_msgs", reason="`make test` builds it, given CMake")
        return message_class(f"driver_test_msgs/{name}")

    return find


@pytest.fixture
def rig(ros, tmp_path):
    with ExitStack() as stack:
        yield Rig(stack, tmp_path)
