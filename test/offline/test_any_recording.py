"""What one way in gives: every command on every kind of recording."""

import csv
import json
from fractions import Fraction

import numpy as np
import pytest
import rasterio
from bag_samples import (
    ROS2,
    START_NS,
    contents,
    dive,
    header,
    packed,
    raw,
    record,
    scene,
    side_scan,
    survey_line,
)
from PIL import ExifTags, Image
from pyproj import Transformer
from rosbags.convert.converter import default_message
from samples import gap
from sonar_samples import xtf_bytes

from uie_ros import Enhancer, Segmenter, UieError
from uie_ros.io.exports.video import write_video
from uie_ros.io.formats import find_recordings, open_recording
from uie_ros.io.pictures import read_image, write_image
from uie_ros.io.video import VideoReader
from uie_ros.messages.images import echoes_of
from uie_ros.offline.cluster import process_all
from uie_ros.offline.enhance import enhance_path
from uie_ros.offline.process import process_recording
from uie_ros.offline.segment import segment_path
from uie_ros.parameters import Settings
from uie_ros.simulation.dive import waterfall


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def fix(index):
    message = default_message(ROS2, "sensor_msgs/msg/NavSatFix")
    message.header, message.altitude = header(index), -12.5
    message.latitude, message.longitude = -33.5 - 1e-5 * index, -70.25
    return "/gps", index, message


def degrees(sexagesimal):
    return sum(float(part) / 60**at for at, part in enumerate(sexagesimal))


def test_a_bags_frames_become_stills_that_say_when_and_where(tmp_path):
    source = record(tmp_path / "dive", [*dive(6), fix(0), fix(4), fix(8)])
    assert enhance_path(source, tmp_path / "out", Settings())[0] == 6
    files, enhance = sorted((tmp_path / "out").glob("*.jpg")), Enhancer()
    expected = [enhance(scene(index), index / 10) for index in range(6)]
    assert np.abs(read_image(files[3]) - expected[3].astype(int)).mean() < 6
    tags = Image.open(files[3]).getexif()
    exif, gps = tags.get_ifd(ExifTags.IFD.Exif), tags.get_ifd(ExifTags.IFD.GPSInfo)
    assert (exif[36867], exif[37521], exif[36881]) == ("2023:11:14 22:13:20", "300000", "+00:00")
    assert (gps[1], gps[3], gps[5], gps[6]) == ("S", "W", b"\1", 12.5)
    assert [degrees(gps[2]), degrees(gps[4])] == pytest.approx([33.50003, 70.25], abs=1e-8)
    row = table(tmp_path / "out/frames.csv")[3]
    assert (row["file"], float(row["latitude"])) == (files[3].name, pytest.approx(-33.50003))
    with pytest.raises(UieError, match="--overwrite"):
        enhance_path(source, tmp_path / "out", Settings())


def test_each_camera_of_a_bag_gets_a_folder_or_a_video(tmp_path):
    messages = [("/left/image_raw", n, raw(scene(n), n)) for n in range(4)]
    messages += [("/right/image_raw/compressed", n, packed(scene(n), n)) for n in (0, 1, 10**7)]
    source = record(tmp_path / "dive", messages, "mcap zstd")
    enhance_path(source, tmp_path / "out", Settings())
    counts = {one.name: len(list(one.glob("*.jpg"))) for one in (tmp_path / "out").iterdir()}
    assert counts == {"left-image_raw": 4, "right-image_raw": 3}
    enhance_path(source, tmp_path / "v.mp4", Settings())
    times = [time_s for time_s, _ in VideoReader(tmp_path / "v_right-image_raw.mp4")]
    assert times == pytest.approx([0, 0.1, 30.1], abs=2e-3)
    enhance_path(source, tmp_path / "one.mp4", Settings(bag_camera="/left/image_raw"))
    assert len(list(VideoReader(tmp_path / "one.mp4"))) == 4


