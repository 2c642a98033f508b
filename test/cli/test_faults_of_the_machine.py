"""Telemetry, broken libraries, full disks, Ctrl-C and kills."""

import os
import re
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest
from bag_samples import packed, record, scene
from samples import frame

from uie_ros.io.drafts import scratch_folder
from uie_ros.io.pictures import write_image

UIE = "from uie_ros.cli.main import main; main()"
STUBBORN = """
import sys, time
from pathlib import Path
from concurrent.futures import ThreadPoolExecutor
from uie_ros.interrupts import ending_promptly
from uie_ros.io.drafts import staged

def work():
    with staged(Path("result")) as draft:
        draft.write_text("half")
        print("working", flush=True)
        time.sleep(600)

with ending_promptly(), ThreadPoolExecutor() as pool:
    pool.submit(work).result()
"""


def python(folder, program, *words, **options):
    command = [sys.executable, "-B", "-c", program, *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, text=True, **pipes, **options)


def last_words(process):
    _, errors = process.communicate(timeout=120)
    assert "Traceback" not in errors, errors
    return process.returncode, errors.strip().rpartition("\n")[2]


@pytest.mark.parametrize(
    "program",
    [
        "import uie_ros; uie_ros.Enhancer().warm_up()",
        "from uie_ros.runtime import cpu",
        f"import sys; sys.argv[1:] = ['doctor']; {UIE}",
    ],
)
def test_an_empty_home_stays_empty(tmp_path, program):
    kept = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k and "XDG" not in k}
    assert last_words(python(tmp_path, program, env=kept | {"HOME": str(tmp_path)}))[0] == 0
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    ("module", "text", "cause"),
    [
        ("cv2", "raise ImportError('libGL.so.1: no such file')", "cv2 is installed.*libGL"),
        ("cv2", "import sys; sys._ARRAY_API", "cv2 is installed.*numpy<2"),
        ("coverage", "__version__ = '6.2'", "numba is installed.*coverage>=7"),
    ],
)
def test_a_broken_library_is_named(tmp_path, module, text, cause):
    (tmp_path / f"{module}.py").write_text(text)
    write_image(tmp_path / "a.png", frame())
    assert re.search(cause, last_words(python(tmp_path, UIE, "enhance", "a.png", "-o", "b.png"))[1])


def test_a_library_that_an_uninstall_has_emptied_is_named(tmp_path):
    (tmp_path / "cv2").mkdir()
    write_image(tmp_path / "a.png", frame())
    emptied = f"import sys; kept, sys.path = sys.path, ['']; import cv2; sys.path = kept; {UIE}"
    code, words = last_words(python(tmp_path, emptied, "enhance", "a.png", "-o", "b.png"))
    assert (code, "opencv-python-headless" in words) == (1, True)


@pytest.mark.parametrize("room", [300, 300_000])
def test_a_full_disk_ends_training_with_one_line(tmp_path, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    words = ["train", "sonar_fcn", "-o", "m", "--set", "steps=1", "--set", "batch=1"]
    code, line = last_words(python(tmp_path, UIE, *words, preexec_fn=limit))
    assert (code, "File too large" in line) == (1, True)
    assert {path.name for path in tmp_path.iterdir()} <= {"m.log"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_does_not_wait_for_a_busy_thread(tmp_path, ending):
    running = python(tmp_path, STUBBORN)
    running.stdout.readline()
    running.send_signal(ending)
    assert last_words(running) == (130, "")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "line",
    [
        "ctypes.pythonapi.PyRun_SimpleString(b'signal.raise_signal(2)')",
        "type('Doomed', (), {'__del__': lambda _: signal.raise_signal(2)})()",
    ],
)
def test_ctrl_c_is_not_printed_by_an_extension_or_a_finaliser(tmp_path, line):
    program = "import ctypes, signal; from uie_ros.interrupts import ending_promptly\n"
    program += f"signal.signal(2, signal.SIG_DFL)\nwith ending_promptly(): {line}"
    assert last_words(python(tmp_path, program)) == (130, "")


def test_a_killed_runs_draft_goes_with_the_next_run_and_a_live_one_stays(tmp_path):
    write_image(tmp_path / "a.png", frame())
    (tmp_path / ".uie-mine").mkdir()
    with scratch_folder(tmp_path) as live, python(tmp_path, STUBBORN) as killed:
        killed.stdout.readline()
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob(".uie-*"))) == 3
        assert last_words(python(tmp_path, UIE, "enhance", "a.png", "-o", "b.png"))[0] == 0
        assert set(tmp_path.glob(".uie-*")) == {live, tmp_path / ".uie-mine"}


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_a_terminals_ctrl_c_ends_every_worker_without_a_word(tmp_path, moment):
    picture = packed(scene(0, (1280, 720)))
    for name in "ab":
        record(tmp_path / "dives" / name, [("/c", n, picture) for n in range(300)])
    running = python(tmp_path, UIE, "process", "dives", "-o", "out", start_new_session=True)
    while len(family := psutil.Process(running.pid).children(True)) < 3 or (
        moment == "working" and not any(tmp_path.glob("out/**/*.db3"))
    ):
        assert running.poll() is None
        time.sleep(0.01)
    os.killpg(running.pid, signal.SIGINT)
    assert last_words(running) == (130, "")
    alive = psutil.wait_procs(family, 30)[1]
    assert [one for one in alive if one.status() != psutil.STATUS_ZOMBIE] == []
    assert list((tmp_path / "out").iterdir()) == []
