"""Small inputs that declare huge sizes. Each is read in a child, with memory and time capped."""

import bz2
import io
import json
import sqlite3
import struct
import subprocess
import sys
import zlib
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import cv2
import lz4.frame
import numpy as np
import pytest
import zstandard
from bag_samples import ROS1, ROS2, dive, make, packed, record, storage_of, video_packets
from PIL import Image
from samples import encoded
from sonar_samples import survey, xtf_bytes

from uie_ros import UieError
from uie_ros.codecs.stills import decode_image
from uie_ros.io.bags import storage
from uie_ros.io.bags.bag import Bag
from uie_ros.io.bags.mcap import CHUNK, MAGIC, MESSAGE, RECORD
from uie_ros.parameters import MOST_SAMPLES

CAPPED = """
import json, resource, sys, psutil, PIL.Image, OpenImageIO, tifffile
from pathlib import Path
from types import SimpleNamespace
from uie_ros import UieError
from uie_ros.io import pictures, video, xtf
from uie_ros.io.bags import bag, storage
from uie_ros.messages import images, pings

def read_bag(path):
    opened = bag.Bag(path)
    list(bag.camera_frames(opened, "/cam"))
    return opened.problems.take()

READERS = {
    "file": pictures.read_image,
    "message": lambda path: images.picture_of(SimpleNamespace(format="", data=path.read_bytes())),
    "video": lambda path: list(video.VideoReader(path)),
    "xtf": xtf.XtfReader,
    "ping": lambda path: pings.traces_of(
        SimpleNamespace(port_channel=memoryview(path.read_bytes()), max_duration=1), None
    ),
    "bag": read_bag,
}
PIL.Image.init()
resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 100 * 2**20] * 2)
resource.setrlimit(resource.RLIMIT_CPU, [20, 20])
for reader, path in json.loads(sys.argv[1]):
    try:
        print(ascii(READERS[reader](Path(path))))
    except UieError as error:
        print(error)
"""
SIDE = 12_000  # 144 million pixels
BLACK = np.zeros((16, 16, 3), np.uint8)
TOO_MUCH = storage.MOST_UNPACKED_BYTES + 2**20


def capped(*jobs):
    """What each (reader, path) says."""
    command = [sys.executable, "-c", CAPPED, json.dumps(jobs, default=str)]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert len(lines.splitlines()) == len(jobs)
    return lines.splitlines()


def saved(path, data):
    path.write_bytes(data)
    return path


