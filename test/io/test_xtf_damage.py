"""Fields that no sonar writes."""

import numpy as np
import pytest
from pyxtf import XTFPingChanHeader
from sonar_samples import survey, xtf_bytes

from uie_ros.io.xtf import XtfReader

PINGS = survey()[0][:4]
WILD = [np.nan, np.inf, -np.inf, 3e38]


def read(folder, data):
    (folder / "a.xtf").write_bytes(data)
    return list(XtfReader(folder / "a.xtf"))


@pytest.mark.parametrize("value", WILD)
def test_a_wild_offset_layback_or_depth_counts_as_none(tmp_path, value):
    def change(ping):
        ping.Layback = ping.SensorDepth = ping.SensorPitch = ping.SensorPrimaryAltitude = value

    sound = read(tmp_path, xtf_bytes(PINGS))
    damaged = read(tmp_path, xtf_bytes(PINGS, change=change, NavOffsetY=value))
    assert [(ping.pose, ping.altitude_m) for ping in damaged] == [(p.pose, None) for p in sound]


@pytest.mark.parametrize("value", [*WILD, 1e-30])
def test_a_wild_range_counts_as_none(tmp_path, value):
    data = bytearray(xtf_bytes(PINGS))
    XTFPingChanHeader.from_buffer(data, 1024 + 256).SlantRange = value
    assert [ping.port.step_m for ping in read(tmp_path, data)[:2]] == [None, pytest.approx(0.06)]
