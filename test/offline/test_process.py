import os
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import cv2
import psutil
import pytest
import yaml
from bag_samples import (
    ROS1,
    ROS2,
    contents,
    cut,
    dive,
    header,
    make,
    packed,
    raw,
    record,
    scene,
    side_scan,
    storage_of,
    video_packets,
)
from distributed import LocalCluster
from rclpy.serialization import deserialize_message
from rosbags.convert.converter import default_message
from rosbags.typesys import get_types_from_msg
from samples import gap
from sensor_msgs.msg import Image

from uie_ros import Enhancer, UieError
from uie_ros.messages.images import picture_of, seconds_of
from uie_ros.messages.navigation import Navigation
from uie_ros.offline.origins import is_done
from uie_ros.offline.process import process_recording
from uie_ros.parameters import Settings


def serialised(path):
    return {topic: [row[:2] for row in rows] for topic, rows in contents(path).items()}


@pytest.mark.parametrize(("form", "storage"), [("sqlite3 humble", "mcap"), ("ros1", "sqlite3")])
def test_originals_are_kept_and_each_frame_is_enhanced_beside_its_own(tmp_path, form, storage):
    source = record(tmp_path / "in", dive(8, ROS1 if form == "ros1" else ROS2), form)
    outcome = process_recording(source, tmp_path / "50% #1?", Settings(storage=storage))
    assert outcome == (16, {"/cam/image_enhanced": 8}, [], [])
    found = serialised((tmp_path / "50% #1?").rename(tmp_path / "out"))
    enhanced = found.pop("/cam/image_enhanced")
    assert found == serialised(record(tmp_path / "plain", dive(8)))
    enhance = Enhancer()
    for (time_ns, data), original in zip(enhanced, found["/cam/image_raw"], strict=True):
        before, after = (deserialize_message(one, Image) for one in (original[1], data))
        assert (time_ns, after.header) == (original[0], before.header)
        assert gap(picture_of(after), enhance(picture_of(before), seconds_of(before.header))) == 0


def test_the_bag_has_what_humble_and_jazzy_ask_of_it(tmp_path):
    """The keys of rosbag2's YAML decoders, and the columns of its queries."""
    ROS2.register(get_types_from_msg("int8 x", "own/msg/Secret"))
    messages = [*dive(1), ("/own", 0, make("own/Secret", x=1))]
    source = record(tmp_path / "in", messages, "sqlite3 humble")
    policies = ("history", "reliability", "durability", "liveliness")
    offered = dict(
        zip(policies, ("unknown", "reliable", "transient_local", "automatic"), strict=True)
    )
    offered |= {
        name: {"sec": 0, "nsec": 0}
        for name in ("deadline", "lifespan", "liveliness_lease_duration")
    }
    offered |= {"depth": 0, "avoid_ros_namespace_conventions": False}
    with closing(sqlite3.connect(storage_of(source))) as database, database:
        database.execute("UPDATE topics SET offered_qos_profiles = ?", [yaml.dump([offered])])
    process_recording(source, tmp_path / "out")
    info = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text())
    info = info["rosbag2_bagfile_information"]
    assert (info["version"], info["storage_identifier"], info["message_count"]) == (8, "sqlite3", 4)
    assert {"compression_format", "compression_mode", "custom_data", "ros_distro"} < info.keys()
    assert info["files"][0].keys() == {"path", "starting_time", "duration", "message_count"}
    topic = info["topics_with_message_count"][2]["topic_metadata"]
    assert (topic["name"], topic["type_description_hash"]) == ("/own", "")
    numbered = offered | dict(zip(policies, (3, 1, 1, 1), strict=True))  # Humble knows no names
    assert yaml.safe_load(topic["offered_qos_profiles"]) == [numbered]
    with closing(sqlite3.connect(tmp_path / "out" / info["relative_file_paths"][0])) as database:
        assert database.execute("SELECT metadata_version FROM metadata").fetchall() == [(8,)]
        defined = database.execute("SELECT topic_type FROM message_definitions").fetchall()
    assert defined == [("sensor_msgs/msg/Image",), ("std_msgs/msg/String",)]


def test_each_camera_gets_a_topic_of_its_own_and_of_its_kind(tmp_path):
    packets = video_packets([scene(index) for index in range(6)])
    messages = [
        ("/bow/image/h264", at, packed(data, n, "h264")) for at, (n, data) in enumerate(packets)
    ]
    for topic in ("/left", "/right", "/aft/image", "/aft/image_raw", "/aft/image_enhanced"):
        messages.append((topic, 6, raw(scene(0))))
    messages.append(("/down/image/compressed", 6, packed(scene(0))))
    outcome = process_recording(record(tmp_path / "in", messages), tmp_path / "out")
    assert outcome.added == {
        "/bow/image_enhanced/compressed": 6,
        "/left_enhanced": 1,
        "/right_enhanced": 1,
        "/aft/image_enhanced_2": 1,
        "/aft/enhanced_image": 1,
        "/down/image_enhanced/compressed": 1,
    }
    _, _, last = contents(tmp_path / "out")["/bow/image_enhanced/compressed"][-1]
    assert (seconds_of(last.header), picture_of(last).shape) == (seconds_of(header(5)), (64, 96, 3))


