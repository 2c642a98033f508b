import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from sonar_samples import assert_found, degrees, labels_of, metres, survey, with_samples, xtf_bytes

from uie_ros import UieError
from uie_ros.io.pictures import read_image
from uie_ros.io.xtf import XtfReader
from uie_ros.offline.segment import segment_path
from uie_ros.parameters import Settings

PINGS, TARGETS = survey()
FEW = PINGS[:20]
PACKET = 256 + 2 * (64 + 800)
TO_UTM = Transformer.from_crs(4326, 32619, always_xy=True).transform


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(data, **options):
        path = tmp_path_factory.mktemp("xtf") / "line.xtf"
        path.write_bytes(data)
        return XtfReader(path, **options)

    return read


def assert_same(pings, expected):
    for ours, theirs in zip(pings, expected, strict=True):
        for side, true in zip(ours.traces, theirs.traces, strict=True):
            assert np.array_equal(side.samples, true.samples)
            assert side.step_m == pytest.approx(true.step_m)


def in_utm(ping):
    ping.SensorXcoordinate, ping.SensorYcoordinate = TO_UTM(
        ping.SensorXcoordinate, ping.SensorYcoordinate
    )


def blank(*names):
    return lambda ping: [setattr(ping, name, 0) for name in names]


@pytest.mark.parametrize(
    "sides", [(1, 2), (2, 1), (0, 1, 2), (1, 2, 1, 2), (1, 2, 1, 2, 1, 2, 1, 2)]
)
def test_the_first_pair_of_channels_is_read(read, sides):
    assert_same(read(xtf_bytes(FEW, sides)), FEW)


def test_port_stored_near_to_far_is_recognised(read):
    turned = [replace(p, port=replace(p.port, samples=p.port.samples[::-1])) for p in FEW]
    assert_same(read(xtf_bytes(turned)), FEW)


def test_unknown_packets_and_padding_are_passed_over(read):
    data, unknown = xtf_bytes(FEW), b"\xce\xfa\xc7" + bytes(7) + (64).to_bytes(4, "little")
    reader = read(data[:1024] + unknown.ljust(64, b"\xce") + data[1024:] + bytes(100))
    assert_same(reader, FEW)
    assert reader.problems == []


@pytest.mark.parametrize("extra", [1, 13, 300, PACKET - 1])
def test_a_cut_off_file_gives_the_pings_before_the_cut_and_says_so(read, caplog, extra):
    assert_same(read(xtf_bytes(FEW)[: 1024 + 7 * PACKET + extra]), FEW[:7])
    assert "cut off" in caplog.text


@pytest.mark.parametrize(
    ("offset", "value"),
    [(256 + 42, 9999), (256 + 864 + 42, 10), (10, 2**31), (10, 3), (10, 5 * PACKET), (0, 0)],
)
def test_a_ping_whose_sizes_do_not_add_up_is_dropped_and_counted(read, caplog, offset, value):
    data, at = bytearray(xtf_bytes(FEW)), 1024 + 5 * PACKET + offset
    data[at : at + 4] = value.to_bytes(4, "little")
    assert_same(read(data), FEW[:5] + FEW[6:])
    assert "dropped 1 " in caplog.text


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "not an XTF"), (xtf_bytes([]), "no side-scan")], ids=["empty", "bare"]
)
def test_a_file_without_pings_is_refused(read, data, cause):
    with pytest.raises(UieError, match=cause):
        read(data)


@given(st.lists(st.tuples(st.integers(0, 1024 + PACKET + 320), st.integers(0, 255)), max_size=60))
@pytest.mark.filterwarnings("error")
def test_any_damage_gives_finite_pings_or_a_named_error(read, damage):
    data = bytearray(xtf_bytes(FEW[:4]))
    for at, value in damage:
        data[at] = value
    try:
        pings = list(read(data))
    except UieError:
        return
    assert np.isfinite(
        [(p.pose.east, p.pose.north, p.pose.heading_rad) for p in pings if p.pose]
    ).all()


