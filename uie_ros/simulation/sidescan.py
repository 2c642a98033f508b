"""A side-scan ray-caster: a seabed in, echoes against slant range and their true labels out."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from uie_ros.kernels import kernel
from uie_ros.simulation.fields import Field, log_uniform, random_field
from uie_ros.simulation.seabed import Seabed
from uie_ros.sonar.pings import Label

FAINTEST_LIT = 0.3  # a slope that the beam barely grazes cannot be told from shadow


def ray_cast(
    seabed: Seabed, altitude: ArrayLike, samples: int, *, start: float = 0, first_sample: int = 0
) -> tuple[Field, NDArray[np.uint8]]:
    """One side, near to far, scaled so that flat seabed gives 1. Lengths are in samples.

    `start` is the ground range of the seabed's first column.
    """
    altitudes = np.broadcast_to(np.asarray(altitude, np.float64), len(seabed.height)).copy()
    echoes, cover = _cast(
        seabed.height,
        seabed.reflectivity,
        seabed.is_object,
        altitudes,
        start,
        first_sample,
        samples,
    )
    labels = np.full(echoes.shape, Label.SEABED, np.uint8)
    labels[(cover[0] < 0.4) | (echoes < FAINTEST_LIT)] = Label.SHADOW
    labels[cover[1] > 0.3] = Label.HIGHLIGHT
    labels[(cover[0].cumsum(1) == 0) & (first_sample == 0)] = Label.WATER
    return echoes, labels


@kernel(fastmath=True, error_model="numpy")
def _cast(
    height: Field,
    reflectivity: Field,
    is_object: NDArray[np.bool_],
    altitudes: NDArray[np.float64],
    start: float,
    first_sample: int,
    samples: int,
) -> tuple[Field, Field]:
    """The echoes, and how much of each sample is lit at all and lit on an object."""
    echoes = np.zeros((len(height), samples), np.float32)
    cover = np.zeros((2, len(height), samples), np.float32)
    for ping, altitude in enumerate(altitudes):
        horizon = start / max(altitude - height[ping, 0], 1)
        previous = np.hypot(start, max(altitude - height[ping, 0], 1)) - first_sample
        for cell in range(1, height.shape[1]):
            ground, below = start + cell, max(altitude - height[ping, cell], 1)
            slant = np.hypot(ground, below)
            near, far = min(previous, slant - first_sample), max(previous, slant - first_sample)
            previous = slant - first_sample
            if ground / below <= horizon:
                continue
            horizon = ground / below
            slope = height[ping, cell] - height[ping, cell - 1]
            facing = (below + slope * ground) / (np.sqrt(1 + slope * slope) * altitude)
            echo = reflectivity[ping, cell] * min(max(facing, 0.02), 6) ** 0.6
            for sample in range(max(int(np.floor(near)), 0), min(int(np.ceil(far)), samples)):
                share = min(far, sample + 1) - max(near, sample)
                # Surfaces that share a range add in power.
                echoes[ping, sample] += share * echo * echo
                cover[0, ping, sample] += share
                cover[1, ping, sample] += share * is_object[ping, cell]
    return np.sqrt(echoes), cover


def speckle(rng: Generator, shape: tuple[int, ...]) -> Field:
    """Grain of mean 1, from the coarse grain of raw pings to that of well-averaged pictures."""
    grain = rng.rayleigh(0.8, shape).astype(np.float32)
    if rng.random() < 0.12:
        return grain
    across = log_uniform(rng, 0.3, 2.2 if rng.random() < 0.2 else 1.1)
    grain = cv2.GaussianBlur(grain, (0, 0), across, sigmaY=log_uniform(rng, 0.3, 1.4))
    spread = log_uniform(rng, 0.1, 0.55) / max(float(grain.std()), 1e-3)
    return np.exp(np.float32(spread) * (grain - 1) - np.float32(spread**2 * grain.var() / 2))


def receive(rng: Generator, echoes: Field, noise_floor: float | Field) -> Field:
    """What the transducer makes of ideal echoes: beam blur, noise, roll stripes and speckle."""
    blurred = cv2.GaussianBlur(echoes, (0, 0), rng.uniform(0.4, 1.1), sigmaY=rng.uniform(0.4, 1.6))
    roll = random_field(rng, (len(echoes), 1), log_uniform(rng, 1, 20)) * rng.uniform(0, 0.08)
    return np.hypot(blurred * (1 + roll), np.asarray(noise_floor, np.float32)) * speckle(
        rng, echoes.shape
    )


def add_interference(rng: Generator, echoes: Field) -> None:
    """Echoes of no seabed: another sonar's pings, a thruster's noise, fish."""
    streaks = np.zeros_like(echoes)
    for _ in range(rng.choice([1, 1, 2, 5, 20])):
        start = rng.random(2) * echoes.shape[::-1]
        end = start + rng.normal(0, 1, 2) * [log_uniform(rng, 3, 60), log_uniform(rng, 0.3, 30)]
        ends = [(round(x), round(y)) for x, y in (start, end)]
        cv2.line(streaks, ends[0], ends[1], log_uniform(rng, 1, 4), int(log_uniform(rng, 1, 14)))
    streaks = cv2.GaussianBlur(streaks, (0, 0), rng.uniform(0.5, 3), sigmaY=rng.uniform(0.3, 2))
    np.hypot(echoes, streaks * speckle(rng, echoes.shape), out=echoes)
