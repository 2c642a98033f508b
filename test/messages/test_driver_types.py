"""The drivers' published types in bags, with a value of its own in every field."""

from contextlib import closing
from dataclasses import fields, is_dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from bag_samples import DRIVER_TYPES, ROS2, record
from rosbags.convert.converter import default_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uie_ros.io.bags.bag import Bag
from uie_ros.messages.pings import traces_of


def members(message):
    names = [one.name for one in fields(message) if one.name != "__msgtype__"]
    return [(name, getattr(message, name)) for name in names]


def numbered(message, numbers):
    """No two fields are alike, so that a wrong order shows."""
    kinds = dict(ROS2.fielddefs[message.__msgtype__][1])
    for name, empty in members(message):
        if is_dataclass(empty):
            numbered(empty, numbers)
        elif isinstance(empty, np.ndarray):
            setattr(message, name, np.array([next(numbers) for _ in range(3)], empty.dtype))
        else:
            _, (kind, _) = kinds[name]
            cast = {"bool": bool, "string": str, "float32": float}.get(kind, int)
            setattr(message, name, cast(next(numbers)))
    return message


def plain(value):
    if is_dataclass(value):
        return [(name, plain(member)) for name, member in members(value)]
    return (value.dtype, value.tolist()) if isinstance(value, np.ndarray) else (type(value), value)


def read_back(path):
    with closing(Bag(path)) as bag:
        (message,) = bag.messages()
        assert not bag.problems.take()
        return message.content


@pytest.mark.parametrize("name", ["CompressedVideo", "FFMPEGPacket", "RawSonarImage", "Sidescan"])
def test_a_bag_without_definitions_is_decoded_by_the_built_in_layouts(tmp_path, monkeypatch, name):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    sent = numbered(default_message(ROS2, DRIVER_TYPES[name]), count(128))
    bag = record(tmp_path / "a", [("/driver", 0, sent)], "sqlite3 humble")
    assert plain(read_back(bag)) == plain(sent)


def test_a_sidescan_from_before_it_had_angles_is_decoded_too(tmp_path, monkeypatch):
    lines = (Path(__file__).parents[1] / "interfaces/msg/Sidescan.msg").read_text().splitlines()
    older, name = "\n".join(one for one in lines if "angle" not in one), DRIVER_TYPES["Sidescan"]
    store = get_typestore(Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg(older, name))
    monkeypatch.setattr("bag_samples.ROS2", store)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    sent = numbered(default_message(store, name), count(128))
    bag = record(tmp_path / "a", [("/driver", 0, sent)], "sqlite3 humble")
    assert plain(read_back(bag)) == plain(sent)


@pytest.mark.parametrize(
    ("name", "prefix", "samples"),
    [
        ("OmniscanProfile", "", "pwr_results"),
        ("SonarProfile", "", "pwr_data"),
        ("OmniscanPair", "port_", "pwr_data"),
    ],
)
def test_each_omniscan_fork_gives_amplitudes_and_ranges(tmp_path, name, prefix, samples):
    sent = default_message(ROS2, DRIVER_TYPES[name])
    sent.start_mm, sent.length_mm, sent.num_results = 1000, 4000, 2
    own = {"min_pwr_db": 20.0, "max_pwr_db": 60.0, "transducer_heading_deg": 270.0}
    for field, value in (own | {samples: np.array([0, 65535], np.uint16)}).items():
        setattr(sent, prefix + field, value)
    trace = traces_of(read_back(record(tmp_path / "a", [("/ping", 0, sent)])), None)["port"]
    assert trace.samples == pytest.approx([10, 1000], rel=1e-4)
    assert (trace.step_m, trace.first) == (2, 0.5)