def test_a_slow_fix_and_a_slow_clock_are_interpolated(read):
    held = [replace(p, pose=PINGS[at // 15 * 15].pose) for at, p in enumerate(PINGS[:46])]
    pings = list(read(xtf_bytes(held, change=blank("HSeconds"))))
    assert pings[22].time_s - pings[0].time_s == pytest.approx(22 / 15, abs=0.01)
    true = PINGS[22].pose
    assert metres(pings[22].pose.east, pings[22].pose.north) == pytest.approx(
        (true.east, true.north), abs=0.01
    )


def test_a_layback_moves_the_ships_position_astern(read):
    def towed(ping):
        ping.ShipXcoordinate, ping.ShipYcoordinate = ping.SensorXcoordinate, ping.SensorYcoordinate
        ping.Layback = 30

    pose = next(iter(read(xtf_bytes(FEW, change=towed, NavOffsetY=5)))).pose
    assert metres(pose.east, pose.north) == pytest.approx(
        (-35 * np.sin(0.6), -35 * np.cos(0.6)), abs=0.02
    )


def test_the_course_never_stands_in_for_a_missing_heading(read):
    assert {ping.pose for ping in read(xtf_bytes(FEW, change=blank("SensorHeading")))} == {None}


def run(folder, data, **options):
    (folder / "line.XTF").write_bytes(data)
    segment_path(folder, folder / "out", Settings(**options))
    with (folder / "out/line_contacts.csv").open() as file:
        return list(csv.DictReader(file)), json.loads(
            (folder / "out/line_contacts.geojson").read_text()
        )


@pytest.mark.parametrize("is_projected", [False, True])
def test_a_line_gives_labels_contacts_and_a_mosaic(segment, tmp_path, is_projected):
    data = xtf_bytes(PINGS, change=in_utm, NavUnits=0) if is_projected else xtf_bytes(PINGS)
    rows, geojson = run(tmp_path, data, crs="EPSG:32619")
    labels = read_image(tmp_path / "out/line_labels.png")
    assert np.array_equal(labels, labels_of(segment, PINGS))
    assert_found([metres(float(row["longitude"]), float(row["latitude"])) for row in rows], TARGETS)
    assert_found([metres(*one["geometry"]["coordinates"]) for one in geojson["features"]], TARGETS)
    assert [labels[int(row["ping"]), int(row["column"])] for row in rows] == [1] * len(TARGETS)
    places = [TO_UTM(*degrees(one.east_m, one.north_m)) for one in TARGETS]
    with rasterio.open(tmp_path / "out/line_mosaic_labels.tif") as mosaic:
        assert mosaic.crs.to_epsg() == 32619
        assert all(value in (1, 2) for (value,) in mosaic.sample(places))
        assert (mosaic.read(1) != 255).sum() * mosaic.res[0] ** 2 == pytest.approx(
            20 * 2 * 23.2, rel=0.03
        )


def test_an_unnamed_projection_keeps_its_metres(segment, tmp_path):
    rows, geojson = run(tmp_path, xtf_bytes(PINGS, change=in_utm, NavUnits=0))
    origin = TO_UTM(*degrees(0, 0))
    assert_found(
        [(float(r["east_m"]) - origin[0], float(r["north_m"]) - origin[1]) for r in rows], TARGETS
    )
    assert {one["geometry"] for one in geojson["features"]} == {None}


def test_without_navigation_the_places_are_left_empty(segment, tmp_path, caplog):
    lost = blank("SensorXcoordinate", "SensorYcoordinate", "Year")
    rows, _ = run(tmp_path, xtf_bytes(PINGS, change=lost))
    assert {(row["latitude"], row["east_m"], row["length_m"], row["time"]) for row in rows} == {
        ("",) * 4
    }
    assert all(float(row["height_m"]) > 0 for row in rows)
    assert "no mosaic" in caplog.text


def test_shorter_pings_keep_the_nadir_in_its_column(segment, tmp_path):
    run(tmp_path, xtf_bytes(with_samples(PINGS, lambda s: s[:300], np.s_[100:])))
    assert (read_image(tmp_path / "out/line_labels.png")[:, 320:480] == 3).all()


def fix_lost(ping):
    ping.ShipXcoordinate, ping.ShipYcoordinate = degrees(80, 80)
    if ping.PingNumber % 10 == 5:
        blank("SensorXcoordinate", "SensorYcoordinate")(ping)


def heading_lost(ping):
    ping.SensorHeading *= ping.PingNumber % 10 != 5


def fix_wild(ping):
    ping.SensorYcoordinate += {0: 20, 15: 0.001}.get(ping.PingNumber, 0)


@pytest.mark.parametrize("change", [fix_lost, heading_lost, fix_wild])
def test_one_bad_fix_or_heading_moves_no_ping(read, change):
    for ping, true in zip(read(xtf_bytes(PINGS[:40], change=change)), PINGS, strict=False):
        pose = *metres(ping.pose.east, ping.pose.north), ping.pose.heading_rad
        assert pose == pytest.approx((true.pose.east, true.pose.north, 0.6), abs=0.1)


def test_bipolar_samples_give_their_magnitudes(read):
    halved = with_samples(FEW, lambda samples: samples // 2)
    signed = with_samples(halved, lambda samples: samples * np.resize([1, -1], len(samples)))
    assert_same(read(xtf_bytes(signed)), halved)
