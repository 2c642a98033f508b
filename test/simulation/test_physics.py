import numpy as np
import pytest

from uie_ros.simulation.sidescan import Seabed, ray_cast
from uie_ros.simulation.water import submerge
from uie_ros.sonar.pings import Label


def test_water_attenuates_by_a_power_of_the_range():
    seen = submerge(np.ones((1, 1, 3), np.float32), 2, "II", (0.1, 0.2, 0.3))
    kept = np.array([0.8, 0.925, 0.94]) ** 2
    assert seen[0, 0] == pytest.approx(kept + (1 - kept) * [0.1, 0.2, 0.3])


def test_a_block_casts_the_shadow_that_geometry_gives():
    seabed = Seabed.flat((1, 400))
    seabed.height[0, 190:201], seabed.is_object[0, 190:201] = 10, True
    echoes, labels = ray_cast(seabed, 50, 380)
    assert np.flatnonzero(labels[0] == Label.WATER).tolist() == list(range(50))
    shadow = np.flatnonzero(labels[0] == Label.SHADOW)
    assert shadow[0] == pytest.approx(np.hypot(200, 40), abs=1)
    assert shadow[-1] == pytest.approx(np.hypot(200 * 50 / 40, 50), abs=1.5)
    assert labels[0, 198] == Label.HIGHLIGHT
    assert echoes[0, 300:] == pytest.approx(1, abs=0.01)
