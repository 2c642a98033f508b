"""Feeds damaged input to this package's own parsers: `python test/fuzz.py TARGET [MINUTES]`.

A fault is an exception other than UieError, a result that is not a number, a hang, or memory past
a cap. The first input of each kind of fault is kept, and FILE in place of MINUTES runs one again.
"""

import faulthandler
import itertools
import json
import logging
import random
import resource
import signal
import struct
import sys
import tempfile
import time
import traceback
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path

import bag_samples as bags
import numpy as np
import psutil
from pyxtf import XTFChanInfo, XTFFileHeader, XTFPingChanHeader, XTFPingHeader
from rosbags.convert.converter import default_message
from samples import encoded
from sonar_samples import xtf_bytes

from uie_ros import UieError
from uie_ros.io.bags.bag import Bag, camera_frames
from uie_ros.io.bags.roles import find_roles
from uie_ros.io.exports.bag import write_bag
from uie_ros.io.xtf import FORMAT
from uie_ros.messages import topics
from uie_ros.messages.definitions import Channel, MessageType
from uie_ros.messages.images import ENCODINGS, picture_of
from uie_ros.offline.segment import segment_path
from uie_ros.parameters import Settings
from uie_ros.pipeline.sonar import SonarStage
from uie_ros.simulation.line import SimulatedLine, Target

SPARE_BYTES, HANG_S = 2**30, 10
NUMBERS = [
    *(struct.pack("<I", n) for n in (0, 1, 2**15, 2**16 - 1, 2**24, 2**31 - 1, 2**31, 2**32 - 1)),
    *(struct.pack("<Q", n) for n in (0, 2**40, 2**63 - 1, 2**63, 2**64 - 1)),
    *(struct.pack(kind, x) for kind in "fd" for x in (np.nan, np.inf, -1, 1e-30, 1e-4, 1e6, 3e38)),
]
XTF_FIELDS = [
    first + getattr(structure, name).offset
    for structure, firsts, names in [
        (XTFFileHeader, [0], "NavUnits NavOffsetX NavOffsetY NumberOfSonarChannels"),
        (XTFChanInfo, [256, 384], "UniPolar BytesPerSample SampleFormat OffsetX OffsetY"),
        (XTFPingHeader, [1024], "Year Hour NumBytesThisRecord Layback SensorPrimaryAltitude"),
        (XTFPingHeader, [1024], "SensorXcoordinate SensorYcoordinate SensorHeading SensorPitch"),
        (XTFPingChanHeader, [1280, 1664], "SlantRange TimeDelay TimeDuration SecondsPerPing"),
        (XTFPingChanHeader, [1280, 1664], "NumSamples Weight ChannelNumber"),
    ]
    for first, name in itertools.product(firsts, names.split())
]
SMALL = bags.scene(0, (6, 4))
PING_TYPE = "marine_acoustic_msgs/msg/RawSonarImage"


def mutated(seed, rng):
    """Half of the changes fall near the start, or on the first field after a run of zeros."""
    data = bytearray(seed)
    period = rng.choice([0, 0, 1024, 4096])  # the XTF packets here, and SQLite's pages
    is_xtf = seed[0] == FORMAT
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at = rng.randrange(len(data) + 1)
        if rng.random() < 0.5:
            at = rng.choice([at % 128, len(data) - len(data[at:].lstrip(b"\0"))])
        at -= at % rng.choice([1, 4, 4, 8])
        if is_xtf and rng.random() < 0.7:
            at = rng.choice(XTF_FIELDS) + 1024 * rng.choice([0, 0, rng.randrange(32)])
        kind, size = rng.randrange(10), rng.choice([1, 4, 64, 1000])
        if kind < 7:
            new = rng.choice(NUMBERS) if kind < 4 else rng.randbytes(1)
            for place in range(at, len(data), period) if period else [at]:
                data[place : place + len(new)] = new
        elif kind == 7:
            other = rng.randrange(len(seed))
            data[at : at + rng.choice([0, size])] = seed[other : other + size]
        else:
            data[at : at + size if kind == 8 else None] = b""
    return bytes(data)


@cache
def line(samples):
    target = Target(east_m=6, north_m=2.5, length_m=1.5, width_m=1, height_m=0.8)
    survey = SimulatedLine(
        pings=32, samples=samples, range_m=12, altitude_m=3, rate_hz=10, course_rad=0
    )
    return survey.run(np.random.default_rng(0), [target])


def xtf_seeds(folder):
    def in_metres(ping):
        ping.SensorXcoordinate, ping.SensorYcoordinate = 5e5, 5e6 + 0.15 * ping.PingNumber

    pings = line(160)
    return [xtf_bytes(pings), xtf_bytes(pings, change=in_metres, NavUnits=0)]


def read_xtf(path):
    segment_path(path, path.with_suffix(""), Settings(), overwrite=True)
    text = next(path.with_suffix("").glob("*.geojson")).read_text()
    json.dumps(json.loads(text), allow_nan=False)


