"""Bags in every form, written by the libraries and not by this package."""

import sqlite3
from contextlib import closing
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.convert.converter import default_message
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from samples import encoded, frame, noise

from uie_ros.simulation.line import SimulatedLine, Target

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
# Each file in interfaces/msg has the fields, types and order of this published type.
DRIVER_TYPES = {
    "CompressedVideo": "foxglove_msgs/msg/CompressedVideo",
    "FFMPEGPacket": "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "RawSonarImage": "marine_acoustic_msgs/msg/RawSonarImage",
    "PingInfo": "marine_acoustic_msgs/msg/PingInfo",
    "SonarImageData": "marine_acoustic_msgs/msg/SonarImageData",
    "Dvl": "marine_acoustic_msgs/msg/Dvl",
    "Sidescan": "smarc_msgs/msg/Sidescan",  # ROS 2's, from smarc2: ROS 1's has no angles
    "OmniscanProfile": "blueboat_interfaces/msg/OmniscanProfile",
    "OmniscanPair": "omniscan_sidescan_msgs/msg/SideScanSonarRaw",
    "SonarProfile": "omniscan_sidescan_msgs/msg/SonarProfile",
}
for _file in (Path(__file__).parent / "interfaces/msg").glob("*.msg"):
    ROS2.register(get_types_from_msg(_file.read_text(), DRIVER_TYPES[_file.stem]))
START_NS, STEP_NS = 1_700_000_000 * 10**9, 10**8
FORMS = (
    *("sqlite3", "sqlite3 humble", "sqlite3 file", "sqlite3 message"),
    *("mcap none", "mcap zstd", "mcap lz4", "mcap unchunked", "mcap ros1"),
    *("ros1", "ros1 bz2", "ros1 lz4"),
)


def make(type_name, store=ROS2, **fields):
    return store.types[type_name.replace("/", "/msg/")](**fields)


def header(index, store=ROS2, frame_id="bow"):
    second, nanosec = divmod(START_NS + index * STEP_NS, 10**9)
    stamp = make("builtin_interfaces/Time", store, sec=second, nanosec=nanosec)
    sequence = {"seq": index} if store is ROS1 else {}
    return make("std_msgs/Header", store, stamp=stamp, frame_id=frame_id, **sequence)


def raw(picture, index=0, store=ROS2, encoding=None):
    height, width = picture.shape[:2]
    return make(
        "sensor_msgs/Image",
        store,
        header=header(index, store),
        height=height,
        width=width,
        encoding=encoding or ("rgb8" if picture.ndim == 3 else "mono8"),
        is_bigendian=0,
        step=picture[0].nbytes,
        data=np.frombuffer(picture.tobytes(), np.uint8),
    )


def packed(data, index=0, format="jpeg"):
    data = data if isinstance(data, bytes) else encoded(data, ".jpg")
    fields = {"header": header(index), "format": format, "data": np.frombuffer(data, np.uint8)}
    return make("sensor_msgs/CompressedImage", **fields)


def scene(index, size=(96, 64)):
    return noise((*size[::-1], 3), np.roll(frame("green", size), 3 * index, axis=1), 1.5, index)


def dive(count=30, store=ROS2):
    """(topic, index, message): a camera, and a log beside it."""
    for index in range(count):
        yield "/cam/image_raw", index, raw(scene(index), index, store)
        yield "/log", index, make("std_msgs/String", store, data=f"line {index}")


@cache
def survey_line():
    """Its one target, and its pings."""
    target = Target(east_m=15, north_m=10, length_m=2, width_m=1.5, height_m=1.2)
    survey = SimulatedLine(
        pings=140, samples=400, range_m=30, altitude_m=6, rate_hz=10, course_rad=0
    )
    return target, survey.run(np.random.default_rng(0), [target])


