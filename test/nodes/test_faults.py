"""A node must outlive each of these."""

import os
import signal
import subprocess
import sys
import time
from fractions import Fraction

import numpy as np
import psutil
import pytest
from bag_samples import record
from faults import bad_frames, odd_frames, stalling_subscriber
from rclpy.qos import qos_profile_sensor_data
from samples import frame, gap, image, noise
from sensor_msgs.msg import CompressedImage

from uie_ros import Enhancer, UieError
from uie_ros.io.exports.video import write_video
from uie_ros.messages.images import picture_of, seconds_of
from uie_ros.nodes.dds import profile_settings

SIZE = (160, 120)
SMALL = frame(size=SIZE)
FAILING_GPU = """
from uie_ros.runtime import backends
load, calls = backends._load, []
def failing(backend, bundle, threads):
    runner = load("cpu" if backend == "cuda" else backend, bundle, threads)
    def run(inputs):
        if "frame" in inputs and inputs["frame"].shape[0] == 77:
            raise RuntimeError("the GPU fell off the bus")
        return runner(inputs)
    return run if backend == "cuda" else runner
backends._load = failing
"""


@pytest.fixture
def camera(rig):
    """A running enhancer_node, its input and its results."""
    node, results = rig.start("enhancer_node"), rig.listen("camera/image_enhanced")
    return node, rig.offer("camera/image_raw"), results


def test_garbage_and_changes_of_size_encoding_and_stamp(rig, camera):
    _, publisher, results = camera
    for count, message in enumerate(bad_frames(SIZE), 1):
        publisher.publish(message)
        rig.until(lambda count=count: rig.health()["dropped"] == str(count))
    for message in odd_frames(SIZE):
        result = rig.ask(publisher, message, results)
        assert (result.header, result.width) == (message.header, message.width)
    assert gap(picture_of(rig.ask(publisher, image(SMALL, 9), results)), Enhancer()(SMALL)) <= 1


def test_input_faster_than_the_node_ends_with_the_newest_frame(rig, camera):
    _, publisher, results = camera
    for second in range(300):
        publisher.publish(image(SMALL, second))
    rig.until(lambda: results and results[-1].header.stamp.sec == 299)
    seconds = [one.header.stamp.sec for one in results]
    assert seconds == sorted(set(seconds))


def test_a_stalled_subscriber_holds_up_nothing(rig, monkeypatch):
    """With the profile that launch gives: it can pin all of the stock shared memory."""
    for name, value in profile_settings(os.environ).items():
        monkeypatch.setenv(name, value)
    rig.start("enhancer_node")
    results, publisher = rig.listen("camera/image_enhanced"), rig.offer("camera/image_raw")
    topics = [f"{rig.namespace}/camera/image_{end}" for end in ("enhanced", "preview/compressed")]
    with stalling_subscriber(*topics) as process:
        while psutil.Process(process.pid).status() != psutil.STATUS_STOPPED:
            rig.ask(publisher, image(SMALL), results)
        for second in range(60):
            assert rig.ask(publisher, image(frame(), second), results).header.stamp.sec == second


def test_a_driver_that_is_killed_and_comes_back(rig, tmp_path):
    with write_video(tmp_path / "a.mp4", Fraction(10)) as writer:
        for index in range(5):
            writer.write(index / 10, SMALL)
    rig.start("enhancer_node")
    results = rig.listen("camera/image_enhanced")
    for _ in range(2):
        started_s = time.time()  # a replay stamps its frames with the time of play
        driver = rig.start("replay_node", source=str(tmp_path / "a.mp4"), loop=True)
        rig.until(lambda since=started_s: sum(seconds_of(r.header) > since for r in results) > 3)
        driver.process.kill()
        driver.process.wait()


def test_a_backend_that_fails_mid_mission_is_left_and_named(rig, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAILING_GPU)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), os.pathsep)
    rig.start("enhancer_node")
    results, publisher = rig.listen("camera/image_enhanced"), rig.offer("camera/image_raw")
    assert rig.health()["backend"] == "cuda"
    assert rig.ask(publisher, image(frame(size=(99, 77))), results).height == 77
    rig.until(lambda: rig.health()["backend"] == "cpu")
    assert "fell off the bus" in rig.status().message


