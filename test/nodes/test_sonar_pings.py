"""Each form of ping through the real node. `make test` generates the drivers' message classes."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from samples import filled, image_content, odometry_at
from sensor_msgs.msg import Image, PointCloud2
from sonar_samples import assert_found, labels_of, metres, survey, with_samples, xtf_bytes
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from uie_ros.io.xtf import XtfReader
from uie_ros.messages.images import picture_of, seconds_of

RAW, TARGETS = survey()
PINGS = with_samples(RAW, lambda samples: (samples / 60).clip(1, 255).astype(np.uint8))
ROWS = np.array([np.r_[ping.port.samples[::-1], ping.starboard.samples] for ping in PINGS])
BOUNDS = {"min_pwr_db": 0.0, "max_pwr_db": 50.0}


def header(index):
    stamp = {"sec": 100 + index // 15, "nanosec": index % 15 * 66_666_666}
    return filled(Header(), {"stamp": stamp, "frame_id": "odom"})


def decibels(trace):
    return (20 * np.log10(trace.samples, dtype=float) / 50 * 65535).round().astype(int).tolist()


def raw_sonar_image(index, side):
    pixels = {"dtype": 3, "beam_count": 1, "data": side.samples.astype("<i2").tobytes()}
    return {"sample_rate": 12500.0, "samples_per_beam": 400, "image": pixels}


def smarc(index, ping):
    channels = {"port_channel": ping.port, "starboard_channel": ping.starboard}
    return {"max_duration": 0.032, **{name: t.samples.tobytes() for name, t in channels.items()}}


def omniscan(index, side):
    return {"length_mm": 24000, "pwr_results": decibels(side), **BOUNDS}


def omniscan_pair(index, ping):
    sides = {"port": ping.port, "starboard": ping.starboard}
    fields = {f"{side}_{name}": value for side in sides for name, value in BOUNDS.items()}
    return fields | {"length_mm": 24000} | {f"{s}_pwr_data": decibels(t) for s, t in sides.items()}


def resent(index, ping):
    return image_content(np.pad(ROWS[index::-1], [(0, 50), (0, 0)])[:50].astype(np.float32))


SIDES = ("sonar/port", "sonar/starboard")
FORMS = {
    "RawSonarImage": (SIDES, raw_sonar_image, {}),
    "Sidescan": (["sonar/pings"], smarc, {}),
    "OmniscanProfile": (SIDES, omniscan, {}),
    "OmniscanPair": (["sonar/pings"], omniscan_pair, {}),
    "Image": (["sonar/pings"], lambda at, _: image_content(ROWS[at : at + 1]), {"range_m": 24}),
    "Image resent": (["sonar/image_raw"], resent, {"range_m": 24, "resent": True, "queue": 1000}),
}


def points(clouds):
    kinds = {5: "<i4", 7: "<f4", 8: "<f8"}
    return [
        point
        for cloud in clouds
        for point in np.frombuffer(cloud.data, [(f.name, kinds[f.datatype]) for f in cloud.fields])
    ]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_every_row_and_located_contacts(rig, segment, driver_type, form):
    kind, (inputs, fields_of, settings) = driver_type(form.split()[0]), FORMS[form]
    rig.start("sonar_node", **settings)
    rows, overlays = rig.listen("sonar/labels", depth=1000), rig.listen("sonar/overlay")
    clouds, markers = (
        rig.listen("sonar/contacts", PointCloud2),
        rig.listen("sonar/markers", MarkerArray),
    )
    odometry, *sonar = (
        rig.offer(t, k) for t, k in [("odom", Odometry), *((t, kind) for t in inputs)]
    )
    for index, ping in enumerate(PINGS):
        if not index % 5:
            odometry.publish(odometry_at(ping.pose, header(index)))
        for publisher, part in zip(sonar, ping.traces if len(sonar) == 2 else [ping], strict=True):
            publisher.publish(filled(kind(), {"header": header(index), **fields_of(index, part)}))
        rig.executor.spin_once(0)
    rig.until(lambda: len(rows) == len(PINGS) and len(points(clouds)) >= len(TARGETS) and markers)
    assert [row.header for row in rows] == [header(index) for index in range(len(PINGS))]
    assert (
        np.vstack([picture_of(row) for row in rows]) == labels_of(segment, PINGS)
    ).mean() > 0.9995
    assert_found([(point["x"], point["y"]) for point in points(clouds)], TARGETS)
    assert {one.header.frame_id for one in [*clouds, *markers[0].markers]} == {"odom"}
    assert picture_of(overlays[-1]).shape == (512, 1024, 3)


def test_a_silent_side_and_a_bad_ping_on_a_best_effort_driver(rig, driver_type):
    kind = driver_type("RawSonarImage")
    rig.start("sonar_node")
    rows, clouds = rig.listen("sonar/labels", depth=1000), rig.listen("sonar/contacts", PointCloud2)
    sonar = rig.offer("sonar/starboard", kind, ReliabilityPolicy.BEST_EFFORT)
    for index, ping in enumerate(PINGS):
        fields = raw_sonar_image(index, ping.starboard) | {"samples_per_beam": 400 + (index == 9)}
        sonar.publish(filled(kind(), {"header": header(index), **fields}))
        rig.until(lambda index=index: index - len(rows) < 100)  # best effort has no flow control
    rig.until(lambda: len(rows) == len(PINGS) - 1 and clouds and rig.health()["dropped"] == "1")
    assert "height_m" in points(clouds)[0].dtype.names
    assert "x" not in points(clouds)[0].dtype.names


def test_a_waterfall_evicts_no_waiting_ping(rig):
    rig.start("sonar_node", range_m=24, queue=1)
    rows = rig.listen("sonar/labels", depth=1000)
    pings, waterfalls = rig.offer("sonar/pings"), rig.offer("sonar/image_raw")
    for index in range(600):
        pings.publish(Image(header=header(index), **image_content(ROWS[[index % len(ROWS)]])))
        if index % 100 == 50:
            waterfalls.publish(Image(**image_content(ROWS)))
    rig.until(lambda: any(row.header == header(599) for row in rows))
    assert len({seconds_of(row.header) for row in rows if row.height == 1}) == 600


@pytest.mark.parametrize("topic", ["sonar/image_raw", "sonar/pings"])
def test_contacts_found_before_anyone_listens_are_kept(rig, topic):
    rig.start("sonar_node", range_m=24)
    rows, sonar = rig.listen("sonar/labels", depth=1000), rig.offer(topic)
    odometry, has_pings = rig.offer("odom", Odometry), topic == "sonar/pings"
    for index, picture in enumerate(ROWS[:, None] if has_pings else [ROWS]):
        odometry.publish(odometry_at(PINGS[index].pose, header(index)))
        sonar.publish(Image(header=header(index), **image_content(picture)))
    rig.until(lambda: sum(row.height for row in rows) == len(ROWS))
    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    clouds = rig.listen("sonar/contacts", PointCloud2, latched)
    markers = rig.listen("sonar/markers", MarkerArray, latched)
    rig.until(lambda: len(points(clouds)) >= len(TARGETS) and (markers or not has_pings))


def test_a_replayed_xtf_gives_the_files_own_labels_and_places(rig, segment, tmp_path):
    path = tmp_path / "line.xtf"
    path.write_bytes(xtf_bytes(with_samples(RAW, lambda samples: samples[:350], np.s_[120:])))
    rig.start("sonar_node")
    rows, clouds = rig.listen("sonar/labels", depth=1000), rig.listen("sonar/contacts", PointCloud2)
    rig.until(rig.health)
    rig.start("replay_node", source=str(path), rate=8)
    rig.until(lambda: len(rows) == len(RAW) and len(points(clouds)) >= len(TARGETS))
    offline = [ping for part in segment.line().run(XtfReader(path)) for ping in part.pings]
    assert [bytes(row.data) for row in rows] == [ping.row().tobytes() for ping in offline]
    assert_found(
        [metres(point["longitude"], point["latitude"]) for point in points(clouds)], TARGETS
    )
