import json
from contextlib import closing

import numpy as np
import pytest
from bag_samples import ROS2, contents, raw, record, side_scan, survey_line
from rclpy.serialization import deserialize_message
from rosbags.convert.converter import default_message
from samples import gap
from visualization_msgs.msg import MarkerArray

from uie_ros import Segmenter, UieError
from uie_ros.evaluation.evaluate import Trial, evaluate
from uie_ros.evaluation.report import ReportFiles
from uie_ros.io.bags.bag import Bag
from uie_ros.io.bags.roles import find_roles
from uie_ros.io.formats import each_recording
from uie_ros.messages.images import picture_of
from uie_ros.offline.process import process_recording
from uie_ros.parameters import Settings
from uie_ros.simulation.dive import waterfall


def lines_in(path):
    return (line.read() for one in each_recording(path, Settings()) for line in one.lines)


def test_pings_get_labels_pictures_and_a_located_contact(tmp_path):
    messages = list(side_scan())
    messages[40][2].image.dtype = 77
    outcome = process_recording(
        record(tmp_path / "in", messages, "sqlite3 humble"), tmp_path / "out"
    )
    assert outcome.problems == ["skipped 1 on /sss/port: the ping's dtype 77 is unknown"]
    found = contents(tmp_path / "out")
    stamps = [[row[2].header.stamp for row in found[t]] for t in ("/sonar/labels", "/sss/stbd")]
    assert stamps[0] == stamps[1]
    assert 1 <= len(found["/sonar/overlay"]) == len(found["/sonar/waterfall"]) <= 3
    assert found["/sonar/contacts"][0][2].header.frame_id == "map"
    boxes = [deserialize_message(row[1], MarkerArray).markers[0] for row in found["/sonar/markers"]]
    assert min(np.hypot(box.pose.position.x - 15, box.pose.position.y - 10) for box in boxes) < 1


def test_sides_that_nothing_names_are_asked_for(tmp_path):
    source = record(tmp_path / "in", list(side_scan("/ch0", "/ch1"))[:30])
    with pytest.raises(UieError, match="name it as port=/ch0 or starboard=/ch0"):
        process_recording(source, tmp_path / "out")
    outcome = process_recording(
        source, tmp_path / "out", Settings(bag_sonar=["starboard=ch1", "port=ch0"])
    )
    assert outcome.added["/sonar/labels"] == 10
    assert outcome.sonars == [{"sonar/port": "/ch0", "sonar/starboard": "/ch1", "odom": "/ekf/out"}]


def test_navigation_is_found_by_type_and_content(tmp_path):
    def one(name):
        return default_message(ROS2, name.replace("/", "/msg/"))

    blind, both = one("sensor_msgs/Imu"), one("smarc_msgs/Sidescan")
    blind.orientation_covariance[0] = -1
    both.port_channel = both.starboard_channel = np.ones(9, np.uint8)
    topics = {
        "/payload": both,
        "/imu/filtered": one("sensor_msgs/Imu"),
        "/imu/raw": blind,
        "/gps": one("sensor_msgs/NavSatFix"),
        "/altimeter": one("sensor_msgs/Range"),
        "/obstacle": one("sensor_msgs/Range"),
    }
    with closing(Bag(record(tmp_path / "in", [(k, 0, v) for k, v in topics.items()]))) as bag:
        assert find_roles(bag).sonars == [
            {
                "sonar/pings": "/payload",
                "imu": "/imu/filtered",
                "fix": "/gps",
                "altitude": "/altimeter",
            }
        ]


def test_waterfalls_are_labelled_beside_earlier_results(tmp_path):
    picture = waterfall(pings=100, samples=100)[0]
    process_recording(
        record(tmp_path / "in", [("/auv/sonar/image_raw", 0, raw(picture))]), tmp_path / "a"
    )
    process_recording(tmp_path / "a", tmp_path / "b")
    for topic in ("/auv/sonar/labels", "/auv/sonar_2/labels"):
        ((_, _, labels),) = contents(tmp_path / "b")[topic]
        assert gap(picture_of(labels), Segmenter()(picture)) == 0


def test_a_bags_pings_are_reported_on_and_trained_on(tmp_path):
    source, files = record(tmp_path / "in", side_scan()), ReportFiles.at(tmp_path / "report")
    (section,), _ = evaluate(source, files, Trial(methods=("fcn", "fcm")))
    assert (section.count, section.candidates) == (140, ["fcn", "fcm"])
    contacts = json.loads(files.json.read_text())["sections"][0]["contacts"]
    best = next(one for one in contacts if one["method"] == "fcn")
    assert [best["east_m"], best["north_m"]] == pytest.approx([15, 10], abs=1)
    assert len(files.contacts.read_text().splitlines()) == 1 + len(contacts)
    thumbnail = next(one.thumbnail for one in section.contacts if one.facts == best).astype(int)
    tint = thumbnail[..., 0] - thumbnail[..., 2]
    assert np.argwhere(tint > 50)[:, 1].mean() < np.argwhere(tint < -50)[:, 1].mean()  # then shadow
    (pings,) = map(list, lines_in(source))
    assert gap(pings[-1].port.samples, survey_line()[1][-1].port.samples) == 0


def test_the_wreck_leads_its_report(data, tmp_path):
    (section,), _ = evaluate(data / "sonar/xtf", ReportFiles.at(tmp_path), Trial())
    assert section.count == 461
    assert section.contacts[0].facts["side"] == "starboard"
    assert 160 < section.contacts[0].facts["ping"] < 400


def test_a_folder_of_bags_gives_each_ones_pings(tmp_path):
    for name in "ab":
        record(tmp_path / name, list(side_scan())[:30])
    assert [len(list(pings)) for pings in lines_in(tmp_path)] == [10, 10]


def test_the_report_waits_for_slow_navigation_as_the_node_does(tmp_path):
    messages = [one for one in side_scan() if one[0] != "/ekf/out" or one[1] in (0, 45, 90, 135)]
    (section,), _ = evaluate(
        record(tmp_path / "in", messages), ReportFiles.at(tmp_path / "r"), Trial()
    )
    assert section.contacts[0].facts["east_m"] == pytest.approx(15, abs=1)