def test_a_bag_of_an_xtf_files_pings_gives_what_the_file_gives(tmp_path):
    (tmp_path / "line.xtf").write_bytes(xtf_bytes(survey_line()[1]))
    outcome = process_recording(tmp_path / "line.xtf", tmp_path / "line")
    assert outcome.added["/sonar/labels"] == 140
    for name, source in (("file", "line.xtf"), ("bag", "line")):
        segment_path(tmp_path / source, tmp_path / name, Settings())
    file, bag = tmp_path / "file", tmp_path / "bag"
    assert sorted(one.name for one in bag.iterdir()) == sorted(one.name for one in file.iterdir())
    assert gap(*(read_image(one / "line_labels.png") for one in (file, bag))) == 0
    ours, theirs = (table(one / "line_contacts.csv")[0] for one in (bag, file))
    for key, within in {"latitude": 1e-6, "longitude": 1e-6, "height_m": 0.02}.items():
        assert float(ours[key]) == pytest.approx(float(theirs[key]), abs=within)
    assert ours["time"] == theirs["time"]


def test_a_bags_odometry_places_its_contacts_and_its_mosaic(tmp_path):
    source = record(tmp_path / "dive", side_scan())
    segment_path(source, tmp_path / "out", Settings())
    row = table(tmp_path / "out/dive_contacts.csv")[0]
    assert [float(row["east_m"]), float(row["north_m"])] == pytest.approx([15, 10], abs=1)
    with rasterio.open(tmp_path / "out/dive_mosaic_labels.tif") as mosaic:
        row, column = mosaic.index(15, 10)
        assert (mosaic.read(1)[row - 15 : row + 15, column - 15 : column + 15] == 1).any()
    segment_path(source, tmp_path / "placed", Settings(crs="EPSG:32619"))
    (best, *_) = json.loads((tmp_path / "placed/dive_contacts.geojson").read_text())["features"]
    expected = Transformer.from_crs(32619, 4326, always_xy=True).transform(15, 10)
    assert best["geometry"]["coordinates"] == pytest.approx(expected, abs=1e-5)


def test_each_waterfall_of_a_bag_is_labelled(tmp_path):
    pictures = [waterfall(seed, 100, 100)[0] for seed in range(2)]
    messages = [("/sonar/image", index, raw(one)) for index, one in enumerate(pictures)]
    segment_path(record(tmp_path / "dive", messages), tmp_path / "out", Settings())
    assert gap(read_image(tmp_path / "out/dive_000002_labels.png"), Segmenter()(pictures[1])) == 0


def test_a_folder_is_segmented_without_its_cameras_recordings(tmp_path, caplog):
    write_image(tmp_path / "in/a.png", waterfall(0, 100, 100)[0])
    record(tmp_path / "in/camera", dive(1))
    with write_video(tmp_path / "in/clip.mp4", Fraction(10)) as writer:
        writer.write(0, scene(0))
    assert segment_path(tmp_path / "in", tmp_path / "out", Settings())[0] == 1
    assert "camera is left out" in caplog.text
    assert [one.name for one in find_recordings(tmp_path / "in")] == ["camera", "in", "clip.mp4"]


def test_pictures_become_a_bag(tmp_path):
    picture = waterfall(0, 100, 100)[0].astype(np.uint16) * 200
    write_image(tmp_path / "side/a.png", picture)
    process_recording(tmp_path / "side", tmp_path / "out")
    ((_, _, labels),) = contents(tmp_path / "out")["/sonar/labels"]
    assert gap(echoes_of(labels), Segmenter()(picture)) == 0


def test_grey_stills_are_sonar_and_a_bad_one_is_skipped(tmp_path, caplog):
    for number in (1, 3):
        write_image(tmp_path / f"set/input/{number}.png", scene(0)[..., [1, 1, 1]])
    (tmp_path / "set/input/2.png").write_text("no picture")
    write_image(tmp_path / "b.png", scene(0))
    with open_recording(tmp_path / "set", Settings(still_hz=2)) as recording:
        assert not recording.cameras
        assert [frame.time_ns for frame in recording.waterfalls[0].read()] == [0, 10**9]
    assert "2.png" in caplog.text
    with open_recording(tmp_path / "b.png") as recording:
        assert (len(recording.cameras), recording.sonars) == (1, [])


def test_a_bag_is_known_under_any_name(tmp_path):
    path = record(tmp_path / "a", dive(2), "mcap zstd").rename(tmp_path / "dive.dat")
    with open_recording(path) as recording:
        assert next(recording.cameras[0].read()).time_ns == START_NS


