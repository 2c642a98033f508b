"""Synthetic seabeds and the things that lie on them. Lengths are in samples."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from uie_ros.simulation.fields import Field, log_uniform, random_field


@dataclass
class Seabed:
    """Rows lie along the track, and columns run away from it."""

    height: Field
    reflectivity: Field
    is_object: NDArray[np.bool_]

    @classmethod
    def flat(cls, shape: tuple[int, int]) -> "Seabed":
        return cls(np.zeros(shape, np.float32), np.ones(shape, np.float32), np.zeros(shape, bool))

    def add_sediments(self, rng: Generator) -> None:
        """Patches of softer and harder bottom."""
        for size, depth in ((120, 0.22), (25, 0.1), (6, 0.12)):
            field = random_field(rng, self.height.shape, size, log_uniform(rng, 0.5, 2))
            self.reflectivity *= np.exp(np.float32(rng.uniform(0, depth)) * field)
        if rng.random() < 0.4:
            field = random_field(rng, self.height.shape, log_uniform(rng, 50, 160))
            field += 0.2 * random_field(rng, self.height.shape, 12)
            patches = 0.5 + 0.5 * np.tanh(np.float32(log_uniform(rng, 1, 10)) * (field - 0.3))
            self.reflectivity *= np.float32(log_uniform(rng, 0.4, 1.8)) ** patches

    def add_ripples(self, rng: Generator, steepness: float) -> None:
        rows, columns = np.indices(self.height.shape, np.float32)
        wavelength, heading = log_uniform(rng, 5, 18), rng.uniform(-1.2, 1.2)
        phase = (columns * np.cos(heading) + rows * np.sin(heading)) * 2 * np.pi / wavelength
        phase += 2 * random_field(rng, self.height.shape, 30)
        self.height += steepness * wavelength / (2 * np.pi) * np.sin(phase)

    def add_hills(self, rng: Generator, steepness: float) -> None:
        size = log_uniform(rng, 50, 220)
        for scale, share in ((1, 1.0), (0.3, 0.15), (0.08, 0.02)):
            field = random_field(rng, self.height.shape, size * scale, log_uniform(rng, 0.7, 2))
            self.height += np.float32(steepness * size * share) * field

    def add_debris(self, rng: Generator) -> None:
        """Shells, stones and lines: bright, but too slight to be targets."""
        shape = self.height.shape
        specks = np.zeros(shape, np.float32)
        count = int(specks.size * log_uniform(rng, 1e-4, 1.5e-2))
        specks.flat[rng.integers(specks.size, size=count)] = rng.exponential(1, count)
        specks = cv2.GaussianBlur(specks, (0, 0), rng.uniform(0.5, 1.1), sigmaY=rng.uniform(0.5, 2))
        self.reflectivity *= 1 + np.float32(rng.uniform(4, 16)) * specks
        for _ in range(rng.choice([0, 0, 2, 8])):
            row, column = rng.integers(shape)
            stone = np.s_[row : row + rng.integers(3, 9), column : column + rng.integers(3, 8)]
            self.height[stone] += rng.uniform(0, 2)
            self.reflectivity[stone] *= rng.uniform(1, 3)
        for _ in range(rng.choice([0, 0, 0, 1, 1, 4])):
            turns = rng.uniform(0, 7) + rng.normal(0, 0.2, 24).cumsum()
            path = rng.random(2) * shape[::-1] + 8 * np.c_[np.cos(turns), np.sin(turns)].cumsum(0)
            line = np.zeros(shape, np.float32)
            cv2.polylines(line, [path.astype(np.int32)], False, 1.0, int(rng.integers(1, 3)))
            self.reflectivity *= 1 + np.float32(rng.uniform(0.3, 2.5)) * line

    def add_object(
        self, rng: Generator, centre: tuple[float, float], length: float, tallest: float
    ) -> None:
        """A random shape at (row, column), of uneven height and uneven brightness."""
        shape = self.height.shape
        outline = _outline(rng, shape, np.array(centre[::-1]), length)
        inside = outline > 0
        if not inside.any():
            return
        depth = cv2.distanceTransform(outline, cv2.DIST_L2, 3).clip(max=length)
        rounded = np.sqrt(np.minimum(depth / (depth.max() * rng.uniform(0.2, 1)), 1))
        uneven = np.exp(0.45 * random_field(rng, shape, max(length / 3, 2))).clip(max=1.5)
        self.height += np.float32(tallest) * rounded * uneven
        glints = random_field(rng, shape, rng.uniform(2, 5)) * rng.uniform(0.1, 0.55)
        patches = random_field(rng, shape, max(length / 3, 2)) * rng.uniform(0.1, 0.45)
        brightness = log_uniform(rng, 1.3, 5) * np.exp(glints + patches)
        self.reflectivity[inside] *= brightness[inside]
        self.is_object |= inside


def _outline(
    rng: Generator, shape: tuple[int, ...], centre: NDArray[np.float64], length: float
) -> NDArray[np.uint8]:
    mask = np.zeros(shape, np.uint8)
    heading = rng.uniform(0, 2 * np.pi)

    def toward(angle: float, share: float) -> NDArray[np.float64]:
        return length * share * np.array([np.cos(heading + angle), np.sin(heading + angle)])

    def bar(start: NDArray[np.float64], end: NDArray[np.float64], share: float) -> None:
        ends = [(round(x), round(y)) for x, y in (start, end)]
        cv2.line(mask, ends[0], ends[1], 1, max(round(length * share), 3))

    kind = rng.choice(["branched", "pipe", "box", "rock", "hull"], p=[0.5, 0.1, 0.1, 0.2, 0.1])
    if kind in ("branched", "pipe"):
        bar(centre - toward(0, 0.45), centre + toward(0, 0.45), rng.uniform(0.1, 0.24))
    if kind == "branched":
        for _ in range(rng.integers(2, 5)):
            joint = centre + toward(0, rng.uniform(-0.35, 0.35))
            limb = toward(rng.choice([-1, 1]) * rng.uniform(0.4, 2.2), rng.uniform(0.2, 0.45))
            bar(joint, joint + limb, rng.uniform(0.07, 0.16))
    elif kind == "box":
        sides = 0.7 * length, length * rng.uniform(0.2, 0.6)
        corners = cv2.boxPoints((tuple(centre), sides, np.degrees(heading)))
        cv2.fillConvexPoly(mask, corners.astype(np.int32), 1)
    elif kind == "rock":
        rim = [centre + toward(a, rng.uniform(0.15, 0.35)) for a in np.arange(9) * 2 * np.pi / 9]
        cv2.fillPoly(mask, [np.array(rim, np.int32)], 1)
    elif kind == "hull":
        axes = 1.8 * length, length * rng.uniform(0.5, 0.9)
        cv2.ellipse(mask, (tuple(centre), axes, np.degrees(heading)), 1, max(round(length / 9), 3))
        for place in rng.uniform(-0.6, 0.6, rng.integers(4)):
            beam, middle = toward(np.pi / 2, 0.25), centre + toward(0, place)
            bar(middle - beam, middle + beam, 0.06)
    return mask
