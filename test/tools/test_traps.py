import importlib.metadata

import pytest

from uie_ros.nodes.dds import CONFIG, PROFILE_VARIABLES
from uie_ros.tools import doctor


@pytest.mark.parametrize(
    ("numpy", "place", "count"),
    [
        ("1.26.4", "usr/lib/python3", 0),
        ("2.1.0", "usr/lib/python3", 1),
        ("2.1.0", "usr/lib/python3.10", 1),
        ("2.1.0", "usr/local/lib/python3.10", 0),
    ],
)
def test_numpy_2_beside_apts_cv_bridge(monkeypatch, tmp_path, numpy, place, count):
    folder = tmp_path / place / "dist-packages"
    folder.mkdir(parents=True)
    (folder / "cv_bridge.py").touch()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(importlib.metadata, "version", lambda name: numpy)
    assert sum("cv_bridge" in one.subject for one in doctor.numpy_beside_opencv()) == count


@pytest.mark.parametrize(
    ("profile", "detail"),
    [("", "too small"), ("nowhere.xml", "cannot read"), (str(CONFIG / "fastdds.xml"), "64 MB")],
)
def test_dds_buffers(monkeypatch, tmp_path, profile, detail):
    monkeypatch.setattr(doctor, "SHARED_MEMORY", tmp_path)
    (finding,) = doctor.dds_buffers({PROFILE_VARIABLES[0]: profile})
    assert detail in finding.detail
