import csv
import json
from fractions import Fraction

import numpy as np
import pytest
from bag_samples import cut, dive, record, scene, storage_of
from PIL import Image
from samples import frame

from uie_ros import Enhancer, Segmenter, UieError, metrics
from uie_ros.evaluation.camera import clahe
from uie_ros.evaluation.evaluate import Trial, evaluate
from uie_ros.evaluation.gallery import Gallery
from uie_ros.evaluation.report import ReportFiles
from uie_ros.evaluation.scores import Row, verdicts
from uie_ros.evaluation.sonar import agreement
from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import write_image
from uie_ros.parameters import Settings
from uie_ros.simulation.dive import waterfall


@pytest.fixture
def run(tmp_path):
    def sections(source, **choices):
        files = ReportFiles.at(tmp_path / "report")
        return evaluate(tmp_path / source, files, Trial(**choices), overwrite=True)

    return sections


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_pairs_are_scored_in_every_file_and_names_stay_text(uie, tmp_path):
    pictures = {"=1+1 水": frame("blue"), "b2": frame("green"), "b10": frame("dark")}
    for name, picture in pictures.items():
        write_image(tmp_path / f"set/input/{name}.png", picture)
        write_image(tmp_path / f"set/reference/{name}.tif", Enhancer(strength=0.9)(picture))
    (tmp_path / "set/input/broken.png").write_text("no picture")
    result = uie("evaluate", "set")
    assert (result.returncode, "broken.png" in result.stderr) == (0, True)
    assert "realtime helps" in result.stdout
    rows = table(tmp_path / "set_report/scores.csv")
    assert [row["name"] for row in rows[::3]] == ["'=1+1 水.png", "b2.png", "b10.png"]
    blue = frame("blue")
    for row, shown in zip(rows, (blue, clahe(blue), Enhancer()(blue)), strict=False):
        expected = [metrics.psnr(shown, Enhancer(strength=0.9)(blue)), metrics.uiqm(shown)]
        assert [float(row["psnr"]), float(row["uiqm"])] == pytest.approx(expected, abs=1e-4)
    mean = np.mean([float(row["ssim"]) for row in rows[2::3]])
    (section,) = json.loads((tmp_path / "set_report/report.json").read_text())["sections"]
    summary = table(tmp_path / "set_report/summary.csv")[2]
    means = [section["means"]["realtime"]["ssim"], float(summary["ssim"])]
    assert means == pytest.approx([mean, mean], abs=1e-4)
    assert f"{mean:.3f}" in result.stdout
    assert "--overwrite" in uie("evaluate", "set").stderr


def test_the_verdict_can_go_against_the_model(run, tmp_path):
    write_image(tmp_path / "a.png", frame())
    write_image(tmp_path / "b.png", frame() + 1)
    (section,), _ = run("a.png", references=tmp_path / "b.png")
    assert verdicts(section)[0].headline == "realtime does harm"
    (section,), _ = run("a.png", settings=Settings(strength=0))
    assert verdicts(section)[0].headline == "realtime changes little"


def test_a_sample_of_a_bag_has_the_scores_of_the_whole(run, tmp_path):
    cut(storage_of(record(tmp_path / "dive")))
    (whole,), notes = run("dive")
    (some,), _ = run("dive", sample=4)
    assert "cut off" in notes[0]
    assert (some.count, some.title) == (4, "/cam/image_raw")
    for key in ("uiqm", "flicker", "matches"):
        assert some.series("realtime", key).items() <= whole.series("realtime", key).items()
    expected = metrics.flicker(scene(index) for index in range(whole.count))
    assert whole.means()["input"]["flicker"] == pytest.approx(expected)


def test_videos_pair_frame_by_frame(run, tmp_path):
    for name, count in {"a": 4, "short": 3}.items():
        with write_video(tmp_path / f"{name}.mp4", Fraction(10)) as writer:
            for index in range(count):
                writer.write(index / 10, scene(index))
    assert run("a.mp4", references=tmp_path / "a.mp4")[0][0].means()["input"]["ssim"] == 1
    with pytest.raises(UieError, match="number of frames"):
        run("a.mp4", references=tmp_path / "short.mp4")


def test_masks_are_scored_on_the_classes_that_the_set_marks():
    truth = np.array([[0, 0, 1, 1, 3, 255]], np.uint8)
    found = np.array([[2, 0, 1, 0, 1, 1]], np.uint8)
    assert agreement(found, truth, {0, 1}) == {"kappa": 0.5, "accuracy": 0.75, "highlight_iou": 0.5}
    assert agreement(found, truth, {0, 1, 2})["accuracy"] == 0.5


def test_labels_may_be_a_palettes_numbers_but_not_black_and_white(run, tmp_path):
    picture = waterfall(pings=200, samples=200)[0]
    write_image(tmp_path / "set/input/a.png", picture)
    (tmp_path / "set/labels").mkdir()
    mask = Image.fromarray(labels := Segmenter()(picture))
    mask.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    mask.save(tmp_path / "set/labels/a.png")
    assert run("set")[0][0].means()["fcn"]["kappa"] == pytest.approx(1)
    write_image(tmp_path / "set/labels/a.png", (labels == 3).astype(np.uint8) * 255)
    with pytest.raises(UieError, match="black and white"):
        run("set")


def test_the_best_and_worst_frames_are_not_each_others_neighbours():
    gallery = Gallery(100, is_video=True)
    for number in range(1, 101):
        merit = np.sin(number * np.pi / 15) * (1 + number / 1000)
        gallery.offer(Row(number, "", None, "", {}), merit, "", dict)
    groups = gallery.exhibits("along", "best", "worst").values()
    numbers = [[one.row.number for one in group] for group in groups]
    assert numbers == [[18, 51, 85], [98, 68, 38], [83, 53, 23]]


def test_the_report_takes_the_whole_of_a_folders_name(uie, tmp_path):
    assert uie("evaluate", record(tmp_path / "dive.05.01", dive(1))).returncode == 0
    assert (tmp_path / "dive.05.01_report/report.html").exists()
