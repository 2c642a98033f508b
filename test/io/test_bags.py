import shutil
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
from bag_samples import (
    FORMS,
    ROS1,
    ROS2,
    START_NS,
    STEP_NS,
    cut,
    dive,
    header,
    make,
    packed,
    raw,
    record,
    scene,
    storage_of,
    video_packets,
)
from hypothesis import given
from hypothesis import strategies as st
from rosbags.convert.converter import default_message
from rosbags.typesys import get_types_from_msg
from samples import gap

from uie_ros import UieError
from uie_ros.io.bags.bag import Bag, camera_frames
from uie_ros.io.bags.files import is_bag
from uie_ros.io.bags.roles import find_roles
from uie_ros.io.formats import find_recordings


def rows(messages):
    return [
        (topic, START_NS + index * STEP_NS, bytes(ROS2.serialize_cdr(one, one.__msgtype__)))
        for topic, index, one in messages
    ]


def read(path):
    with closing(Bag(path)) as bag:
        found = [(one.topic.name, one.time_ns, bytes(one.cdr)) for one in bag.records()]
        return found, " ".join(bag.problems.take())


WHOLE = rows(dive())


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    return {form: record(folder / form, form=form) for form in FORMS}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_messages(forms, form):
    assert read(forms[form]) == (WHOLE, "")
    with closing(Bag(forms[form])) as bag:
        assert find_roles(bag).cameras == ["/cam/image_raw"]
        assert gap(list(camera_frames(bag, "/cam/image_raw"))[-1].picture, scene(29)) == 0


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_bag_gives_what_came_before_the_cut(tmp_path, form):
    cut(storage_of(path := record(tmp_path / "dive", form=form)))
    found, problems = read(path)
    # In sqlite3, the last large message may reach past the cut while a small one after it does not.
    assert found[:-2] == WHOLE[: len(found) - 2]
    assert set(found) <= set(WHOLE)
    assert len(found) >= 0.55 * len(WHOLE)
    assert f"is cut off: recovered {len(found)} messages" in problems


@given(st.sampled_from(FORMS), st.floats(0, 0.999), st.sampled_from(["cut", "zeros", "hole"]))
def test_no_damage_is_silent_or_a_crash(forms, tmp_path_factory, form, share, harm):
    source = storage_of(forms[form])
    whole = source.read_bytes()
    at = int(len(whole) * share)
    rest = {"cut": b"", "zeros": bytes(len(whole) - at), "hole": bytes(9000) + whole[at + 9000 :]}
    (path := tmp_path_factory.mktemp("harm") / source.name).write_bytes(whole[:at] + rest[harm])
    try:
        found, problems = read(path)
    except UieError:
        found, problems = [], "refused"
    assert problems or len(found) == len(WHOLE)
    assert [one[1] for one in found] == sorted(one[1] for one in found)


def test_rows_outlive_the_tree_that_led_to_them(tmp_path):
    """At some 500 leaves SQLite moves their list to new pages, at the end of the file."""
    lines = [("/log", at, make("std_msgs/String", data=f"{at:3000}")) for at in range(600)]
    cut(storage_of(path := record(tmp_path / "dive", lines)))
    found, _ = read(path)
    assert found == rows(lines)[: max(len(found), 400)]


def test_the_log_of_a_resilient_recording_is_read_and_left_alone(tmp_path):
    file = storage_of(record(tmp_path / "live", dive(2), "sqlite3 humble"))
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages VALUES (NULL, 2, ?, ?)", WHOLE[5][1:])
        database.commit()
        copy = shutil.copytree(
            file.parent, tmp_path / "50% #1?", ignore=lambda *_: ["live.db3-shm"]
        )
    before = {one: one.read_bytes() for one in copy.iterdir()}
    assert read(copy) == ([*WHOLE[:4], WHOLE[5]], "")
    assert {one: one.read_bytes() for one in copy.iterdir()} == before


@pytest.mark.parametrize("form", ["ros1", "ros1 lz4"])
def test_a_ros1_chunk_that_was_never_closed_is_read(tmp_path, form):
    data = bytearray(record(tmp_path / "a", dive(2, ROS1), form).read_bytes())
    (header_length,) = struct.unpack_from("<I", data, 13 + 4096)
    length_at = 13 + 4096 + 4 + header_length
    end = length_at + 4 + struct.unpack_from("<I", data, length_at)[0]
    struct.pack_into("<I", data, length_at, 0)
    struct.pack_into("<Q", data, data.index(b"index_pos=") + 10, 0)
    (tmp_path / "a.bag.active").write_bytes(data[:end])
    assert read(tmp_path / "a.bag.active")[0] == WHOLE[:4]


