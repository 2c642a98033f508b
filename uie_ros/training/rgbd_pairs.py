"""Underwater copies of RGB-D scenes, for `bcgan`."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from uie_ros.simulation.water import Picture, capture, daylight_at, fade_m, submerge
from uie_ros.training.datasets import Frame

# In metres alike, the clearest class would show no change and the murkiest no scene.
NEAREST_FADES = 0.75
DEEPEST_RELIEF_FADES = 0.4
DEPTH_M = (1, 11)
OPEN_WATER = 0.1  # share of training scenes


def under_water(
    rng: Generator, scene: Frame, disparity: Frame, waters: Sequence[str], *, varied: bool = False
) -> tuple[Frame, Frame]:
    """A view through one of `waters`, and the scene as its reference, perhaps `varied`."""
    light = _levelled(scene)
    light = _repainted(rng, light) if varied else light
    near = disparity[..., 0].astype(np.float32)
    farness = (near.max() - near) / (np.ptp(near) + 1)
    water = waters[int(rng.integers(len(waters)))]
    fades = rng.uniform(0, NEAREST_FADES) + rng.uniform(0, DEEPEST_RELIEF_FADES) * farness
    daylight = daylight_at(water, rng.uniform(*DEPTH_M))
    background = _background(rng, daylight)
    lit = light * daylight ** np.float32(rng.uniform(0, 0.3))
    seen = submerge(lit, fade_m(water) * fades, water, background)
    if varied and rng.random() < OPEN_WATER:  # nothing lies behind it, so it keeps its colour
        empty = (6 * (farness - np.float32(rng.uniform(0.2, 0.8)))).clip(0, 1)[..., None]
        seen += empty * (background.clip(0, 1) - seen)
        light += empty * (0.85 * background.clip(0, 1) - light)
    return capture(seen, rng), capture(light, rng)


def _levelled(frame: Frame) -> Picture:
    """Nearly neutral, and spread from black to white.

    RGB-D scenes are flat and warm indoors, and a model would give real water their look.
    """
    light = frame * np.float32(1 / 255)
    small = cv2.resize(light, (32, 32), interpolation=cv2.INTER_AREA)
    means = small.mean((0, 1)) + 0.01
    balance = (means.mean() / means) ** 0.8
    black, white = (small * balance).min(), (small * balance).max()
    return ((light * balance - black) / max(white - black, 0.2)).clip(0, 1) ** 1.15


def _background(rng: Generator, daylight: Picture) -> Picture:
    """The water's own colour, through a camera's white balance and its boost of saturation."""
    colour = daylight * rng.uniform(0.45, 1) * np.exp(rng.normal(0, [0.3, 0.1, 0.3]))
    return (colour - rng.uniform(0, 0.35) * (1 - daylight) * colour.max()).astype(np.float32)


def _repainted(rng: Generator, light: Picture) -> Picture:
    """Other colours and tones, or a few dozen scenes would be learnt by heart."""
    if rng.random() < 0.1:
        light = light[..., rng.permutation(3)]
    grey = light @ np.full((3, 1), 1 / 3, np.float32)
    light = grey + np.float32(rng.uniform(0.65, 1)) * (light - grey)
    gamma, exposure = np.exp(rng.normal([0.05, -0.02], [0.11, 0.05])).astype(np.float32)
    black, white = rng.uniform([0, 0.9], [0.08, 1]).astype(np.float32)
    return (black + (white - black) * light**gamma * exposure).clip(0, 1)
