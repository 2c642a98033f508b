"""Labelled runs of pings as the front end hands them on: levelled, near to far, with angles.

Here the beam's direction is known, so a target is what casts a shadow, however small. Something
bright with no shadow behind it is seabed.
"""

import numpy as np
from numpy.random import Generator

from uie_ros.simulation.fields import Field, log_uniform, random_field
from uie_ros.simulation.seabed import Seabed
from uie_ros.simulation.shapes import KINDS
from uie_ros.simulation.sidescan import add_interference, ray_cast, receive
from uie_ros.sonar.labels import NOT_SCORED
from uie_ros.training import sonar_tiles
from uie_ros.training.sonar_tiles import LEAD, SIDE, Background, Labelled

SMALLEST_TARGET = 10  # pixels


def run_of_pings(rng: Generator, background: Background | None) -> Labelled:
    """The network's two planes, and their labels."""
    altitude = log_uniform(rng, 50, 500)
    ground = altitude * (rng.uniform(0, 0.8) if rng.random() < 0.25 else log_uniform(rng, 0.8, 9))
    start = max(ground - LEAD, 0)
    first = int(np.hypot(ground, altitude) - (rng.uniform(0, 60) if ground < 40 else 0))
    slant = first + np.arange(SIDE)
    far = np.sqrt(max(slant[-1] ** 2 - altitude**2, 1))
    seabed = Seabed.flat((SIDE, int(far - start) + LEAD))
    grazing = altitude / slant[SIDE // 2]
    if background is None:
        _roughen(rng, seabed, grazing)
    _scatter_objects(rng, seabed, altitude, start)
    altitudes = altitude + np.linspace(-1, 1, SIDE) * rng.normal(0, 10) * (ground < 40)
    echoes, labels = ray_cast(seabed, altitudes, SIDE, start=start, first_sample=first)
    water = slant < altitudes[:, None] + rng.uniform(0, 3)
    if background is None:
        floor = log_uniform(rng, 0.03, 0.45) * sonar_tiles.reverberation(rng)
        echoes = receive(rng, echoes, floor) ** np.float32(log_uniform(rng, 0.7, 1.3))
    else:
        echoes, labels = sonar_tiles.onto(rng, background, (echoes, labels))
    past_bottom = (slant - altitudes[:, None]).astype(np.float32)
    echoes = _badly_levelled(rng, echoes, past_bottom)
    labels = sonar_tiles.with_whole_targets(labels, SMALLEST_TARGET)
    echoes[water], labels[water] = 1, NOT_SCORED
    rows = np.arange(SIDE)
    if rng.random() < 0.1:  # a dropped ping repeats the last
        rows = np.maximum.accumulate(rows * (rng.random(SIDE) > rng.uniform(0, 0.15)))
    planes = np.stack([echoes, np.minimum(altitudes[:, None] / np.maximum(slant, 1), 1)])
    return planes[:, rows].astype(np.float32), labels[rows]


def _roughen(rng: Generator, seabed: Seabed, grazing: float) -> None:
    seabed.add_sediments(rng)
    terrain = rng.random()
    if terrain < 0.15 and grazing < 0.5:
        seabed.add_hills(rng, grazing * rng.uniform(0.3, 0.9))
    elif terrain < 0.35:
        seabed.add_ripples(rng, grazing * rng.uniform(0.1, 0.8))
    elif terrain < 0.5:
        seabed.add_slope(rng.normal(0, 0.05), rng.normal(0, 0.1) * grazing)
    if rng.random() < 0.5:
        seabed.add_debris(rng)


def _scatter_objects(rng: Generator, seabed: Seabed, altitude: float, start: float) -> None:
    along = log_uniform(rng, 0.2, 1.5)
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3, 5])):
        length = log_uniform(rng, max(12, 8 / along), 150)
        row, column = rng.random(2) * seabed.height.shape
        shadow = log_uniform(rng, 8, 400)
        tallest = min(altitude * shadow / (start + column + shadow), 2 * length, 0.6 * altitude)
        seabed.add_object(rng, (row, column), length, tallest, kind=rng.choice(KINDS), along=along)


def _badly_levelled(rng: Generator, echoes: Field, past_bottom: Field) -> Field:
    """With what the gain curve misses: the beam's side lobes, the first return, and slow drift."""
    error = rng.uniform(0, 0.2) * random_field(rng, echoes.shape, log_uniform(rng, 30, 150))
    error += rng.normal(0, 0.5) * np.exp(-past_bottom.clip(0) / log_uniform(rng, 3, 30))
    echoes = (echoes * np.exp(error + rng.normal(0, 0.1))).astype(np.float32)
    if rng.random() < 0.4:
        add_interference(rng, echoes)
    return np.minimum(echoes, log_uniform(rng, 1.5, 12))
