import json
from functools import partial

import numpy as np
import pytest
import torch
from samples import frame, gap
from skimage.metrics import structural_similarity

from uie_ros import Enhancer, Segmenter, UieError
from uie_ros.io.pictures import write_image
from uie_ros.metrics import psnr
from uie_ros.runtime.bundle import PASS, open_bundle
from uie_ros.simulation.dive import waterfall
from uie_ros.training.core import losses
from uie_ros.training.core.datasets import split_by_scene
from uie_ros.training.export_pass import export_pass
from uie_ros.training.train import train

QUICK = {"steps": "6", "batch": "4"}
MURKY = frame("green", (96, 64))
CLEAR = np.clip(2.5 * (MURKY - MURKY.mean((0, 1))) + 120, 0, 255).astype(np.uint8)


@pytest.fixture
def pairs(tmp_path):
    write_image(tmp_path / "pairs/input/a.png", MURKY)
    write_image(tmp_path / "pairs/reference/a.jpg", CLEAR)
    return str(tmp_path / "pairs")


def test_realtime_learns_and_its_bundle_runs(pairs, tmp_path):
    changes = {"steps": "80", "batch": "4", "real": "5"}
    train("realtime", [pairs], tmp_path / "m", changes=changes, credits=["ours"])
    assert psnr(Enhancer(tmp_path / "m")(MURKY), CLEAR) > psnr(MURKY, CLEAR) + 8
    card = (tmp_path / "m/card.json").read_text()
    assert json.loads(card)["data"] == ["ours"]
    assert str(tmp_path) not in card
    assert not (tmp_path / "m.checkpoint").exists()


def test_every_role_and_loss_trains(pairs, tmp_path):
    write_image(tmp_path / "rgbd/rgb/a.png", CLEAR)
    write_image(tmp_path / "rgbd/disparity/a.png", CLEAR[..., 0])
    folders = [pairs, f"dark={pairs}", f"rgbd={tmp_path}/rgbd"]
    folders += [f"{role}={pairs}/input" for role in ("clear", "turbid", "deep")]
    changes = QUICK | {"batch": "32", "adversarial": "0.01", "self_colour": "0.01"}
    train("realtime", folders, tmp_path / "m", changes=changes | {"attenuation_input": "false"})
    assert gap(Enhancer(tmp_path / "m")(MURKY), MURKY) > 0


def test_sonar_learns_without_labels(tmp_path):
    picture, _ = waterfall(pings=128, samples=200)
    write_image(tmp_path / "side/a.png", picture)
    changes = {"steps": "120", "batch": "4", "fresh": "1"}
    scores = train("sonar_fcn", [str(tmp_path / "side")], tmp_path / "m", changes=changes).after
    assert scores["simulated_shadow_iou"] > 0.5
    assert Segmenter(model=tmp_path / "m")(picture).shape == picture.shape


def test_a_stopped_run_resumes_and_another_run_does_not_take_its_place(pairs, tmp_path, steps):
    steps.stop_at = 3
    with pytest.raises(KeyboardInterrupt):
        train("realtime", [pairs], tmp_path / "m", changes=QUICK)
    assert not (tmp_path / "m").exists()
    with pytest.raises(UieError, match="other data or settings"):
        train("realtime", [pairs], tmp_path / "m", changes=QUICK, seed=1)
    train("realtime", [pairs], tmp_path / "m", changes=QUICK)
    assert steps == [3, 4, 5, 6]
    with pytest.raises(UieError, match="--overwrite"):
        train("realtime", [pairs], tmp_path / "m", changes=QUICK)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"step": "1"}, "no setting"),
        ({"steps": "0"}, "from 1 up"),
        ({"learning_rate": "1e30"}, "nan"),
    ],
)
def test_a_wrong_setting_is_named(pairs, tmp_path, changes, cause):
    with pytest.raises(UieError, match=cause):
        train("realtime", [pairs], tmp_path / "m", changes=QUICK | changes)


def test_unmatched_pairs_and_a_folder_of_other_files_are_refused(pairs, tmp_path):
    (tmp_path / "pairs/card.json").touch()
    with pytest.raises(UieError, match="holds other files"):
        train("realtime", [pairs], tmp_path / "pairs", changes=QUICK, overwrite=True)
    write_image(tmp_path / "pairs/input/lone.png", MURKY)
    with pytest.raises(UieError, match="no picture named lone"):
        train("realtime", [pairs], tmp_path / "m", changes=QUICK)


def test_look_alikes_stay_on_one_side_of_the_split():
    scenes = np.random.default_rng(0).integers(0, 200, (40, 12, 12, 3), np.uint8)
    training, held_out = split_by_scene([(one + step,) for one in scenes for step in (0, 9)], 0.2)
    assert len(held_out) == 16
    assert not {(a - a.min()).tobytes() for (a,) in training} & {
        (a - a.min()).tobytes() for (a,) in held_out
    }


def test_the_shipped_pass_is_what_the_module_gives(tmp_path):
    export_pass(tmp_path / PASS)
    fresh, shipped = open_bundle(tmp_path / PASS), open_bundle(PASS)
    assert fresh.shape_ranges == shipped.shape_ranges
    assert gap(fresh.probe()[1], shipped.probe()[1]) <= 1


def test_block_ssim_is_ssim():
    first, second = torch.rand(2, 1, 1, 5, 5, generator=torch.Generator().manual_seed(0))
    expected = structural_similarity(
        first[0, 0].numpy(),
        second[0, 0].numpy(),
        win_size=5,
        data_range=1,
        use_sample_covariance=False,
    )
    assert losses.block_ssim(first, second, 5).item() == pytest.approx(expected, abs=1e-4)


def test_a_checkpoint_is_not_resumed_on_another_data_set_of_the_same_name(pairs, tmp_path, steps):
    data = tmp_path / "pairs"
    run = partial(train, "realtime", [pairs], data / "m", changes=QUICK)
    steps.stop_at = 3
    with pytest.raises(KeyboardInterrupt):
        run()
    write_image(data / "input/a.png", CLEAR)
    with pytest.raises(UieError, match=r"other data or settings \(content"):
        run()
    write_image(data / "input/a.png", MURKY)
    (data / "notes.txt").write_text("stopped at lunch")
    run()
    assert steps[0] == 3