def cdr(message):
    return bytes(bags.ROS2.serialize_cdr(message, message.__msgtype__))


@cache
def message_type(name):
    return MessageType(Channel("/", name, "cdr"))


def image_seeds(folder):
    messages = [bags.packed(encoded(SMALL, f".{kind}")) for kind in ("jpg", "png", "tif")]
    messages += [bags.packed(encoded(SMALL, f".{kind}")) for kind in ("bmp", "webp", "ppm")]
    for name, (kind, values, _, chroma) in ENCODINGS.items():
        message = bags.raw(np.resize(SMALL, (4, 6, values)).astype(kind), encoding=name)
        message.data = np.resize(message.data, len(message.data) + (chroma and 48 // chroma**2))
        messages.append(message)
    return [cdr(message) for message in messages]


def read_image(path):
    for name in ("Image", "CompressedImage"):
        with suppress(UieError):
            picture = picture_of(message_type(f"sensor_msgs/msg/{name}").decode(path.read_bytes()))
            assert picture.shape[2:] in [(), (3,)]


def ping_seeds(folder):
    seeds = []
    for dtype, kind in [(2, "u2"), (3, "i2"), (8, "f4"), (9, "f8")]:
        side = default_message(bags.ROS2, PING_TYPE)
        side.header, side.sample_rate, side.image.dtype = bags.header(0), 4000, dtype
        side.image.data = line(64)[0].port.samples.astype(kind).view(np.uint8)
        seeds.append(cdr(side))
    return seeds


def read_ping(path):
    """Among sound pings, all the way to the messages that the node would publish."""
    odd, sound = (message_type(PING_TYPE).decode(data) for data in (path.read_bytes(), SOUND_PING))
    stage, outputs = SonarStage(Settings()), []
    for index, message in enumerate([odd, sound, odd, odd, sound, sound]):
        outputs += stage.take((topics.PORT, topics.STARBOARD)[index % 2], message, index / 10)
    for _, fields in outputs + stage.finish():
        assert "nan" not in repr({**fields, "data": None, "header": None}).replace("nanosec", "")


SOUND_PING = ping_seeds(None)[0]


def bag_seeds(kind, folder):
    seeds = []
    for form in (form for form in bags.FORMS if form.startswith(kind)):
        store = bags.ROS1 if "ros1" in form else bags.ROS2
        messages = [("/cam/image_raw", at, bags.raw(SMALL, at, store)) for at in range(6)]
        messages.append(("/log", 3, bags.make("std_msgs/String", store, data="long " * 1000)))
        seeds.append(bags.storage_of(bags.record(folder / form, messages, form)).read_bytes())
    return seeds


def read_bag(path):
    """All that `uie process` does but enhance."""
    with closing(Bag(path)) as bag, write_bag(path.with_suffix("")) as writer:
        for camera in find_roles(bag).cameras:
            list(camera_frames(bag, camera))
        for topic in bag.topics:
            writer.declare(topic)
        for record in bag.records():
            writer.add(record)


TARGETS = {
    "xtf": (xtf_seeds, read_xtf),
    "image": (image_seeds, read_image),
    "ping": (ping_seeds, read_ping),
    **{kind: (partial(bag_seeds, kind), read_bag) for kind in ("ros1", "mcap", "sqlite3")},
}


class Hang(BaseException):
    """No `except Exception` may swallow it."""


def hang(*_):
    raise Hang


def fuzz(target, minutes, folder):
    make_seeds, read = TARGETS[target]
    seeds, case, faults = make_seeds(folder), folder / f"case.{target}", {}
    for seed in seeds:  # these must pass, and they load all that is lazy
        case.write_bytes(seed)
        read(case)
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    signal.signal(signal.SIGPROF, hang)
    end = time.monotonic() + 60 * minutes
    for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        rng = random.Random(number)
        case.write_bytes(mutated(rng.choice(seeds), rng))
        signal.setitimer(signal.ITIMER_PROF, HANG_S)
        try:
            with suppress(UieError):
                read(case)
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "/uie_ros/" in frame.filename] or frames
            kind = f"{type(error).__name__} at {Path(own[-1].filename).name}:{own[-1].lineno}"
            if kind not in faults:
                faults[kind] = case.rename(folder / f"{number}.{target}")
                print(faults[kind], kind, ascii(str(error)[:150]), flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{target}: {number + 1} executions, {len(faults)} kinds of fault")
    return faults


if __name__ == "__main__":
    faulthandler.enable()
    target, extent, *_ = *sys.argv[1:], "10"
    if Path(extent).is_file():
        sys.exit(TARGETS[target][1](Path(extent)))
    logging.disable()
    sys.exit(bool(fuzz(target, float(extent), Path(tempfile.mkdtemp(prefix="fuzz-")))))
