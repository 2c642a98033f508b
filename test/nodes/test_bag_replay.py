import time

import numpy as np
import pytest
from bag_samples import (
    ROS2,
    START_NS,
    STEP_NS,
    contents,
    cut,
    packed,
    raw,
    record,
    scene,
    side_scan,
    video_packets,
)
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.convert.converter import default_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from uie_ros.io.formats import open_recording
from uie_ros.messages.images import picture_of, seconds_of
from uie_ros.nodes.playback import Playback
from uie_ros.offline.process import process_recording


def test_the_live_nodes_give_what_uie_process_gives(rig, tmp_path):
    frames = [("/bow/image/compressed", 20 * n, packed(scene(n), 2 * n)) for n in range(7)]
    source = record(tmp_path / "in", [*frames, *side_scan()], "sqlite3 humble")
    process_recording(source, tmp_path / "out")
    written = contents(tmp_path / "out")
    jpegs = rig.listen("camera/image_enhanced/compressed", CompressedImage)
    labels = []
    rig.node.create_subscription(Image, "sonar/labels", labels.append, 1000)
    names = {f"{rig.namespace}/{rig.start(name).name}" for name in ("enhancer_node", "sonar_node")}
    # A node that has not yet found this one would send its first results to nobody.
    rig.until(lambda: names <= {report.status[0].name for report in rig.reports})
    rig.start("replay_node", source=str(source), rate=5)
    rig.until(lambda: len(jpegs) == 7 and len(labels) == 140)
    for live, topic in ((jpegs, "/bow/image_enhanced/compressed"), (labels, "/sonar/labels")):
        ours = [(seconds_of(row[2].header), bytes(row[2].data)) for row in written[topic]]
        assert [(seconds_of(one.header), bytes(one.data)) for one in live] == ours


def test_a_cut_ros1_bag_loops_at_its_rate_with_its_clock(rig, tmp_path):
    cut(source := record(tmp_path / "dive", form="ros1"), 0.3)
    frames, ticks = rig.listen("camera/image_raw"), rig.listen("/clock", Clock)
    rig.start("replay_node", source=str(source), rate=2, loop=True)
    rig.until(lambda: frames)
    started = time.monotonic()
    rig.until(lambda: len(frames) >= 10)
    assert time.monotonic() - started > 0.3
    steps = [round((seconds_of(one.header) * 1e9 - START_NS) / STEP_NS) for one in frames]
    assert steps[:10] == [*range(8), 0, 1]
    times = {one.clock.sec * 10**9 + one.clock.nanosec - START_NS for one in ticks}
    assert (min(times), max(times)) == (0, 7 * STEP_NS)
    assert any(one % STEP_NS for one in times)  # it runs between the frames too


def test_video_plays_as_frames_though_nothing_takes_the_sonar(rig, tmp_path):
    packets = video_packets([scene(index) for index in range(6)])
    messages = [("/bow/h264", at, packed(data, n, "h264")) for at, (n, data) in enumerate(packets)]
    source = record(tmp_path / "dive", [*messages, *list(side_scan())[:9]], "mcap zstd")
    frames = rig.listen("front/image")
    node = rig.start("replay_node", "camera/image_raw:=front/image", source=str(source))
    rig.until(lambda: node.has_ended() and len(frames) == 6)
    assert [one.header.stamp.nanosec / STEP_NS for one in frames] == pytest.approx(range(6))


def test_every_camera_plays_with_its_calibration_and_the_transforms(rig, tmp_path):
    left, right = (f"{rig.namespace}/{side}" for side in ("left", "right"))
    info, mount = (
        default_message(ROS2, name)
        for name in ("sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage")
    )
    mount.transforms = [default_message(ROS2, "geometry_msgs/msg/TransformStamped")]
    info.k[0], mount.transforms[0].child_frame_id = 500, "bow"
    messages = [(f"{rig.namespace}/tf_static", 0, mount)]
    for index in range(3):
        messages += [(f"{left}/image_raw", index, raw(scene(index), index))]
        messages += [(f"{right}/image_raw/compressed", index, packed(scene(9), index))]
        messages += [(f"{side}/camera_info", index, info) for side in (left, right)]
    frames = [rig.listen(f"{name}/image_raw") for name in ("camera", left, right)]
    infos = [rig.listen(f"{name}/camera_info", CameraInfo) for name in ("camera", left, right)]
    rig.start("replay_node", source=str(record(tmp_path / "dive", messages)), loop=True)
    rig.until(lambda: all(len(one) >= 3 for one in frames + infos))
    for received, expected in zip(frames, (1, 1, 9), strict=True):
        second = next(one for one in received if one.header.stamp.nanosec == STEP_NS)
        assert np.abs(picture_of(second) - scene(expected).astype(int)).mean() < 4
    assert {one[0].k[0] for one in infos} == {500}
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    mounts = rig.listen("tf_static", pytest.importorskip("tf2_msgs.msg").TFMessage, latched)
    rig.until(lambda: mounts)
    assert mounts[0].transforms[0].child_frame_id == "bow"


def test_the_nearest_camera_plays_on_the_input_and_what_is_left_is_named(tmp_path, caplog):
    names = ("/aft/image_raw", "/camera/image_rect", "/a/sonar/image", "/b/sonar/image")
    bag = record(tmp_path / "dive", [(name, 0, raw(scene(n))) for n, name in enumerate(names)])
    with open_recording(bag) as recording:
        playback = Playback(recording, lambda name: "/" + name.lstrip("/"), lambda name: True)
        sent = {topic: content for *_, topic, content in playback.messages(0)}
        assert (picture_of(sent["camera/image_raw"]) == scene(1)).all()
        assert "/sonar/image is left out" in caplog.text
        Playback(recording, lambda name: "/front/image_raw", lambda name: True)
        assert "/camera/image_rect is left out" in caplog.text
