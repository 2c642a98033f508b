"""The GANs' recipes, and fine-tuning."""

import json

import pytest
from typer.testing import CliRunner

from uie_ros import Enhancer, UieError
from uie_ros.cli.commands import app
from uie_ros.io.pictures import write_image
from uie_ros.metrics import psnr
from uie_ros.training.camera.adaptation import cast
from uie_ros.training.core.loop import Batches
from uie_ros.training.train import choose, train

QUICK = {"steps": "3", "batch": "3"}
GANS = ("attention_gan", "bcgan", "lowlight_gan")
ABLATIONS = [
    ("attention_gan", "attention"),
    ("bcgan", "boosting"),
    ("bcgan", "dual_critics"),
    ("lowlight_gan", "sadain"),
    ("lowlight_gan", "merge"),
]


def built(name, sources, changes, paper=False):
    recipe, settings, data, _ = choose(name, sources[name], changes, None, paper, {})
    return recipe(data, settings), settings


@pytest.mark.parametrize(("name", "option"), ABLATIONS)
def test_an_ablation_changes_the_model_and_every_weight_left_is_trained(name, option, sources):
    sizes = []
    for value in ("true", "false"):
        recipe, settings = built(name, sources, QUICK | {option: value})
        recipe(Batches(recipe, settings, 0, 0)(0)).backward()
        weights = [weight for group in recipe.parameter_groups() for weight in group.weights]
        assert all(weight.grad is not None for weight in weights)
        sizes.append(sum(weight.numel() for weight in weights))
    assert sizes[0] != sizes[1]


@pytest.mark.parametrize("name", GANS)
def test_the_papers_settings_give_a_finite_loss(name, sources):
    recipe, settings = built(name, sources, {"batch": "1"}, paper=True)
    assert (settings.side, settings.learning_rate) == (128 if "low" in name else 256, 1e-4)
    assert recipe(Batches(recipe, settings, 0, 0)(0)).isfinite()


def test_lowlight_gan_learns_to_brighten_without_pairs(sources, dive, tmp_path):
    changes = {"steps": "80", "batch": "4", "side": "32", "learning_rate": "0.003"}
    outcome = train("lowlight_gan", sources["lowlight_gan"], tmp_path / "m", changes=changes)
    assert outcome.before["well_exposed"] < 0.2
    assert outcome.after["well_exposed"] > 0.8
    assert Enhancer(tmp_path / "m")(dive[0] // 8).mean() > dive[0].mean() / 2


@pytest.mark.parametrize("name", GANS)
def test_fine_tuning_starts_where_the_shipped_gan_stands(name, sources, dive, tmp_path):
    changes = QUICK | {"steps": "1", "learning_rate": "0"}
    train(name, sources[name], tmp_path / "m", changes=changes, start=name, credits=["ours"])
    tuned, shipped = Enhancer(tmp_path / "m"), Enhancer(name)
    assert psnr(tuned(dive[0]), shipped(dive[0])) > 35  # the batch norms have seen one batch more
    card, first = (
        json.loads((e.bundle.folder / "card.json").read_text()) for e in (tuned, shipped)
    )
    assert card["data"] == [*first["data"], "ours"]
    assert card["from"]["name"] == name


def test_bcgan_takes_real_pairs_too(dive, tmp_path):
    for index, frame in enumerate(dive[:3]):
        write_image(tmp_path / f"pairs/input/{index}.png", frame)
        write_image(tmp_path / f"pairs/reference/{index}.png", frame // 2)
    train("bcgan", [str(tmp_path / "pairs")], tmp_path / "m", changes=QUICK | {"steps": "40"})
    assert psnr(Enhancer(tmp_path / "m")(dive[5]), dive[5] // 2) > 25


def test_footage_alone_adapts_realtime_to_its_later_part(clip, dive, tmp_path):
    outcome = train("realtime", [str(clip)], tmp_path / "m", changes={"steps": "60", "batch": "6"})
    assert outcome.start == "realtime"
    assert outcome.after["cast"] < outcome.before["cast"]
    assert cast(Enhancer(tmp_path / "m")(dive[-1])) < cast(Enhancer()(dive[-1]))


def test_a_model_that_got_worse_is_said_to_be(sources, tmp_path):
    command = ["train", "lowlight_gan", "--from=lowlight_gan", "-o", str(tmp_path / "m")]
    # Told that its own dark pictures are the clear ones, it forgets how to brighten.
    dark = sources["lowlight_gan"][0]
    command += [f"--data={dark}", f"--data=clear={dark}", "--set=self_colour=0"]
    command += ["--set=steps=40", "--set=batch=2", "--set=learning_rate=0.01"]
    printed = CliRunner().invoke(app, command, catch_exceptions=False).output
    assert printed.split()[:3] == ["validation", "lowlight_gan", "m"]
    assert "warning: the new model is worse than lowlight_gan in well_exposed" in printed


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("bcgan", {"start": "realtime"}, "not a model of the recipe bcgan"),
        ("bcgan", {"start": "bcgan", "changes": {"width": "4"}}, "width is fixed"),
        ("bcgan", {"start": "bcgan", "changes": {"side": "128"}}, "side is fixed"),
        ("bcgan", {"changes": {"side": "100"}}, "multiple of 32"),
        ("bcgan", {"minutes": 0}, "--minutes"),
        ("realtime", {"paper": True}, "--paper"),
        ("attention_gan", {}, "needs --data clear="),
    ],
)
def test_a_wrong_command_is_named(name, options, cause, sources, tmp_path):
    with pytest.raises(UieError, match=cause):
        train(name, sources["bcgan"], tmp_path / "m", **{"changes": QUICK} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["attention_gan", "realtime"])
def test_a_set_of_pairs_is_not_taken_for_clear_pictures(name, clip, dive, tmp_path):
    for part in ("input", "reference"):
        write_image(tmp_path / part / "a.png", dive[0])
    with pytest.raises(UieError, match=r"give clear=.*reference"):
        built(name, {name: [str(clip), f"clear={tmp_path}"]}, {})


@pytest.mark.parametrize(("share", "footage"), [("0.07", 0.93), ("0", 1)])
def test_a_side_role_beside_footage_keeps_its_own_share(sources, share, footage):
    recipe, _ = built("realtime", {"realtime": sources["attention_gan"]}, {"clear": share})
    assert recipe.footage_share == pytest.approx(footage)


def test_a_batch_that_leaves_a_member_untrained_is_named(sources, caplog):
    built("realtime", {"realtime": sources["attention_gan"]}, {"batch": "2"})
    assert "some members do not learn" in caplog.text