def test_a_bad_message_is_kept_skipped_and_counted(tmp_path):
    frames = [packed(scene(0)), packed(b"no picture"), packed(b""), packed(scene(3))]
    source = record(tmp_path / "in", [("/cam", index, one) for index, one in enumerate(frames)])
    kept, added, problems, _ = process_recording(source, tmp_path / "out")
    assert (kept, [*added.values()]) == (4, [2])
    cause = "cannot read the picture: not a whole picture in a known format"
    assert problems == [f"skipped 2 on /cam: {cause}"]


def test_a_bag_with_nothing_to_work_on_is_refused_with_its_topics(uie, tmp_path):
    messages = [("/cam", 0, packed(b"no picture")), ("/log", 0, make("std_msgs/String", data=""))]
    result = uie("process", record(tmp_path / "in", messages), "-o", "out")
    assert (result.returncode, result.stdout) == (1, "")
    assert "/log (std_msgs/msg/String, 1 message)" in result.stderr
    assert "not a whole picture" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_only_an_earlier_bag_is_replaced_and_only_when_asked(tmp_path):
    source = record(tmp_path / "dives/in", dive(2))
    process_recording(source, tmp_path / "out")
    with pytest.raises(UieError, match="--overwrite"):
        process_recording(source, tmp_path / "out")
    process_recording(source, tmp_path / "out", overwrite=True)
    (tmp_path / "out/notes.txt").write_text("mine")
    for given, output in [(source, "out"), (source, "dives"), (storage_of(source), "dives/in")]:
        with pytest.raises(UieError, match=r"not just a ROS 2 bag|holds the input"):
            process_recording(given, tmp_path / output, overwrite=True)


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_full_disk_leaves_nothing(uie, tmp_path, storage):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    source = record(tmp_path / "in")
    result = uie("process", source, "-o", "out", "--storage", storage, preexec_fn=limit)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("bags", [["in"], ["in", "twin"]])
def test_nothing_listens_beyond_loopback_and_ctrl_c_leaves_nothing(uie, tmp_path, bags):
    frame = packed(scene(0, (1280, 720)))
    shutil.copytree(
        record(tmp_path / "in", [("/c", n, frame) for n in range(300)]), tmp_path / "twin"
    )
    with uie("process", *bags, "-o", "out/new", wait=False) as running:
        deadline = time.monotonic() + 120
        while not [*tmp_path.glob("out/**/*.db3")] and time.monotonic() < deadline:
            time.sleep(0.01)
        family = [psutil.Process(running.pid), *psutil.Process(running.pid).children(True)]
        hosts = {socket.laddr.ip for one in family for socket in one.net_connections()}
        running.send_signal(signal.SIGINT)
        _, errors = running.communicate(timeout=60)
    assert (running.returncode, errors.strip()) == (130, "")
    assert hosts == ({"127.0.0.1"} if bags[1:] else set())
    assert [path.name for path in (tmp_path / "out").rglob("*")] in ([], ["new"])


def test_bags_on_two_workers_give_what_single_runs_give(uie, tmp_path):
    forms = {"a": "sqlite3", "b": "mcap zstd", "c": "ros1", "d": "mcap lz4"}
    sources = {name: record(tmp_path / "dives" / name, form=form) for name, form in forms.items()}
    cut(sources["d"])
    (tmp_path / "dives/bad.bag").write_text("no bag")
    first = uie("process", "dives", "-o", "out", "--workers", 2)
    assert (first.returncode, "Traceback" in first.stderr) == (1, False)
    assert all(words in first.stderr for words in ("bad.bag is not", "cut off", "1 of 5 bags"))
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [*forms]
    for name, source in sources.items():
        process_recording(source, tmp_path / "single" / name)
        assert serialised(tmp_path / "out" / name) == serialised(tmp_path / "single" / name)

    (tmp_path / "dives/bad.bag").unlink()
    shutil.rmtree(tmp_path / "out/b")
    places = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, dashboard_address=None, **places) as cluster:
        again = uie("process", "dives", "-o", "out", "--scheduler", cluster.scheduler_address)
    assert (again.returncode, again.stdout.count("skipped")) == (0, 3)
    assert serialised(tmp_path / "out/b") == serialised(tmp_path / "single/b")
    assert uie("process", "dives", "-o", "out", "--strength", 0.5).stderr.count("--overwrite") == 4


