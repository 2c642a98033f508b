"""Labelled side-scan that no person labelled: tiles and runs of pings, ray-cast or pasted."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from uie_ros.kernels import Bytes, Mask
from uie_ros.simulation.fields import Field, log_uniform, random_field
from uie_ros.simulation.sidescan import KINDS, Seabed, add_interference, ray_cast, receive
from uie_ros.sonar.levelling.gain import seabed_level
from uie_ros.sonar.pings import NOT_SCORED, Label

SIDE = 160
LEAD = 64  # seabed before the tile, whose shadows may reach into it
SMALLEST_TARGET = 30  # pixels, in a tile
SMALLEST_IN_PINGS = 10
LARGEST_STONE = 180  # pixels, with its shadow; in a tile, stones are part of the seabed
SHADOW_GRAIN = 7
# In a real picture, a broad area under the first level is shadow, and under the second may be.
UNLIT = (0.31, 0.39)

Labelled = tuple[Field, Bytes]


@dataclass(frozen=True)
class Background:
    """A real picture, with what is known of its labels."""

    echoes: Field
    labels: Bytes

    @classmethod
    def of(cls, picture: NDArray[Any]) -> "Background":
        lacking = [(0, max(SIDE - size, 0)) for size in picture.shape]
        echoes = np.pad(picture.astype(np.float32), lacking, "symmetric")
        echoes /= seabed_level(echoes)
        smooth = cv2.GaussianBlur(echoes, (0, 0), 2.5)
        around = cv2.medianBlur(cv2.convertScaleAbs(smooth, alpha=64), 61) / 64
        spread = 1.5 * np.median(np.abs(smooth - around))
        odd = np.abs(smooth - around) > max(3 * spread, 0.08)
        # An object's glints and shadows lie apart, and count together.
        _, regions = cv2.connectedComponents(_widened(odd, 5))
        sizes = np.bincount(regions[odd], minlength=regions.max() + 1)
        large = odd & (sizes[regions] > LARGEST_STONE)
        broad = cv2.GaussianBlur(np.minimum(echoes, 0.8), (0, 0), 5)
        labels = NOT_SCORED * _widened(large, 15)
        labels[broad < UNLIT[1]] = NOT_SCORED
        labels[broad < UNLIT[0]] = Label.SHADOW
        return cls(echoes, labels)


def tile(rng: Generator, hills: bool) -> Labelled:
    seabed, grazing = _empty_seabed(), log_uniform(rng, 0.1, 0.7)
    seabed.add_sediments(rng)
    if hills:
        grazing = min(grazing, 0.3)
        seabed.add_hills(rng, grazing * rng.uniform(0.3, 1))
    elif rng.random() < 0.2:
        seabed.add_ripples(rng, grazing * rng.uniform(0.1, 0.8))
    if hills and rng.random() < 0.3:
        seabed.add_ledges(rng, grazing)
    if rng.random() < 0.7:
        seabed.add_debris(rng)
    objects = int(rng.choice([0, 0, 1] if hills else [0, 1, 1, 2]))
    echoes, labels = _cast(rng, seabed, objects, grazing)
    slope = np.linspace(-1, 1, SIDE, dtype=np.float32) * np.float32(rng.normal(0, 0.25))
    floor = log_uniform(rng, 0.06, 0.36 if hills else 0.55)
    echoes = receive(rng, echoes * np.exp(slope), floor * _reverberation(rng))
    return _finished(rng, (_displayed(rng, echoes), labels))


def pasted_tile(rng: Generator, background: Background) -> Labelled:
    cast = _cast(rng, _empty_seabed(), int(rng.choice([0, 1, 1, 2])), log_uniform(rng, 0.1, 0.7))
    return _finished(rng, _onto(rng, background, cast))


def run_of_pings(rng: Generator, background: Background | None) -> Labelled:
    """The network's two planes as the front end hands them on, and their labels.

    Here the beam's direction is known, so a target is what casts a shadow, however small.
    Something bright with no shadow behind it is seabed.
    """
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
        floor = log_uniform(rng, 0.03, 0.45) * _reverberation(rng)
        echoes = receive(rng, echoes, floor) ** np.float32(log_uniform(rng, 0.7, 1.3))
    else:
        echoes, labels = _onto(rng, background, (echoes, labels))
    past_bottom = (slant - altitudes[:, None]).astype(np.float32)
    echoes = _badly_levelled(rng, echoes, past_bottom)
    labels = _with_whole_targets(labels, SMALLEST_IN_PINGS)
    echoes[water], labels[water] = 1, NOT_SCORED
    rows = np.arange(SIDE)
    if rng.random() < 0.1:  # a dropped ping repeats the last
        rows = np.maximum.accumulate(rows * (rng.random(SIDE) > rng.uniform(0, 0.15)))
    planes = np.stack([echoes, np.minimum(altitudes[:, None] / np.maximum(slant, 1), 1)])
    return planes[:, rows].astype(np.float32), labels[rows]


def _cast(rng: Generator, seabed: Seabed, objects: int, grazing: float) -> Labelled:
    start = rng.uniform(400, 1500)
    altitude = grazing * start
    for _ in range(rng.choice([0, 0, 1, 3])):
        length = rng.uniform(8, 20)
        centre = rng.uniform(12, SIDE - 12), LEAD + rng.uniform(12, SIDE - 12)
        seabed.add_object(rng, centre, length, grazing * length * rng.uniform(0, 0.8), kind="rock")
    seabed.is_object[:] = False
    for _ in range(objects):
        length = log_uniform(rng, 24, 90) if rng.random() < 0.92 else rng.uniform(90, 200)
        centre = rng.uniform(0, SIDE), LEAD + rng.uniform(-10, SIDE * 1.1)
        tallest = min(grazing * length * log_uniform(rng, 0.04, 1.7), 0.45 * length)
        seabed.add_object(rng, centre, length, tallest)
    first = int(np.hypot(start + LEAD, altitude))
    return ray_cast(seabed, altitude, SIDE, start=start, first_sample=first)


def _empty_seabed() -> Seabed:
    return Seabed.flat((SIDE, SIDE + 3 * LEAD))


def _reverberation(rng: Generator) -> Field:
    """What fills a shadow is uneven, and has fish in it."""
    water = _empty_seabed()
    if rng.random() < 0.6:
        water.add_sediments(rng)
    if rng.random() < 0.4:
        water.add_debris(rng)
    if rng.random() < 0.15:
        water.add_ledges(rng, 0)
    return water.reflectivity[:, :SIDE]


def _onto(rng: Generator, background: Background, cast: Labelled) -> Labelled:
    """A piece of the real picture, lit and shaded as a flat seabed was in `cast`."""
    top, left = (rng.integers(size - SIDE + 1) for size in background.echoes.shape)
    window = slice(top, top + SIDE), slice(left, left + SIDE)
    real, known = background.echoes[window], background.labels[window]
    gain, labels = cast
    gain = cv2.GaussianBlur(gain, (0, 0), rng.uniform(0.5, 1.2), sigmaY=rng.uniform(0.5, 1.6))
    gain = np.hypot(gain, floor := log_uniform(rng, 0.1, 0.6)) / np.hypot(1, floor)
    if rng.random() < 0.3:  # patches of harder ground, which fade out as no object does
        patches = (random_field(rng, real.shape, log_uniform(rng, 15, 50)) - 0.8).clip(0, 1)
        real = real * (1 + np.float32(rng.uniform(0.2, 0.9)) * patches)
    # Specks on the real seabed lie in the shadow too.
    shaded = real + (np.minimum(real, 1.3) - real) * (1 - gain).clip(0, 1)
    labels = np.where(labels == Label.SEABED, known, labels)
    white = max(float(np.percentile(real[::2, ::2], 99.8)), 1.0)
    white *= max(log_uniform(rng, 0.6, 2.5), 1)
    labels[(real < 0.2) & (known != Label.SEABED) & (labels == Label.HIGHLIGHT)] = NOT_SCORED
    return np.minimum(shaded * gain, white).astype(np.float32), labels


def _displayed(rng: Generator, echoes: Field) -> Field:
    """As survey software shows it: some gamma, some gain, and 8 bits that may saturate."""
    shown = echoes ** np.float32(log_uniform(rng, 0.6, 1.3)) * rng.uniform(20, 230)
    if rng.random() < 0.3:
        shown *= np.exp(0.15 * random_field(rng, echoes.shape, 100))
    if rng.random() < 0.1:  # the operator changes the gain
        shown[rng.integers(SIDE) :] *= log_uniform(rng, 0.35, 1.5)
    if rng.random() < 0.1:  # an echo at a fixed range, as from the surface or the hull
        column = rng.integers(SIDE)
        shown[:, column : column + rng.integers(1, 5)] += shown.mean() * rng.uniform(0.2, 2)
    return shown.clip(0, 255).round().astype(np.float32)


def _widened(mask: Mask, side: int) -> Bytes:
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8))


def _with_whole_targets(labels: Bytes, smallest: int) -> Bytes:
    """Each target without its pinholes. Those too small to tell are not scored."""
    found = cv2.morphologyEx(
        (labels == Label.HIGHLIGHT).view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)
    )
    _, regions, stats, _ = cv2.connectedComponentsWithStats(found)
    small = stats[regions, cv2.CC_STAT_AREA] < smallest
    return np.where(found, np.where(small, NOT_SCORED, Label.HIGHLIGHT), labels).astype(np.uint8)


def _with_broad_shadows(labels: Bytes) -> Bytes:
    """Slivers of shade are part of the seabed's texture, unless a target casts them."""
    shadow = labels == Label.SHADOW
    broad = cv2.GaussianBlur(shadow.astype(np.float32), (0, 0), SHADOW_GRAIN) > 0.42
    targets = _widened(labels == Label.HIGHLIGHT, 5)
    _, regions = cv2.connectedComponents(shadow.view(np.uint8))
    is_cast = np.isin(regions, regions[shadow & (targets > 0)])
    plain = (labels == Label.SEABED) | shadow
    return np.where(plain, np.uint8(Label.SHADOW) * (broad | is_cast), labels)


def _finished(rng: Generator, cast: Labelled) -> Labelled:
    """Levelled as at inference, and facing any way."""
    echoes, labels = cast
    labels = _with_broad_shadows(_with_whole_targets(labels, SMALLEST_TARGET))
    # A whole waterfall's level comes from more seabed than a tile shows.
    lit = echoes[labels == Label.SEABED]
    level = seabed_level(echoes) if rng.random() < 0.5 or lit.size < 2000 else lit.mean() + 1e-3
    if (labels == Label.SHADOW).mean() > 0.7:
        level = echoes[labels == Label.SHADOW].mean() / log_uniform(rng, 0.04, 0.27) + 1e-3
    echoes = echoes / np.float32(level * np.exp(rng.normal(0, 0.12)))
    for axis in (0, 1):
        if rng.random() < 0.5:
            echoes, labels = np.flip(echoes, axis), np.flip(labels, axis)
    if rng.random() < 0.12:
        echoes, labels = echoes.T, labels.T
    return np.stack([echoes, np.zeros_like(echoes)]), np.ascontiguousarray(labels)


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
