"""A made-up survey line in metres: raw pings with navigation, and the objects that they show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from uie_ros.simulation.fields import Field, log_uniform, random_field
from uie_ros.simulation.sidescan import Seabed, ray_cast, receive
from uie_ros.sonar.navigation import Pose
from uie_ros.sonar.pings import Ping, Trace

APART_M = 9.0  # between the objects of one side
SHAPES = ("box", "drum", "pipe", "boulder")  # a drum stands, and a pipe lies


@dataclass(frozen=True)
class Target:
    east_m: float
    north_m: float
    length_m: float
    width_m: float
    height_m: float
    bearing_rad: float = 0.0  # of its length
    shape: str = "box"

    def relief(self, east_m: Field, north_m: Field) -> Field:
        east, north = east_m - self.east_m, north_m - self.north_m
        sine, cosine = np.sin(self.bearing_rad), np.cos(self.bearing_rad)
        along = np.square((east * sine + north * cosine) / (self.length_m / 2))
        across = np.square((east * cosine - north * sine) / (self.width_m / 2))
        shares = {
            "box": lambda: np.maximum(along, across) < 1,
            "drum": lambda: along + across < 1,
            "pipe": lambda: (along < 1) * np.sqrt((1 - across).clip(0)),
            "boulder": lambda: np.sqrt((1 - along - across).clip(0)),
        }
        return self.height_m * shares[self.shape]()


@dataclass(frozen=True)
class SimulatedLine:
    """A straight track from the origin. The bow points `crab_rad` to starboard of it."""

    pings: int = 480
    samples: int = 800
    range_m: float = 40.0
    altitude_m: float = 8.0
    speed_m_s: float = 1.5
    rate_hz: float = 15.0
    course_rad: float = 0.6
    crab_rad: float = 0.0

    def targets(self, rng: Generator) -> list[Target]:
        """Objects 0.3 to 3 m tall on both sides, whose shadows end within the range."""
        targets, length_m = [], self.pings * self.speed_m_s / self.rate_hz
        heading = self.course_rad + self.crab_rad
        for side in (-1, 1):
            for along_m in np.arange(APART_M / 2 + 1, length_m - APART_M / 2, APART_M):
                height_m = min(log_uniform(rng, 0.3, 3), 0.4 * self.altitude_m)
                farthest_m = 0.85 * self.range_m * (1 - height_m / self.altitude_m) - 2
                across_m = side * rng.uniform(min(1.2 * self.altitude_m, farthest_m), farthest_m)
                east_m = along_m * np.sin(self.course_rad) + across_m * np.cos(heading)
                north_m = along_m * np.cos(self.course_rad) - across_m * np.sin(heading)
                sizes = rng.uniform(1, 4), rng.uniform(0.7, 2), height_m
                shape = SHAPES[rng.choice(len(SHAPES))]
                targets.append(Target(east_m, north_m, *sizes, rng.uniform(0, np.pi), shape))
        return targets

    def run(self, rng: Generator, targets: list[Target]) -> list[Ping]:
        """With a transmit pulse, a beam pattern and range loss, as 16-bit samples."""
        times_s = np.arange(self.pings) / self.rate_hz
        east_m, north_m = np.outer(
            [np.sin(self.course_rad), np.cos(self.course_rad)], self.speed_m_s * times_s
        )
        altitudes_m = self.altitude_m * (1 + 0.03 * random_field(rng, (self.pings, 1), 200))
        heading, step_m = self.course_rad + self.crab_rad, self.range_m / self.samples
        across_m, sides = np.arange(self.samples + 8) * step_m, []
        for side in (-1, 1):
            seabed = Seabed.flat((self.pings, len(across_m)))
            seabed.add_sediments(rng)
            east = (east_m[:, None] + side * across_m * np.cos(heading)).astype(np.float32)
            north = (north_m[:, None] - side * across_m * np.sin(heading)).astype(np.float32)
            for target in targets:
                off_east = np.abs(east - np.float32(target.east_m))
                off_north = np.abs(north - np.float32(target.north_m))
                near = off_east + off_north < target.length_m + target.width_m
                relief = target.relief(east[near], north[near])
                seabed.height[near] += relief / step_m
                seabed.reflectivity[near] *= np.where(relief > 0, rng.uniform(1.5, 3.5), 1)
            echoes, _ = ray_cast(seabed, altitudes_m[:, 0] / step_m, self.samples)
            sides.append(self._received(rng, echoes, altitudes_m))
        return [
            Ping(
                float(times_s[index]),
                Trace(sides[0][index], step_m),
                Trace(sides[1][index], step_m),
                altitude_m=float(altitudes_m[index, 0]),
                pose=Pose("odom", float(east_m[index]), float(north_m[index]), heading),
            )
            for index in range(self.pings)
        ]

    def _received(self, rng: Generator, echoes: Field, altitudes_m: NDArray[Any]) -> NDArray[Any]:
        slant_m = (np.arange(self.samples) + 0.5) * self.range_m / self.samples
        grazing = np.arcsin(np.minimum(altitudes_m / slant_m, 1))
        gain = (0.4 + np.exp(-np.square((grazing - 0.5) / 0.4))) * np.exp(-slant_m / self.range_m)
        samples = 6000 * gain * receive(rng, echoes, log_uniform(rng, 0.05, 0.2))
        samples[:, : 1 + self.samples // 150] = 65535
        return samples.clip(0, 65535).astype(np.uint16)
