import json
from dataclasses import asdict

import numpy as np
import pytest
import torch
from bag_samples import raw, record
from sonar_samples import assert_found, findings, survey, xtf_bytes

from uie_ros import Segmenter
from uie_ros.io.pictures import write_image
from uie_ros.networks.sonar_fcn import SonarFcn
from uie_ros.simulation.dive import waterfall
from uie_ros.training.core.loop import Checkpoint, State
from uie_ros.training.sonar.recipe import WIDTHS, SonarRecipe
from uie_ros.training.train import train

PINGS, TARGETS = survey()
QUICK = {"steps": "8", "batch": "4", "learning_rate": "1e-4"}


@pytest.mark.parametrize("teacher", ["true", "false"])
def test_the_shipped_model_is_adapted_to_a_line_and_pictures(tmp_path, teacher):
    write_image(tmp_path / "own/a.png", waterfall(pings=100, samples=200)[0][:, 250:])
    (tmp_path / "own/b.xtf").write_bytes(xtf_bytes(PINGS))
    train(
        "sonar_fcn", [str(tmp_path / "own")], tmp_path / "m", changes=QUICK | {"teacher": teacher}
    )
    card = json.loads((tmp_path / "m/card.json").read_text())
    assert (card["from"]["name"], card["pictures"]) == ("sonar_fcn", {"seabed": 2})
    contacts = findings(Segmenter(model=tmp_path / "m"), PINGS).contacts
    assert_found([(one.place.east, one.place.north) for one in contacts], TARGETS)


def test_a_ping_is_blind_to_what_comes_more_than_eight_pings_after_its_block():
    network, planes = SonarFcn(WIDTHS, streaming=True).eval(), torch.rand(1, 2, 96, 64) + 0.1
    changed = planes.clone()
    changed[:, 0, 49:] = 3
    assert torch.equal(network(planes)[:, :, :21], network(changed)[:, :, :21])
    planes[:, 1] = changed[:, 1] = 0
    assert not torch.equal(network(planes)[:, :, :21], network(changed)[:, :, :21])


def test_a_checkpoint_of_the_network_without_streaming_resumes_and_labels_pings(tmp_path):
    settings = SonarRecipe.defaults.changed(QUICK | {"streaming": "false"})
    recipe = SonarRecipe({"seabed": []}, settings)
    stored = {
        name: asdict(settings)[name] for name in ("steps", "batch", "pasted", "hills", "dice")
    }
    run = {"recipe": "sonar_fcn", "settings": stored, "seed": 0, "pictures": {"seabed": 0}}
    state = State.of(recipe, torch.optim.AdamW(recipe.parameters()), 8, 0)
    Checkpoint(tmp_path / "m.checkpoint", run).save(state)
    train("sonar_fcn", [], tmp_path / "m", changes=QUICK)
    segment = Segmenter(model=tmp_path / "m")
    echoes = np.random.default_rng(0).random((1, 1, 32, 32), np.float32)
    expected = recipe.network.eval()(torch.from_numpy(echoes)).detach().numpy()
    assert segment.backend.runners["sonar"]({"echoes": echoes}) == pytest.approx(expected, abs=1e-4)
    assert len(findings(segment, PINGS).pings) == len(PINGS)


def test_data_is_read_as_at_sea(tmp_path):
    def pieces(source, **changes):
        settings = SonarRecipe.defaults.changed(changes)
        return SonarRecipe({"seabed": [source]}, settings).pieces

    picture = waterfall(pings=100, samples=100)[0]
    write_image(tmp_path / "a.png", picture)
    linear, decibels = (pieces(tmp_path / "a.png", scale=one)[0][0] for one in ("linear", "db"))
    assert decibels.std() > 1.5 * linear.std()
    rolling = [np.roll(picture[::-1], shift, 0)[:20] for shift in range(40)]
    source = record(
        tmp_path / "b", [("/sonar/image", n, raw(one, n)) for n, one in enumerate(rolling)]
    )
    assert sum(one.shape[1] for one in pieces(source, resent="true")) == 2 * (20 + 39)