@pytest.mark.parametrize("share", [1, 0.7])
def test_other_projects_bags_are_processed_or_refused(data, tmp_path, share):
    bags = shutil.copytree(data / "bags", tmp_path / "bags", copy_function=shutil.copyfile)
    for file in bags.rglob("*.*"):
        if file.is_file() and file.suffix != ".yaml":
            cut(file, share)
    processed = set()
    for source in bags.iterdir():
        try:
            outcome = process_recording(source, tmp_path / source.name.replace(".", "_"))
            said = " ".join(outcome.problems)
            processed.add(source.name)
        except UieError as error:
            said = str(error)
        assert ("cut off" in said) == (share < 1), said
    usable = {"raw.bag", "compressed.bag", "tiny.bag", "tiny.mcap"}
    assert processed == usable | ({"images.bag"} if share == 1 else set())


def test_raw_and_compressed_give_one_picture(data, tmp_path, figure):
    for name in ("raw", "compressed"):
        process_recording(data / f"bags/{name}.bag", tmp_path / name)
    plain, jpeg = contents(tmp_path / "raw"), contents(tmp_path / "compressed")
    for camera in ("frontleft", "hand_color", "hand_mono"):
        topic = f"/spot/camera/{camera}/image_enhanced"
        first, second = (
            picture_of(plain[topic][0][2]),
            picture_of(jpeg[f"{topic}/compressed"][0][2]),
        )
        figure(f"{camera}: raw against JPEG, grey levels", cv2.absdiff(first, second).mean())
        assert cv2.absdiff(*(cv2.blur(one, (8, 8)) for one in (first, second))).mean() < 3


def test_a_name_in_another_encoding_is_printed(uie, tmp_path):
    strict = os.environ | {"PYTHONIOENCODING": "utf-8"}
    source = record(tmp_path / "in", dive(1))
    result = uie("process", source, "-o", os.fsdecode(b"pl\xe9ge"), env=strict)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_bag_that_is_not_ours_is_never_replaced(tmp_path):
    source, other = (record(tmp_path / name, dive(2)) for name in ("in", "other dive"))
    with pytest.raises(UieError, match="did not write"):
        process_recording(source, other, overwrite=True)
    assert contents(other).keys() == {"/cam/image_raw", "/log"}


def test_only_a_whole_output_of_the_same_content_is_done(tmp_path):
    first, second = (
        record(tmp_path / f"day{day}/a", [("/cam", n, raw(scene(day + n))) for n in range(9)])
        for day in (1, 2)
    )
    assert storage_of(first).stat().st_size == storage_of(second).stat().st_size
    process_recording(first, output := tmp_path / "out")
    moved = shutil.copytree(first, tmp_path / "moved", copy_function=shutil.copyfile)
    assert [is_done(output, one, Settings()) for one in (moved, second)] == [True, False]
    cut(storage_of(output))
    assert not is_done(output, first, Settings())


@pytest.mark.parametrize(
    ("raw_frames", "copy_is_grey", "output"),
    [(11, True, ""), (3, True, ""), (11, False, ""), (3, False, "/compressed")],
)
def test_of_two_forms_the_better_is_taken(tmp_path, raw_frames, copy_is_grey, output):
    copy = scene(0)[..., 1] if copy_is_grey else scene(0)
    messages = [("/c/image_raw/compressed", n, packed(copy, n)) for n in range(12)]
    messages += [("/c/image_raw", n, raw(scene(0), n)) for n in range(raw_frames)]
    outcome = process_recording(record(tmp_path / "in", messages), tmp_path / "out")
    assert list(outcome.added) == [f"/c/image_enhanced{output}"]
    assert ("fewer messages" in " ".join(outcome.problems)) == (not output)


@pytest.mark.parametrize("stamped", ["when taken", "when sent"])
def test_b_frames_come_out_in_order(tmp_path, stamped):
    pictures = [scene(0) // 4 + 12 * index for index in range(12)]
    packets = video_packets(pictures, bf="3", b_strategy="0", sc_threshold="0")
    assert packets != sorted(packets)
    messages = [
        ("/c/image_raw", at, packed(data, taken if stamped == "when taken" else at, "h264"))
        for at, (taken, data) in enumerate(packets)
    ]
    process_recording(record(tmp_path / "in", messages), tmp_path / "out", Settings(strength=0))
    results = [row[2] for row in contents(tmp_path / "out")["/c/image_enhanced/compressed"]]
    assert [seconds_of(one.header) for one in results] == [seconds_of(header(n)) for n in range(12)]
    levels = [picture_of(one).mean() for one in results]
    assert levels == pytest.approx([one.mean() for one in pictures], abs=3)


def test_a_dvl_is_an_altimeter(tmp_path):
    dvl = default_message(ROS2, "marine_acoustic_msgs/msg/Dvl")
    dvl.header, dvl.altitude, dvl.range[:] = header(0), 6.0, 7.0
    source = record(tmp_path / "in", [("/dvl", 0, dvl), *side_scan()])
    outcome = process_recording(source, tmp_path / "out")
    assert (outcome.sonars[0]["altitude"], outcome.added["/sonar/labels"]) == ("/dvl", 140)
    navigation = Navigation(Settings())
    navigation.take("altitude", dvl)
    assert navigation.altitude_m(seconds_of(dvl.header)) == 6
