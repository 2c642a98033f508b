import re
import subprocess
import sys
from fractions import Fraction

import pytest
from bag_samples import dive, record, side_scan
from samples import frame, gap

from uie_ros import Enhancer, Segmenter
from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import read_image, write_image
from uie_ros.io.video import VideoReader
from uie_ros.simulation.dive import waterfall

COMMANDS = [
    "demo",
    "enhance",
    "segment",
    "process",
    "evaluate",
    "train",
    "export",
    "bench",
    "doctor",
]
SONAR = waterfall(pings=128, samples=200)[0]


@pytest.fixture
def uie(tmp_path):
    write_image(tmp_path / "in/a.png", frame())
    write_image(tmp_path / "side/b.png", SONAR)
    (tmp_path / "empty").mkdir()
    for name in ("line.jsf", "notes.pdf", "notes.bag"):
        (tmp_path / name).write_text("something else")
    with write_video(tmp_path / "clip.mp4", Fraction(10)) as writer:
        for index in range(10):
            writer.write(index / 10, frame("green"))

    def run(line):
        command = [sys.executable, "-c", "from uie_ros.cli.main import main; main()", *line.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_an_example(uie, command):
    assert f"Example: uie {command}" in uie(f"{command} --help").stdout


def test_enhance_gives_the_librarys_result(uie, tmp_path):
    assert uie("enhance in -o out --strength 0.5").returncode == 0
    assert gap(read_image(tmp_path / "out/a.png"), Enhancer(strength=0.5)(frame())) <= 1
    assert "--overwrite" in uie("enhance in/a.png -o out/a.png").stderr
    assert uie("enhance in/a.png -o out/a.png --overwrite").returncode == 0
    assert gap(read_image(tmp_path / "out/a.png"), Enhancer()(frame())) <= 1


def test_enhance_keeps_a_videos_frames(uie, tmp_path):
    assert uie("enhance clip.mp4 -o clear.mp4").returncode == 0
    frames = [picture for _, picture in VideoReader(tmp_path / "clear.mp4")]
    assert len(frames) == 10
    assert abs(frames[-1].mean() - Enhancer()(frame("green")).mean()) < 5


def test_one_bad_picture_fails_alone(uie, tmp_path):
    (tmp_path / "in/0.jpg").write_text("no picture")
    result = uie("enhance in -o out")
    assert (result.returncode, "0.jpg" in result.stderr) == (1, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.png"]


def test_segment_writes_labels_and_keeps_namesakes_apart(uie, tmp_path):
    write_image(tmp_path / "side/c.png", SONAR)
    write_image(tmp_path / "side/c.tif", SONAR[:50])
    assert uie("segment side -o out").returncode == 0
    assert gap(read_image(tmp_path / "out/b_labels.png"), Segmenter()(SONAR)) == 0
    assert read_image(tmp_path / "out/b_overlay.png").shape == (*SONAR.shape, 3)
    assert len(read_image(tmp_path / "out/c.tif_labels.png")) == 50


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("enhance nothing.png -o x.png", "does not exist"),
        ("enhance nothing.mp4 -o x.mp4", "nothing.mp4"),
        ("enhance in -o in --overwrite", "is an input"),
        ("enhance clip.mp4 -o ./clip.mp4 --overwrite", "is an input"),
        ("enhance clip.mp4 -o x.gif", ".mp4"),
        ("enhance in/a.png -o x.txt", ".png"),
        ("enhance in -o x --strength 2", "from 0 to 1"),
        ("enhance in -o x --strenght 1", "--help"),
        ("enhance in -o x --model in", "card.json"),
        ("enhance in", "--output"),
        ("segment side -o clip.mp4", "is a file"),
        ("segment side -o x --layout left", "starboard"),
        ("enhance line.jsf -o x", "EdgeTech JSF"),
        ("segment line.jsf -o x", "EdgeTech JSF"),
        ("evaluate notes.pdf", "application/pdf"),
        ("train realtime --data clip.mp4 --from none -o x", "only fine-tune"),
        ("process nothing.bag -o x", "does not exist"),
        ("process notes.bag -o x", "not a ROS bag"),
        ("process empty -o x", "holds no bag"),
        ("evaluate in -o x --reference side/b.png", "its reference is 400x128"),
        ("evaluate side -o x --method otsu", "fcn"),
        ("evaluate in -o x --niqe-model clip.mp4", "modelparameters.mat"),
        ("train realtime --data nothing -o x", "nothing"),
        ("export nothing", "realtime"),
        ("demo nothing", "does not exist"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(uie, tmp_path, line, cause):
    before = contents(tmp_path)
    result = uie(line)
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1
    assert cause in result.stderr
    assert contents(tmp_path) == before


def test_demo_plays_the_users_files_through_the_nodes(uie, tmp_path):
    result = uie("demo clip.mp4 side")
    assert result.returncode == 0, result.stderr
    assert "sonar: 1 of 1 frames" in result.stdout
    video, sheet = sorted((tmp_path / "uie_demo").iterdir())
    assert str(video) in result.stdout
    _, both = next(iter(VideoReader(video)))
    assert both[:, 640:, 0].mean() > both[:, :640, 0].mean() + 30  # the red is back
    assert read_image(sheet).shape == (128, 800, 3)


def test_demo_plays_a_bags_camera_and_pings(uie, tmp_path):
    messages = sorted([*dive(20), *list(side_scan())[:90]], key=lambda one: one[1])
    result = uie(f"demo {record(tmp_path / 'dive', messages, 'mcap').name}")
    assert result.returncode == 0, result.stderr
    assert "pings: 30 of 30" in result.stdout
    # The node passes over frames that it has no time for, so their number is the machine's.
    came_back = int(re.search(r"camera: (\d+) of 20 frames", result.stdout)[1])
    assert len(list(VideoReader(tmp_path / "uie_demo/before_after_camera.mp4"))) == came_back > 1


def test_a_file_that_cannot_be_opened_fails_alone(uie, tmp_path):
    (tmp_path / "side/a.xtf").mkdir()
    assert "1 of 2 files failed" in uie("segment side -o out").stderr
    assert (tmp_path / "out/b_labels.png").exists()


def test_pictures_are_scored_without_the_libraries_for_bags(tmp_path):
    write_image(tmp_path / "a.png", frame())
    absent = dict.fromkeys(["mcap", "rosbags", "pyxtf", "zstandard"])
    program = f"import sys; sys.modules.update({absent}); from uie_ros.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", program, "evaluate", "a.png"], cwd=tmp_path, check=True)
    assert (tmp_path / "a_report").is_dir()


def test_doctor_and_bench_name_every_backend(uie):
    for line in ("doctor", "bench in --rounds 1"):
        result = uie(line)
        assert result.returncode == 0, result.stderr
        assert all(backend in result.stdout for backend in ("cpu", "cuda", "tensorrt"))


def test_an_option_that_the_input_has_no_use_for_is_named(uie):
    result = uie("segment side -o out --range-m 30 --scale linear")
    assert (result.returncode, "--range-m has no effect" in result.stderr) == (0, True)
    assert "--scale" not in result.stderr
