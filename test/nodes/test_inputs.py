"""Which topic, form and QoS a node takes, and what its diagnostics say of them."""

import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from samples import frame, image, jpeg_image
from sensor_msgs.msg import CompressedImage, Range

from uie_ros import Segmenter
from uie_ros.messages.images import picture_of
from uie_ros.nodes import inputs, processing
from uie_ros.nodes.worker import OVERTAKEN, Worker
from uie_ros.simulation.dive import waterfall


@pytest.fixture
def listener(rig):
    """A node in this process, whose sides are swapped by remapping."""
    rules = ["--ros-args", "-r", "port:=starboard", "-r", "starboard:=port"]
    node = Node("listener", namespace=rig.namespace, cli_args=rules)
    rig.stack.callback(node.destroy_node)
    rig.executor.add_node(node)
    rig.stack.callback(rig.executor.remove_node, node)
    return node


def test_a_slow_waterfall_is_taken_raw_though_its_jpeg_comes_first(rig):
    rig.start("sonar_node")
    results, raw = rig.listen("sonar/labels"), rig.offer("sonar/image_raw")
    jpeg = rig.offer("sonar/image_raw/compressed", CompressedImage)
    grey = waterfall(pings=128, samples=200)[0]
    jpeg.publish(jpeg_image(grey, 20, header=image(grey, 5).header))
    labels = picture_of(rig.ask(raw, image(grey, 5), results))
    rig.ask(raw, image(grey, 6), results)
    assert [one.header.stamp.sec for one in results] == [5, 6]
    assert np.array_equal(labels, Segmenter()(grey))


def test_swapped_names_are_remapped_once_and_a_latched_setting_is_heard(rig, listener):
    latched, heard = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL), []
    for name, metres in (("port", 1.0), ("starboard", 2.0)):
        rig.node.create_publisher(Range, name, latched).publish(Range(range=metres))
    source = inputs.Input(listener, "port", 1, heard.append, is_sporadic=True)
    rig.until(lambda: source.follow() or heard)
    assert (source.topic, heard[0].range) == (f"{rig.namespace}/starboard", 2)


def test_diagnostics_name_a_silent_input_a_full_queue_and_a_hang(rig, listener, monkeypatch):
    monkeypatch.setattr(inputs, "STALE_AFTER_S", 0.3)
    monkeypatch.setattr(processing, "STUCK_AFTER_S", 0.3)
    hang_until, segment = [0.0], Segmenter()

    def process(message):
        while time.monotonic() < hang_until[0]:
            time.sleep(0.01)

    worker = Worker(process)
    rig.stack.callback(worker.stop)
    state = processing.Health(listener, worker, segment.bundle, segment.backend, ())
    sources = {inputs.Input(listener, name, 1, worker.submit): True for name in ("bow", "keel")}
    bow, keel = (rig.node.create_publisher(Range, name, 1) for name in ("bow", "keel"))

    def says(words, *publishers):
        for source in sources:
            source.follow()
        for publisher in publishers:
            publisher.publish(Range())
        return words in state.status(sources).message

    assert says("no input on")
    rig.until(lambda: says("running", bow, keel) and not any(s.silence_s() for s in sources))
    rig.until(lambda: says("", bow, keel) and worker.received > 10)
    rig.until(lambda: says("keel has been silent", bow))
    rig.pause(1)
    heard = worker.received
    keel.publish(Range())
    rig.until(lambda: worker.received > heard)
    rig.pause(0.5)
    assert all(source.silence_s() for source in sources)  # an outage is not its period
    hang_until[0] = time.monotonic() + 60
    try:
        rig.until(lambda: says(OVERTAKEN, bow))
        rig.until(lambda: says("one message has taken", bow))
        assert state.status(sources).level == DiagnosticStatus.ERROR
    finally:
        hang_until[0] = 0


def test_a_camera_that_outruns_the_node_is_no_fault(rig):
    rig.start("enhancer_node")
    camera = rig.offer("camera/image_raw")
    message = image(frame())

    def has_skipped():
        for _ in range(5):
            camera.publish(message)
        return rig.health()["dropped"] != "0"

    rig.until(has_skipped)
    assert rig.status().message == "running"