def test_cameras_whose_names_differ_only_in_a_slash_keep_their_own_frames(tmp_path):
    messages = [(name, 0, raw(scene(0))) for name in ("/cam/left/image", "/cam_left/image")]
    enhance_path(record(tmp_path / "dive", messages), tmp_path / "out.2024", Settings())
    assert len(list(tmp_path.glob("out.2024/*/*.jpg"))) == 2


def test_files_whose_results_would_share_a_name_are_refused(tmp_path):
    picture = waterfall(0, 100, 100)[0]
    for name in ("in/a.png", "in/a.jpg", "in/a.png.tif", "mixed/dive_000001.png"):
        write_image(tmp_path / name, picture)
    with pytest.raises(UieError, match="2 inputs would be written to"):
        segment_path(tmp_path / "in", tmp_path / "out", Settings(), overwrite=True)
    record(tmp_path / "mixed/dive", [("/sonar/image", n, raw(picture)) for n in range(2)])
    with pytest.raises(UieError, match="1 of 2 files failed"):
        segment_path(tmp_path / "mixed", tmp_path / "out", Settings(), overwrite=True)


def test_stills_that_are_overwritten_all_go_and_the_users_own_stay(tmp_path, caplog):
    enhance_path(record(tmp_path / "long", dive(4)), tmp_path / "out", Settings())
    write_image(tmp_path / "out/20240105_1200.jpg", scene(0))
    enhance_path(record(tmp_path / "short", dive(2)), tmp_path / "out", Settings(), overwrite=True)
    names = [row["file"] for row in table(tmp_path / "out/frames.csv")]
    assert sorted(one.name for one in tmp_path.glob("out/*.jpg")) == [*names, "20240105_1200.jpg"]
    assert "2 frames of /cam/image_raw have no position" in caplog.text


def test_one_late_fix_costs_no_frame_its_position(tmp_path):
    late = ("/gps", 45, fix(1)[2])
    messages = [*dive(3), *map(fix, range(45)), late, *map(fix, range(46, 50))]
    enhance_path(record(tmp_path / "dive", messages), tmp_path / "out", Settings())
    latitudes = [float(row["latitude"]) for row in table(tmp_path / "out/frames.csv")]
    assert latitudes == pytest.approx([-33.5, -33.50001, -33.50002], abs=1e-8)


def test_a_camera_that_ran_for_part_of_a_dive_keeps_its_rate(tmp_path):
    with open_recording(record(tmp_path / "dive", [*dive(5), fix(3000)])) as recording:
        assert recording.cameras[0].rate_hz == pytest.approx(10)


def test_no_recording_in_a_folder_hides_another(tmp_path, caplog):
    (tmp_path / "day").mkdir()
    record(tmp_path / "a", dive(2), "mcap zstd").rename(tmp_path / "day/dive.mcap")
    assert find_recordings(tmp_path / "day") == [tmp_path / "day"]
    (tmp_path / "day/line.xtf").write_bytes(xtf_bytes(survey_line()[1]))
    (tmp_path / "day/line.jsf").write_bytes(b"\x01\x16")
    assert [one.name for one in find_recordings(tmp_path / "day")] == ["dive.mcap", "line.xtf"]
    assert "line.jsf is left out" in caplog.text


def test_settings_that_change_nothing_are_named(tmp_path, caplog):
    (tmp_path / "line.xtf").write_bytes(xtf_bytes(survey_line()[1]))
    settings = Settings(layout="port", crs="EPSG:32619")
    segment_path(tmp_path / "line.xtf", tmp_path / "out", settings)
    Enhancer(native=True)
    assert settings.unused() == ["layout"]
    assert "EPSG:32619 is not used" in caplog.text
    assert "native has no effect" in caplog.text
    bags = [record(tmp_path / name, dive(1)) for name in "ab"]
    results = process_all(bags, tmp_path / "all", Settings(range_m=30, contrast=1), workers=1)
    assert [one.outcome.problems for one in results] == [["range_m has no effect on it"]] * 2


def test_a_video_that_becomes_a_bag_says_what_stays_behind(tmp_path):
    with write_video(tmp_path / "clip.mp4", Fraction(10)) as writer:
        writer.write(0, scene(0))
    assert "sound" in process_recording(tmp_path / "clip.mp4", tmp_path / "out").problems[0]
