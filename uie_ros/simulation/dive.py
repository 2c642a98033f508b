"""A short made-up dive: a camera clip and some side-scan, from nothing but a seed."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import write_image
from uie_ros.kernels import Bytes, Reals
from uie_ros.simulation.fields import log_uniform, random_field
from uie_ros.simulation.sidescan import Seabed, ray_cast
from uie_ros.simulation.water import Picture, capture, submerge, transmission

RATE_HZ = 30
# Each leg's water type, metres that the daylight has crossed, colour of the water, and exposure.
LEGS = (
    ("II", 3.0, (0.04, 0.42, 0.56), 1.0),
    ("3", 1.5, (0.16, 0.52, 0.36), 1.0),
    ("II", 2.0, (0.08, 0.42, 0.48), 0.22),
)
SAND = (0.76, 0.68, 0.55)
ROCKS = ((0.42, 0.38, 0.33), (0.30, 0.29, 0.26), (0.52, 0.44, 0.33), (0.33, 0.38, 0.22))
CORALS = ((0.85, 0.33, 0.2), (0.9, 0.7, 0.2), (0.62, 0.33, 0.6), (0.9, 0.5, 0.45), (0.9, 0.87, 0.8))


def camera_frames(count: int, size: tuple[int, int] = (960, 540), seed: int = 0) -> Iterator[Bytes]:
    """A flight over a reef through blue water, green water and dusk."""
    rng = np.random.default_rng(seed)
    reef = paint_reef(rng, 1280)
    width, height = size
    across, down = np.meshgrid(np.linspace(-1, 1, width), np.linspace(0, 1, height))
    ahead = (1 / (0.5 + 0.75 * down)).astype(np.float32)
    sideways = (across * ahead * 330).astype(np.float32)
    for index in range(count):
        water, daylight_m, colour, exposure = LEGS[index * len(LEGS) // count]
        sway = np.float32(640 + 40 * np.sin(index / 40))
        forward = 2600 - 750 * ahead - 4 * index
        scene = cv2.remap(reef, sideways + sway, forward, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        seen = submerge(scene * transmission(water, daylight_m), 1.2 + 2.2 * ahead, water, colour)
        yield capture(seen * np.float32(exposure), rng, read_noise=0.8)


def paint_reef(rng: Generator, side: int) -> Picture:
    """Sand, rocks and corals, seen from above."""
    shape = (side, side)
    colour = np.full((*shape, 3), SAND, np.float32)
    waves = np.arange(side)[:, None] * (2 * np.pi * 50 / side) + 2.5 * random_field(rng, shape, 110)
    height = (1.3 * np.sin(waves)).astype(np.float32)

    def mound(centre: Reals, radius: float, paint: tuple[float, ...]) -> None:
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

    for centre in rng.uniform(0.08 * side, 0.92 * side, (30, 2)):
        for _ in range(rng.integers(3, 9)):
            paint = ROCKS[rng.integers(len(ROCKS))]
            mound(centre + rng.normal(0, 38, 2), log_uniform(rng, 8, 55), paint)
        paint = CORALS[rng.integers(len(CORALS))]
        centre = centre + rng.normal(0, 25, 2)
        for _ in range(rng.integers(15, 70)):
            mound(centre + rng.normal(0, 15, 2), rng.uniform(3, 9), paint)
    height += 0.25 * random_field(rng, shape, 2.5) + 0.05 * height * random_field(rng, shape, 7)
    down, across = np.gradient(cv2.GaussianBlur(height, (0, 0), 0.8))
    sunlight = (0.8 + 0.5 * down + 0.35 * across) / np.sqrt(1 + down * down + across * across)
    shelter = (cv2.GaussianBlur(height, (0, 0), 12) - height).clip(0)
    return colour * ((0.3 + 0.85 * sunlight.clip(0)) * np.exp(-0.12 * shelter))[..., None]


def waterfall(seed: int = 0, pings: int = 384, samples: int = 512) -> tuple[Bytes, Bytes]:
    """Both sides of a survey line with a few objects, and its true labels."""
    rng = np.random.default_rng(seed)
    altitude = samples * (0.17 + 0.015 * random_field(rng, (pings, 1), 150)[:, 0])
    sides = []
    for _ in range(2):
        seabed = Seabed.flat((pings, samples + 8))
        for place in (0.25, 0.7):
            centre = pings * (place + rng.uniform(-0.1, 0.1)), samples * rng.uniform(0.35, 0.75)
            seabed.add_object(rng, centre, rng.uniform(45, 80), samples * rng.uniform(0.012, 0.022))
        seabed.reflectivity *= np.exp(0.08 * random_field(rng, seabed.height.shape, 60))
        echoes, labels = ray_cast(seabed, altitude, samples)
        sides.append((echoes * np.linspace(1.2, 0.7, samples), labels))
    echoes, labels = (np.hstack([port[:, ::-1], other]) for port, other in zip(*sides, strict=True))
    grain = rng.gamma(9, 1 / 9, echoes.shape)
    return cv2.convertScaleAbs(np.hypot(echoes, 0.1) * grain, alpha=85), labels


def write_dive(folder: Path, seconds: float = 6) -> tuple[Path, Path]:
    """Write the camera's video and the sonar's folder, and return their paths."""
    video, sonar = folder / "camera.mp4", folder / "sonar"
    with write_video(video, Fraction(RATE_HZ)) as writer:
        for index, frame in enumerate(camera_frames(round(seconds * RATE_HZ))):
            writer.write(index / RATE_HZ, frame)
    for line in range(4):
        write_image(sonar / f"line{line}.png", waterfall(line)[0])
    return video, sonar
