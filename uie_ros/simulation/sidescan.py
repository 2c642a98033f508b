"""Synthetic side-scan: a seabed with things on it, its echoes by ray-casting, and the receiver.

Lengths are in samples.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from uie_ros.kernels import Bytes, Mask, Reals, kernel
from uie_ros.simulation.fields import Field, log_uniform, random_field
from uie_ros.sonar.pings import Label

KINDS = ("branched", "pipe", "box", "rock", "hull", "ring")
USUAL_KINDS = (0.55, 0.1, 0.1, 0.14, 0.08, 0.03)
NEAREST = cv2.INTER_NEAREST
FAINTEST_LIT = 0.3  # a slope that the beam barely grazes cannot be told from shadow


@dataclass
class Seabed:
    """Rows lie along the track, and columns run away from it."""

    height: Field
    reflectivity: Field
    is_object: Mask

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
            self.reflectivity *= np.float32(log_uniform(rng, 0.5, 1.8)) ** patches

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

    def add_ledges(self, rng: Generator, steepness: float) -> None:
        """Long, winding steps and scars: bright on one flank, with a sliver of shade behind."""
        shape, size = self.height.shape, log_uniform(rng, 60, 200)
        field = random_field(rng, shape, size, log_uniform(rng, 0.4, 3)) * rng.uniform(0.5, 3)
        slope = np.hypot(*np.gradient(field)) + 1e-3
        crests = np.exp(-np.square((field - field.round()) / slope / rng.uniform(1, 3.5)))
        crests *= (random_field(rng, shape, 40) + 1).clip(0, 1.5)
        self.height += np.float32(steepness * rng.uniform(0, 12)) * crests
        self.reflectivity *= 1 + np.float32(rng.uniform(0.5, 3)) * crests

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

    def add_slope(self, along: float, across: float) -> None:
        rows, columns = np.indices(self.height.shape, np.float32)
        self.height += (
            np.float32(along) * (rows - len(self.height) / 2) + np.float32(across) * columns
        )

    def add_object(
        self,
        rng: Generator,
        centre: tuple[float, float],
        length: float,
        tallest: float,
        *,
        kind: str = "",
        along: float = 1.0,
    ) -> None:
        """A shape at (row, column), `tallest` at its highest, and of uneven brightness.

        `along` is the number of pings to a sample's length.
        """
        mask = outline(rng, kind or rng.choice(KINDS, p=USUAL_KINDS), length)
        depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        is_even = rng.random() < 0.2  # as made things are
        relief = np.sqrt(np.minimum(depth / (depth.max() * rng.uniform(0.2, 1)), 1))
        relief *= np.exp(0.45 * random_field(rng, mask.shape, max(length / 3, 2))).clip(max=1.5)
        size = len(mask), max(round(len(mask) * along), 1)
        relief = cv2.resize(np.sign(relief) if is_even else relief, size, None, 0, 0, NEAREST)
        glints = random_field(rng, relief.shape, rng.uniform(2, 5)) * rng.uniform(0.1, 0.55)
        patches = random_field(rng, relief.shape, max(length / 3, 2)) * rng.uniform(0.1, 0.45)
        brightness = log_uniform(rng, 1.45, 5) * np.exp((glints + patches) * (1 - 0.8 * is_even))
        own = np.nonzero(relief)
        places = np.add(own, np.round(centre).astype(int)[:, None] - np.c_[relief.shape].T // 2)
        on_seabed = ((places >= 0) & (places < np.c_[self.height.shape].T)).all(0)
        here, own = tuple(places[:, on_seabed]), tuple(np.array(own)[:, on_seabed])
        self.height[here] += tallest * relief[own] / max(relief.max(), 1e-6)
        self.reflectivity[here] *= brightness[own]
        self.is_object[here] = True


def outline(rng: Generator, kind: str, length: float) -> Bytes:
    """A square mask with the shape in its middle, facing any way."""
    side = 2 * int(length) + 7
    mask, centre = np.zeros((side, side), np.uint8), np.array([side // 2, side // 2], float)
    heading = rng.uniform(0, 2 * np.pi)

    def toward(angle: float, share: float) -> Reals:
        return length * share * np.array([np.cos(heading + angle), np.sin(heading + angle)])

    def bar(start: Reals, end: Reals, share: float) -> None:
        ends = [(round(x), round(y)) for x, y in (start, end)]
        cv2.line(mask, ends[0], ends[1], 1, max(round(length * share), 3))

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
    elif kind == "ring":
        cv2.circle(mask, (side // 2, side // 2), round(0.3 * length), 1, max(round(length / 6), 3))
    elif kind == "hull":
        axes = 1.8 * length, length * rng.uniform(0.5, 0.9)
        cv2.ellipse(mask, (tuple(centre), axes, np.degrees(heading)), 1, max(round(length / 9), 3))
        for place in rng.uniform(-0.6, 0.6, rng.integers(4)):
            beam, middle = toward(np.pi / 2, 0.25), centre + toward(0, place)
            bar(middle - beam, middle + beam, 0.06)
    return mask


def ray_cast(
    seabed: Seabed, altitude: ArrayLike, samples: int, *, start: float = 0, first_sample: int = 0
) -> tuple[Field, Bytes]:
    """One side, near to far, scaled so that flat seabed gives 1, and its true labels.

    `start` is the ground range of the seabed's first column.
    """
    altitudes = np.broadcast_to(np.asarray(altitude, np.float64), len(seabed.height)).copy()
    surface = seabed.height, seabed.reflectivity, seabed.is_object
    echoes, cover = _cast(*surface, altitudes, start, first_sample, samples)
    labels = np.full(echoes.shape, Label.SEABED, np.uint8)
    labels[(cover[0] < 0.4) | (echoes < FAINTEST_LIT)] = Label.SHADOW
    labels[cover[1] > 0.3] = Label.HIGHLIGHT
    labels[(cover[0].cumsum(1) == 0) & (first_sample == 0)] = Label.WATER
    return echoes, labels


@kernel(fastmath=True, error_model="numpy")
def _cast(
    height: Field,
    reflectivity: Field,
    is_object: Mask,
    altitudes: Reals,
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
    heard = np.hypot(blurred * (1 + roll), np.asarray(noise_floor, np.float32))
    return heard * speckle(rng, echoes.shape)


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