def test_a_node_works_where_no_home_log_or_cache_can_be_written(rig, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    for name in ("NUMBA_CACHE_DIR", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "a file"))
    for name in ("ROS_LOG_DIR", "ROS_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    node = rig.start("enhancer_node")
    results, publisher = rig.listen("camera/image_enhanced"), rig.offer("camera/image_raw")
    assert gap(picture_of(rig.ask(publisher, image(SMALL), results)), Enhancer()(SMALL)) <= 1
    assert "set ROS_LOG_DIR" in node.log.read_text()


@pytest.mark.parametrize(
    ("name", "module", "text", "cause"),
    [
        ("enhancer_node", "cv2", "raise ImportError('libGL.so.1: cannot open')", "cv2.*libGL"),
        ("sonar_node", "coverage", "__version__ = '6.2'", "coverage>=7"),
        *(
            (
                "replay_node",
                "sitecustomize",
                f"import sys; sys.modules[{one!r}] = None",
                f"install.*{one}",
            )
            for one in ("rosbags", "mcap", "zstandard", "lz4")
        ),
    ],
)
def test_a_missing_or_broken_library_is_named_in_a_line(
    rig, tmp_path, monkeypatch, name, module, text, cause
):
    settings = (
        {"source": str(record(tmp_path / "dive", form="mcap zstd"))} if "replay" in name else {}
    )
    (tmp_path / f"{module}.py").write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), os.pathsep)
    node = rig.start(name, **settings)
    with pytest.raises(UieError, match=cause):
        rig.until(node.has_ended)
    assert "Traceback" not in node.log.read_text()


@pytest.mark.parametrize("name", ["enhancer_node", "sonar_node"])
@pytest.mark.parametrize("loaded_mb", [40, 60, 100, None])
def test_ctrl_c_leaves_no_traceback(rig, name, loaded_mb):
    """During the imports, and once the node runs."""
    node = rig.start(name)
    rig.until(
        (lambda: psutil.Process(node.process.pid).memory_info().rss > 1e6 * loaded_mb)
        if loaded_mb
        else rig.health
    )
    node.process.send_signal(signal.SIGINT)
    assert node.process.wait(60) == 0
    assert "Traceback" not in node.log.read_text()


def test_two_cameras_side_by_side(rig):
    waters = {"bow": "blue", "keel": "dark"}
    for name in waters:
        rig.start("enhancer_node", namespace=f"{rig.namespace}/{name}")
    ends = {
        n: (rig.listen(f"{n}/camera/image_enhanced"), rig.offer(f"{n}/camera/image_raw"))
        for n in waters
    }
    for name, (results, publisher) in ends.items():
        rig.until(lambda name=name: rig.status(name))
        result = rig.ask(publisher, image(frame(waters[name])), results)
        assert gap(picture_of(result), Enhancer()(frame(waters[name]))) <= 1


def test_no_input_names_the_causes_and_the_topics_that_exist(rig):
    rig.node.create_publisher(CompressedImage, "front/image/compressed", 1)
    rig.start("enhancer_node")
    rig.until(lambda: rig.health() and "front/image/compressed" in rig.status().message)
    assert "ROS_DOMAIN_ID" in rig.status().message
    assert "image_enhanced" not in rig.status().message
    rig.offer("camera/image_raw")
    rig.until(lambda: "DDS buffers" in rig.status().message)


@pytest.mark.parametrize(
    ("name", "source", "preview"),
    [
        ("enhancer_node", "camera/image_raw", "camera/image_preview/compressed"),
        ("sonar_node", "sonar/image_raw", "sonar/preview/compressed"),
    ],
)
def test_previews_keep_to_their_size_and_their_bit_rate(rig, name, source, preview):
    rig.start(name, preview_width=200, preview_hz=60, preview_kbit_s=200)
    previews, publisher = (
        rig.listen(preview, CompressedImage, qos_profile_sensor_data),
        rig.offer(source),
    )
    started = time.monotonic()
    while len(previews) < 4:
        publisher.publish(image(noise((200, 400), 100, 40)))
        rig.pause(0.03)
    assert {picture_of(one).shape for one in previews} == {(100, 200, 3)}
    assert (
        np.sum([len(one.data) for one in previews[:-1]]) / 125 / (time.monotonic() - started) <= 200
    )


def test_the_benchmarks_relay_leaves_dds_before_the_next_node_is_timed():
    program = (
        "from uie_ros.nodes.relay_node import RelayNode, run; "
        "RelayNode.destroy_node = lambda node: print('left'); run(RelayNode, lambda node: None)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "left\n"
