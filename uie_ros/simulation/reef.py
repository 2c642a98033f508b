"""A painted seabed of sand, rocks and corals, seen from above."""

import cv2
import numpy as np
from numpy.random import Generator

from uie_ros.simulation.fields import Field, log_uniform, random_field
from uie_ros.simulation.water import Picture

SAND = (0.76, 0.68, 0.55)
ROCKS = ((0.42, 0.38, 0.33), (0.30, 0.29, 0.26), (0.52, 0.44, 0.33), (0.33, 0.38, 0.22))
CORALS = ((0.85, 0.33, 0.2), (0.9, 0.7, 0.2), (0.62, 0.33, 0.6), (0.9, 0.5, 0.45), (0.9, 0.87, 0.8))


def paint_reef(rng: Generator, side: int) -> Picture:
    shape = (side, side)
    colour = np.full((*shape, 3), SAND, np.float32)
    waves = np.arange(side)[:, None] * (2 * np.pi * 50 / side) + 2.5 * random_field(rng, shape, 110)
    height = (1.3 * np.sin(waves)).astype(np.float32)
    for centre in rng.uniform(0.08 * side, 0.92 * side, (30, 2)):
        for _ in range(rng.integers(3, 9)):
            paint = ROCKS[rng.integers(len(ROCKS))]
            _mound(
                rng, colour, height, centre + rng.normal(0, 38, 2), log_uniform(rng, 8, 55), paint
            )
        paint = CORALS[rng.integers(len(CORALS))]
        centre = centre + rng.normal(0, 25, 2)
        for _ in range(rng.integers(15, 70)):
            _mound(rng, colour, height, centre + rng.normal(0, 15, 2), rng.uniform(3, 9), paint)
    height += 0.25 * random_field(rng, shape, 2.5) + 0.05 * height * random_field(rng, shape, 7)
    down, across = np.gradient(cv2.GaussianBlur(height, (0, 0), 0.8))
    sunlight = (0.8 + 0.5 * down + 0.35 * across) / np.sqrt(1 + down * down + across * across)
    shelter = (cv2.GaussianBlur(height, (0, 0), 12) - height).clip(0)
    return colour * ((0.3 + 0.85 * sunlight.clip(0)) * np.exp(-0.12 * shelter))[..., None]


def _mound(
    rng: Generator,
    colour: Picture,
    height: Field,
    centre: np.ndarray,
    radius: float,
    paint: tuple[float, ...],
) -> None:
    reach = int(1.4 * radius) + 1
    top, left = (centre.astype(int) - reach).clip(0, len(height) - 2 * reach)
    window = np.s_[top : top + 2 * reach, left : left + 2 * reach]
    offsets = np.hypot(*np.ogrid[-reach:reach, -reach:reach]) / radius
    dome = 1 - (offsets * (1 + 0.14 * random_field(rng, offsets.shape, 0.7 * radius))) ** 2
    surface = height[window][reach, reach] * 0.8 + 0.6 * radius * np.sqrt(dome.clip(0))
    shows = (dome > 0) & (surface > height[window])
    mottle = 1 + 0.12 * random_field(rng, offsets.shape, 5)[shows, None]
    height[window][shows] = surface[shows]
    colour[window][shows] = mottle * paint * rng.uniform(0.85, 1.1)