def huge_pictures():
    jpeg, png, bmp = (bytearray(encoded(BLACK, kind)) for kind in (".jpg", ".png", ".bmp"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, SIDE, SIDE)
    struct.pack_into(">II", png, 16, SIDE, SIDE)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    struct.pack_into("<ii", bmp, 18, SIDE, -3 * SIDE)
    Image.fromarray(BLACK).save(tiff := io.BytesIO(), "TIFF")
    tiff = tiff.getvalue().replace(struct.pack("<II", 1, 16), struct.pack("<II", 1, SIDE))
    thumbnail = encoded(BLACK, ".jpg")
    segment = b"\xff\xe1" + struct.pack(">H", 2 + len(thumbnail)) + thumbnail + b"junk\xff"
    return [jpeg, jpeg[:2] + segment + jpeg[2:], png, bmp, tiff, b"P6 12000 12000 255 abc"]


def test_a_huge_picture_is_refused_before_it_is_decoded(tmp_path):
    files = [saved(tmp_path / str(at), data) for at, data in enumerate(huge_pictures())]
    for said in capped(*((reader, file) for file in files for reader in ("file", "message"))):
        assert "past the limit of 134,217,728 pixels" in said


def test_pictures_that_pillow_cannot_open_or_warns_of_still_pass(recwarn):
    floats = cv2.imencode(".tif", np.ones((4, 5, 3), "f4"), [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1]
    assert decode_image(floats).shape == (4, 5, 3)
    assert decode_image(b"P4 10000 10000 " + bytes(1250 * 10000)).shape == (10000, 10000)
    assert not recwarn


def huge_h264():
    """A small key frame, behind the parameters of a huge one."""
    side = f"{SIDE // 16:b}"
    side = "0" * (len(side) - 1) + side
    bits = f"{0x674200:024b}{62:08b}" + "11" + "011" + "010" + "0" + 2 * side + "11001"
    parameters = int(bits + "0" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8), "big")
    frame = video_packets([BLACK], profile="baseline")[0][1]
    return b"\0\0\0\1" + parameters + frame[frame.index(b"\0\0\1\x68") :]


def test_a_huge_video_frame_is_refused_before_it_is_decoded(tmp_path):
    bag = record(tmp_path / "bag", [("/cam", 0, packed(huge_h264(), format="h264"))])
    for said in capped(("video", saved(tmp_path / "a.h264", huge_h264())), ("bag", bag)):
        assert "past the limit of 134,217,728 pixels" in said


def test_a_ping_with_too_many_samples_is_refused(tmp_path):
    side = SimpleNamespace(samples=np.ones(MOST_SAMPLES + 1), step_m=0.01)
    path = saved(tmp_path / "a.xtf", xtf_bytes([replace(survey()[0][0], port=side)]))
    for said in capped(("xtf", path), ("ping", path)):
        assert str(MOST_SAMPLES) in said


def zeros(compression, size):
    """Packed as a stream, which does not tell its size."""
    if compression == "lz4":
        packer = lz4.frame.LZ4FrameCompressor(lz4.frame.BLOCKSIZE_MAX4MB)
        start = packer.begin()
    else:
        packer, start = zstandard.ZstdCompressor(1).compressobj(), b""
    pieces = [packer.compress(bytes(2**20)) for _ in range(size // 2**20)]
    return b"".join([start, *pieces, packer.flush()])


def mcap_chunk(compression, data, declared):
    body = CHUNK.pack(0, 0, declared, 0, len(compression)) + compression.encode()
    body += struct.pack("<Q", len(data)) + data
    return RECORD.pack(6, len(body)) + body


def test_a_chunk_or_message_that_unpacks_to_too_much_is_left_out(tmp_path):
    bombs = {name: zeros(name, TOO_MUCH) for name in ("zstd", "lz4")}
    paths = [
        saved(tmp_path / f"{name}{declared}.mcap", MAGIC + mcap_chunk(name, data, declared))
        for name, data in bombs.items()
        for declared in (TOO_MUCH, 0, 1000)
    ]
    ros1 = bytearray(record(tmp_path / "a", dive(1, ROS1), "ros1 bz2").read_bytes())
    struct.pack_into("<I", ros1, ros1.index(b"size=") + 5, TOO_MUCH)
    paths.append(saved(tmp_path / "a.bag", ros1.replace(b"/cam/image_raw", b"cam".rjust(14, b"/"))))
    database = storage_of(record(tmp_path / "b", [("/cam", 0, packed(BLACK))]))
    with closing(sqlite3.connect(database)) as opened, opened:
        opened.execute("UPDATE messages SET data = ?", [bombs["zstd"]])
    for path, said in zip(
        [*paths, database], capped(*(("bag", p) for p in [*paths, database])), strict=True
    ):
        assert ("is cut off" if "1000" in path.name else "past the limit of 512 MiB") in said


def test_no_more_is_unpacked_than_a_chunk_declares():
    assert storage.unpack("bz2", bz2.compress(bytes(10**6)), 1000) == bytes(1000)


def test_the_small_chunks_of_a_black_recording_are_not_unpacked_together(tmp_path):
    body = MESSAGE.pack(1, 0, 0, 0) + bytes(2**23)
    data = RECORD.pack(5, len(body)) + body
    chunks = 40 * mcap_chunk("zstd", zstandard.compress(data), len(data))
    assert "recovered 40 messages" in capped(("bag", saved(tmp_path / "a", MAGIC + chunks)))[0]


def test_a_file_that_grows_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MOST_UNPACKED_BYTES", 2**20)  # to spare the disk
    with pytest.raises(UieError, match="1000 times its size"):
        Bag(saved(tmp_path / "a.db3.zstd", zeros("zstd", 2**25)))


@pytest.mark.parametrize("form", ["ros1", "mcap none"])
def test_a_damaged_length_takes_no_memory(tmp_path, form):
    data = bytearray(
        record(tmp_path / "a", dive(1, ROS1 if form == "ros1" else ROS2), form).read_bytes()
    )
    at = 13 if form == "ros1" else data.rindex(b"sensor_msgs/msg/Image") - 4
    struct.pack_into("<I", data, at, 2**32 - 1)
    expected = "is cut off" if form == "ros1" else "[]"  # MCAP's summary only repeats things
    assert expected in capped(("bag", saved(tmp_path / "b", data)))[0]


def test_a_damaged_length_in_sqlite_takes_no_memory(tmp_path):
    messages = [("/log", 0, make("std_msgs/String", data="long " * 1000))]
    data = bytearray(storage_of(record(tmp_path / "a", messages)).read_bytes())
    page = data.index(b"long ") // 4096 * 4096
    cell = page + struct.unpack_from(">H", data, page + 8)[0]
    data[cell : cell + 7] = bytes.fromhex("ffffffff7f0106")  # the row's length, id and header
    assert "is damaged" in capped(("bag", saved(tmp_path / "b", data)))[0]
