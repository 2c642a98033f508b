import json
import shutil

import pytest
from samples import frame, gap

from uie_ros import Enhancer, UieError
from uie_ros.runtime.bundle import CARD, GRAPH, PROBE, SHIPPED, WEIGHTS, open_bundle


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "realtime", tmp_path / "my model")


def test_a_bundle_opens_by_its_path(copy):
    assert gap(Enhancer(str(copy))(frame()), Enhancer()(frame())) == 0


@pytest.mark.parametrize("name", [CARD, GRAPH, PROBE, WEIGHTS])
def test_a_cut_off_file_is_refused(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(UieError, match=r"damaged .*copy it again"):
        open_bundle(copy)


def test_a_missing_file_is_named(copy):
    (copy / GRAPH).unlink()
    with pytest.raises(UieError, match=GRAPH):
        open_bundle(copy)


def test_a_card_saved_by_notepad_opens(copy):
    (copy / CARD).write_text((copy / CARD).read_text(), encoding="utf-8-sig", newline="\r\n")
    assert open_bundle(copy).kind == "camera"


def test_a_later_format_asks_for_an_upgrade(copy):
    (copy / CARD).write_text(json.dumps({"format": 99}))
    with pytest.raises(UieError, match="upgrade"):
        open_bundle(copy)


def test_a_model_of_the_wrong_kind_is_refused():
    with pytest.raises(UieError, match="is a sonar model"):
        Enhancer("sonar_fcn")


def test_the_shipped_bundles_fit_the_size_limit():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*/*")) < 25e6