@pytest.mark.parametrize("form", ["sqlite3", "mcap zstd", "ros1"])
def test_parts_and_late_messages_come_in_time_order(tmp_path, form):
    messages = list(dive(12, ROS1 if form == "ros1" else ROS2))
    (tmp_path / "dive").mkdir()
    for part, some in {0: messages[:12:2], 2: messages[1:12:2], 10: messages[:11:-1]}.items():
        file = storage_of(record(tmp_path / f"dive_{part}", some, form))
        file.rename(tmp_path / "dive" / file.name)
    found, _ = read(tmp_path / "dive")
    assert sorted(found, key=lambda one: (one[1], one[0])) == WHOLE[:24]
    assert [one[1] for one in found] == [one[1] for one in WHOLE[:24]]
    assert is_bag(tmp_path / "dive")


def test_a_folder_of_dives_is_not_one_bag(tmp_path, caplog):
    paths = [record(tmp_path / f"dive_{n}", dive(1), "mcap none") for n in (2, 10)]
    record(tmp_path / "later/dive", dive(1))
    assert find_recordings(tmp_path) == paths
    assert "later are left out" in caplog.text


def test_ros1_types_become_ros2s(tmp_path):
    names = ("sensor_msgs/msg/CameraInfo", "visualization_msgs/msg/Marker")
    info, marker = (default_message(ROS1, name) for name in names)
    info.K[0], marker.text = 500, "wreck"
    with closing(Bag(record(tmp_path / "a", [("/i", 0, info), ("/m", 1, marker)], "ros1"))) as bag:
        info, marker = map(ROS2.deserialize_cdr, (one.cdr for one in bag.records()), names)
    assert (info.k[0], marker.text) == (500, "wreck")


def test_a_type_that_the_bag_does_not_define_comes_from_its_msg_file(tmp_path):
    text = "std_msgs/Header header\nuint16[] echoes\n"
    ROS2.register(get_types_from_msg(text, "fork/msg/Ping"))
    ping = make("fork/Ping", header=header(0), echoes=np.arange(3, dtype=np.uint16))
    path = record(tmp_path / "a", [("/ping", 0, ping)], "sqlite3 humble")
    with closing(Bag(path)) as bag:
        assert not list(bag.messages())
        assert "--msgs" in bag.problems.take()[0]
    for wrong, cause in {f"```\n{text}```": "Ping.msg is not a", "": "recorded with"}.items():
        (tmp_path / "Ping.msg").write_text(wrong)
        with closing(Bag(path, [tmp_path])) as bag:
            assert not list(bag.messages())
            assert cause in bag.problems.take()[0]
    as_typed = text.replace(" ", "\t").encode("utf-8-sig") + b"# 20 \xb0C"
    (tmp_path / "Ping.msg").write_bytes(as_typed)
    with closing(Bag(path, [tmp_path])) as bag:
        assert list(next(bag.messages()).content.echoes) == [0, 1, 2]


def changed(file, old, new):
    data = file.read_bytes()
    assert old in data
    file.write_bytes(data.replace(old, new))
    return file


def test_a_definition_may_have_tabs_and_windows_line_ends(tmp_path):
    path = record(tmp_path / "a", dive(2, ROS1), "ros1")
    with closing(Bag(changed(path, b"uint32 seq\n", b"uint32\ts\r\n\n"))) as bag:
        assert len(list(camera_frames(bag, "/cam/image_raw"))) == 2


@pytest.mark.parametrize("field", [b" header", b" encoding", b" is_bigendian", b" nanosec"])
def test_a_damaged_definition_of_a_picture_does_no_harm(tmp_path, field):
    path = changed(record(tmp_path / "a", dive(1), "mcap unchunked"), field, field[:-1] + b"x")
    with closing(Bag(path)) as bag:
        assert next(camera_frames(bag, "/cam/image_raw")).header.stamp.nanosec == 0


def test_a_time_that_no_ros2_bag_can_hold_is_damage(tmp_path):
    path = record(tmp_path / "a", dive(2), "mcap unchunked")
    found, problems = read(changed(path, 2 * struct.pack("<Q", START_NS), b"\xff" * 16))
    assert found == WHOLE[2:4]
    assert "damaged" in problems


