import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from bag_samples import contents, scene
from samples import gap

from uie_ros.io.video import VideoReader
from uie_ros.messages.images import picture_of

# The one file joins the package's formats, as if it had been saved beside them.
SITECUSTOMIZE = "import uie_ros.io.formats as formats; formats.__path__.append({!r})"
STACK = np.stack([scene(index) for index in range(4)])


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "formats").mkdir()
    shutil.copy(Path(__file__).parents[1] / "toy_format.py", tmp_path / "formats")
    (tmp_path / "sitecustomize.py").write_text(SITECUSTOMIZE.format(str(tmp_path / "formats")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.chdir(tmp_path)
    np.save(tmp_path / "dive.npy", STACK)
    return tmp_path / "dive.npy"


def uie(*words):
    program = "from uie_ros.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", program, *map(str, words)], check=True)


def test_it_is_enhanced(toy):
    uie("enhance", toy, "-o", "stills")
    uie("enhance", toy, "-o", "dive.mp4")
    assert len(list(Path("stills").glob("*.jpg"))) == len(list(VideoReader(Path("dive.mp4")))) == 4


def test_it_is_processed(toy):
    uie("process", toy, "-o", "bag")
    counts = {topic: len(rows) for topic, rows in contents(Path("bag")).items()}
    assert counts == {"/camera/image_raw/compressed": 4, "/camera/image_enhanced/compressed": 4}


def test_it_is_evaluated(toy):
    uie("evaluate", toy)
    (section,) = json.loads(Path("dive_report/report.json").read_text())["sections"]
    assert (section["count"], "flicker" in section["means"]["realtime"]) == (4, True)


def test_it_is_replayed(toy, rig):
    frames = rig.listen("camera/image_raw")
    rig.start("replay_node", source=str(toy))
    rig.until(lambda: len(frames) == 4)
    assert gap(np.stack([picture_of(one) for one in frames]), STACK) == 0
