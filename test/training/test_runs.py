"""A run as a whole: stopped, resumed, shared between processes, short of time."""

import json
import signal
import socket
import subprocess
import sys
from functools import partial

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from uie_ros import UieError
from uie_ros.io.pictures import read_rgb
from uie_ros.training.core import loop
from uie_ros.training.core.loop import Checkpoint, stored_run
from uie_ros.training.gans.attention_gan import AttentionRecipe
from uie_ros.training.train import train

NAME = "attention_gan"
SHORT = {"steps": "12", "batch": "2", "pool": "10", "learning_rate": "0.005"}
KILLED_HALFWAY = """
import os, signal, sys
from pathlib import Path
from uie_ros import progress
from uie_ros.training import train
from uie_ros.training.core import loop
loop.CHECKPOINT_EVERY_S = 0
progress.listeners.append(lambda done, _: done == 6 and os.kill(os.getpid(), signal.SIGKILL))
train.train(%r, %r, Path(sys.argv[1]), changes=%r)
"""


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def card(folder):
    return json.loads((folder / "card.json").read_text())


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Several threads add in an order that varies, which changes the last bits."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def unbroken(sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken") / "m"
    return folder, train(NAME, sources[NAME], folder, changes=SHORT)


def test_a_run_killed_halfway_resumes_to_the_very_weights_of_an_unbroken_one(
    sources, unbroken, tmp_path, steps
):
    program = KILLED_HALFWAY % (NAME, sources[NAME], SHORT)
    killed = subprocess.run([sys.executable, "-c", program, tmp_path / "m"], check=False)
    assert killed.returncode == -signal.SIGKILL
    train(NAME, sources[NAME], tmp_path / "m", changes=SHORT)
    assert steps == [*range(6, 13)]
    assert weights(tmp_path / "m") == weights(unbroken[0])


def test_another_seed_gives_other_weights(sources, unbroken, tmp_path):
    train(NAME, sources[NAME], tmp_path / "m", changes=SHORT, seed=1)
    assert weights(tmp_path / "m") != weights(unbroken[0])


def test_a_run_leaves_curves_pictures_and_scores(unbroken):
    folder, outcome = unbroken
    events = EventAccumulator(str(outcome.sheet.parent)).Reload()
    assert {"loss/total", "loss/local_critic", "validation/uiqm"} <= set(events.Tags()["scalars"])
    assert events.Tags()["images"]
    assert read_rgb(outcome.sheet).shape[1] == 1200
    assert card(folder)["validation_at_start"] == outcome.before != outcome.after


def test_two_processes_train_one_model_in_mixed_precision(sources, tmp_path):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    launch = ["torch.distributed.run", "--nproc-per-node=2", f"--master-port={port}", "--no-python"]
    command = [sys.executable, "-c", "from uie_ros.cli.main import main; main()", "train", NAME]
    command += [f"--data={source}" for source in sources[NAME]]
    command += ["--set=steps=4", "--set=batch=2", "--mixed-precision", "-o", tmp_path / "m"]
    done = subprocess.run(
        [sys.executable, "-m", *launch, *command], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("before and after") == 1
    assert card(tmp_path / "m")["trained"] == {"steps": 4, "processes": 2}


def test_a_time_budget_ends_the_run_and_its_bar(sources, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(loop, "report", lambda *counts: seen.append(counts))
    train(NAME, sources[NAME], tmp_path / "m", changes=SHORT | {"steps": "999999"}, minutes=0.005)
    assert seen[-1] == (card(tmp_path / "m")["trained"]["steps"],) * 2


def test_a_nan_stops_the_run_and_keeps_the_last_good_checkpoint(sources, tmp_path, monkeypatch):
    def poison(recipe, progress):
        if progress >= 0.5:
            recipe.generator.head.bias.data.fill_(float("nan"))

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    with monkeypatch.context() as patched:
        patched.setattr(AttentionRecipe, "after_step", poison)
        with pytest.raises(UieError, match=r"nan at step 7.*m\.checkpoint"):
            train(NAME, sources[NAME], tmp_path / "m", changes=SHORT)
    assert not (tmp_path / "m").exists()
    saved = tmp_path / "m.checkpoint"
    state = Checkpoint(saved, stored_run(saved)).load()
    assert state.step == 6
    assert all(tensor.isfinite().all() for tensor in state.tensors.values())
    assert train(NAME, sources[NAME], tmp_path / "m", changes=SHORT | {"learning_rate": "1e-5"})


def test_a_checkpoint_without_the_later_notes_and_settings_resumes(sources, tmp_path, steps):
    steps.stop_at = 11
    with pytest.raises(KeyboardInterrupt):
        train(NAME, sources[NAME], tmp_path / "m", changes=SHORT)
    saved = tmp_path / "m.checkpoint"
    with safe_open(saved, "pt") as stored:
        step, run = stored.metadata()["step"], stored_run(saved)
    del run["settings"]["averaging"]
    tensors = {name: one.clone() for name, one in load_file(saved).items()}
    save_file(tensors, saved, {"step": step, "run": json.dumps(run)})
    train(NAME, sources[NAME], tmp_path / "m", changes=SHORT)
    assert steps == [11, 12]


def test_a_checkpoint_is_not_resumed_with_its_data_swapped(sources, tmp_path, steps):
    dark, clear = (source.removeprefix("clear=") for source in sources["lowlight_gan"])
    run = partial(train, "lowlight_gan", output=tmp_path / "m", changes=SHORT)
    steps.stop_at = 2
    with pytest.raises(KeyboardInterrupt):
        run([dark, f"clear={clear}"])
    with pytest.raises(UieError, match=r"other data or settings \(content, data"):
        run([clear, f"clear={dark}"])