def side_scan(port="/sss/port", starboard="/sss/stbd"):
    """(topic, index, message): that line as RawSonarImages, with odometry."""
    for index, ping in enumerate(survey_line()[1]):
        odometry = default_message(ROS2, "nav_msgs/msg/Odometry")
        odometry.header, pose = header(index, frame_id="map"), odometry.pose.pose
        pose.position.y, pose.orientation.z, pose.orientation.w = ping.pose.north, 1, 1
        yield "/ekf/out", index, odometry
        for topic, trace in zip((port, starboard), ping.traces, strict=True):
            side = default_message(ROS2, "marine_acoustic_msgs/msg/RawSonarImage")
            side.header, side.sample_rate = header(index), 750 / trace.step_m
            side.image.dtype, side.image.data = 2, trace.samples.view(np.uint8)
            yield topic, index, side


def video_packets(pictures, codec="libx264", **options):
    """(index, bytes), in the order that a camera sends them."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 10)
    encoder.options = {"crf": "10", **options}
    packets = []
    for index, picture in enumerate(pictures):
        picture = av.VideoFrame.from_ndarray(picture).reformat(format="yuv420p")
        picture.pts = index
        packets += encoder.encode(picture)
    return [(packet.pts, bytes(packet)) for packet in packets + encoder.encode(None)]


def record(path, messages=None, form="sqlite3"):
    """Write a bag, and return its path."""
    store = ROS1 if "ros1" in form else ROS2
    messages = dive(store=store) if messages is None else messages
    serialise = store.serialize_ros1 if store is ROS1 else store.serialize_cdr
    rows = [
        (topic, one.__msgtype__, START_NS + at * STEP_NS, bytes(serialise(one, one.__msgtype__)))
        for topic, at, one in messages
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    kind, _, variant = form.partition(" ")
    if kind == "mcap":
        return _record_mcap(path.with_suffix(".mcap"), rows, store, variant)
    if kind == "ros1":
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        writer.chunk_threshold = 50_000
        if variant:
            writer.set_compression(writer.CompressionFormat[variant.upper()])
    else:
        writer = rosbag2.Writer(path, version=9)
        if variant in ("file", "message"):
            mode = rosbag2.CompressionMode[variant.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        topics = dict.fromkeys(row[:2] for row in rows)
        connections = {key: writer.add_connection(*key, typestore=store) for key in topics}
        for topic, type_name, time_ns, data in rows:
            writer.write(connections[topic, type_name], time_ns, data)
    if variant == "humble":
        (path / "metadata.yaml").unlink()
        with closing(sqlite3.connect(next(path.iterdir()))) as database:
            database.executescript(
                "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
                "ALTER TABLE topics DROP COLUMN type_description_hash; VACUUM"
            )
    return path


def _record_mcap(path, rows, store, variant):
    compression = CompressionType.__members__.get(variant.upper(), CompressionType.NONE)
    version, encoding = (1, "ros1") if store is ROS1 else (2, "cdr")
    with path.open("wb") as file:
        writer = McapWriter(file, 50_000, compression, use_chunking=variant != "unchunked")
        writer.start(f"ros{version}")
        channels = {}
        for topic, type_name in dict.fromkeys(row[:2] for row in rows):
            name = type_name.replace("/msg/", "/") if store is ROS1 else type_name
            definition = store.generate_msgdef(type_name, version)[0].encode()
            schema = writer.register_schema(name, f"ros{version}msg", definition)
            channels[topic] = writer.register_channel(topic, encoding, schema)
        for topic, _, time_ns, data in rows:
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()
    return path


def storage_of(bag):
    return next(bag.glob("*.db3*")) if bag.is_dir() else bag


def cut(file, share=0.7):
    whole = file.read_bytes()
    file.write_bytes(whole[: int(len(whole) * share)])


def contents(path):
    """By topic, as another library reads it: (time, bytes, message)."""
    found = {}
    with AnyReader([path]) as reader:
        for connection, time_ns, data in reader.messages():
            entry = (time_ns, bytes(data), reader.deserialize(data, connection.msgtype))
            found.setdefault(connection.topic, []).append(entry)
    return found