@pytest.mark.parametrize("text", ["", "rosbag2_bagfile_information:\n\tversion: 5"])
def test_metadata_that_cannot_be_read_is_named_and_not_needed(tmp_path, text):
    (record(tmp_path / "a", dive(1)) / "metadata.yaml").write_text(text)
    found, problems = read(tmp_path / "a")
    assert found == WHOLE[:2]
    assert "metadata.yaml is empty or not valid YAML" in problems


def test_other_types_on_a_cameras_topic_are_counted(tmp_path):
    messages = [("/cam", index, message) for _, index, message in dive(3)]
    with closing(Bag(record(tmp_path / "a", messages[1:]))) as bag:
        assert len(list(camera_frames(bag, *find_roles(bag).cameras))) == 2
        assert bag.problems.take()[0].startswith("skipped 3 on /cam: a std_msgs/msg/String")


@pytest.mark.parametrize(
    ("name", "is_camera"), [("/sonar_rov/camera/image", True), ("/camera/sonar/image", False)]
)
def test_the_last_word_tells_a_camera_from_a_sonar(tmp_path, name, is_camera):
    with closing(Bag(record(tmp_path / "a", [(name, 0, raw(scene(0)))]))) as bag:
        assert find_roles(bag).cameras == [name] * is_camera


def as_ffmpeg(data, index, name):
    fields = {"width": 96, "height": 64, "pts": index, "flags": 0, "is_bigendian": False}
    fields |= {"header": header(index), "encoding": name, "data": np.frombuffer(data, np.uint8)}
    return make("ffmpeg_image_transport_msgs/FFMPEGPacket", **fields)


def as_foxglove(data, index, name):
    fields = {"timestamp": header(index).stamp, "frame_id": "bow", "format": name}
    return make("foxglove_msgs/CompressedVideo", data=np.frombuffer(data, np.uint8), **fields)


@pytest.mark.parametrize(
    ("wrap", "name", "codec"),
    [
        (packed, "h264", "libx264"),
        (as_ffmpeg, "h264_nvenc", "libx264"),
        (as_foxglove, "h264", "libx264"),
        (as_foxglove, "h265", "libx265"),
    ],
)
def test_video_packets_give_each_frame_its_own_header(tmp_path, wrap, name, codec):
    packets = video_packets([scene(index) for index in range(12)], codec)
    messages = [("/cam", at, wrap(data, index, name)) for at, (index, data) in enumerate(packets)]
    with closing(Bag(record(tmp_path / "a", messages, "sqlite3 humble"))) as bag:
        frames = list(camera_frames(bag, *find_roles(bag).cameras))
        assert not bag.problems.take()
    assert [one.header.stamp.nanosec for one in frames] == [n % 10 * STEP_NS for n in range(12)]
    assert all(
        np.abs(one.picture - scene(n).astype(int)).mean() < 3 for n, one in enumerate(frames)
    )


def test_packets_before_the_first_key_frame_are_counted(tmp_path):
    packets = video_packets([scene(index) for index in range(12)], g="5", bf="0", sc_threshold="0")
    messages = [("/cam", index, packed(data, index, "h264")) for index, data in packets[2:]]
    with closing(Bag(record(tmp_path / "a", messages))) as bag:
        assert len(list(camera_frames(bag, "/cam"))) == 7
        assert bag.problems.take()[0].startswith("skipped 3 on /cam")


def test_only_cameras_are_cameras(tmp_path):
    grey = scene(0)[..., 1]
    topics = {
        "/front/image_raw": raw(scene(0)),
        "/front/image_raw/compressed": packed(scene(0)),
        "/front/image_enhanced/compressed": packed(scene(0)),
        "/depth_camera/infra/image": raw(grey),
        "/stereo/range": raw(grey.astype(np.uint16), encoding="16UC1"),
        "/stereo/depth/image/compressed": packed(grey),
        "/sidescan/image": raw(grey),
        "/sonar/labels": raw(grey),
        "/sonar/overlay": raw(scene(0)),
        "/broken": packed(b"no picture"),
    }
    path = record(tmp_path / "a", [(name, 0, one) for name, one in topics.items()])
    with closing(Bag(path)) as bag:
        roles = find_roles(bag)
        assert roles.cameras == ["/depth_camera/infra/image", "/front/image_raw"]
        assert roles.sonars == [{"sonar/image_raw": "/sidescan/image"}]
        assert roles.unreadable == ["/broken"]
        assert find_roles(bag, ["sidescan/image"]).cameras == ["/sidescan/image"]
        with pytest.raises(UieError, match=r"no topic /rear(.|\n)*/broken \(sensor_msgs"):
            find_roles(bag, ["/rear"])
