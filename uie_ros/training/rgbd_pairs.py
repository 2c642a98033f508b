"""Underwater copies of RGB-D scenes, for `bcgan`."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from uie_ros.simulation.water import JERLOV, capture, submerge, transmission
from uie_ros.training.datasets import Frame


def repainted(rng: Generator, scene: Frame) -> Frame:
    light = scene[..., rng.permutation(3)] * np.float32(1 / 255)
    grey = light.mean(2, keepdims=True)
    return capture(grey + np.float32(rng.uniform(0.2, 1)) * (light - grey), rng)


def under_water(rng: Generator, scene: Frame, disparity: Frame, waters: Sequence[str]) -> Frame:
    water = str(rng.choice(waters))
    near = disparity[..., 0].astype(np.float32)
    farness = (near.max() - near) / (np.ptp(near) + 1)
    metres_per_fade = -1 / np.log(np.mean(JERLOV[water]))
    range_m = metres_per_fade * (rng.uniform(0.1, 0.7) + rng.uniform(0, 0.6) * farness)
    daylight = transmission(water, rng.uniform(1, 9))
    background = (
        daylight
        / daylight.max()
        * rng.uniform(0.35, 0.8)
        * np.exp(rng.normal(0, [0.15, 0.05, 0.15]))
    )
    return capture(submerge(scene * np.float32(1 / 255), range_m, water, background), rng)
