"""Frames and the pictures wanted from them: real, degraded further, and synthetic."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from uie_ros.camera.grid import Rgb
from uie_ros.simulation.fields import log_uniform, random_field
from uie_ros.simulation.water import (
    JERLOV,
    Picture,
    capture,
    daylight_at,
    fade_m,
    lamp_cone,
    submerge,
    transmission,
)
from uie_ros.training.core.datasets import Example

Pair = tuple[Rgb, ...]  # a frame and its target
Examples = dict[str, list[Example]]  # by role
Source = Callable[[Generator, Examples], Pair]
SYNTHETIC_SIZE = (160, 160)
INKS = ((255, 255, 255), (190, 190, 190), (255, 255, 0), (255, 140, 0), (0, 255, 0), (0, 0, 0))


def cropped(rng: Generator, example: Example, shares: NDArray[np.floating]) -> list[Rgb]:
    """The same random part of each picture, with these shares of its height and width."""
    shape = np.array(example[0].shape[:2])
    height, width = extent = np.ceil(shape * shares.clip(max=1)).astype(int)
    top, left = rng.integers(shape - extent + 1)
    return [picture[top : top + height, left : left + width] for picture in example]


def view(rng: Generator, examples: list[Example], size: tuple[int, int] | None) -> Example:
    """A random crop of a random example, perhaps mirrored, at `size` or as it is."""
    views = cropped(rng, examples[rng.integers(len(examples))], rng.uniform(0.65, 1.2, 2))
    if size:
        views = [cv2.resize(one, size) for one in views]
    if rng.random() < 0.5:
        views = [cv2.flip(one, 1) for one in views]
    if rng.random() < 0.25:
        views = [cv2.flip(one, 0) for one in views]
    if rng.random() < 0.1:
        views = [cv2.transpose(one) for one in views]
    return tuple(np.ascontiguousarray(one) for one in views)


def light_of(frame: Rgb) -> Picture:
    return frame * np.float32(1 / 255)


def _mapped(frame: Rgb, curves: NDArray[np.floating]) -> Rgb:
    """A frame through one curve a channel, given as 256 x 3 values of 0 to 1."""
    return cv2.LUT(frame, (curves.clip(0, 1) * 255).round().astype(np.uint8)[None])


def _hazier(rng: Generator, frame: Rgb) -> Rgb:
    """The same view through more water, or through another camera's white balance."""
    levels = np.linspace(0, 1, 256)[:, None]
    own = np.array(cv2.mean(frame)[:3]) / 255
    veil = own + rng.random() ** 2 * (rng.uniform(0.3, 0.7) - own) + rng.normal(0, 0.04, 3)
    clarity = rng.uniform(0.45, 1) ** rng.uniform(0.8, 1.25, 3)
    balance = np.exp(rng.normal(0, 0.1) + rng.normal(0, [0.15, 0.06, 0.12]))
    curves = (veil + (levels ** log_uniform(rng, 0.85, 1.2) - veil) * clarity) * balance
    if rng.random() < 0.15:  # a camera that saturates the water's colour crushes red or blue
        crushed = [[1, 0, 0], [0, 0, 1], [1, 0, 1]][rng.integers(3)] * (own < own[1])
        curves -= crushed * own * rng.uniform(0.4, 1.1, 3)
    return _mapped(frame, curves)


def real(rng: Generator, examples: Examples) -> Pair:
    return view(rng, examples["pairs"], (256, 256))


def hazier(rng: Generator, examples: Examples) -> Pair:
    frame, target = real(rng, examples)
    return _hazier(rng, frame), target


def _scene(rng: Generator, examples: Examples) -> tuple[Rgb, Picture]:
    """A clear picture, and how far each pixel is, from 0 to 1."""
    role = str(rng.choice([one for one in ("pairs", "pairs", "rgbd", "clear") if examples[one]]))
    seen = view(rng, examples[role], SYNTHETIC_SIZE)
    if role == "rgbd":
        return seen[0], 1 - cv2.normalize(light_of(seen[1][..., 0]), None, 0, 1, cv2.NORM_MINMAX)
    upward = np.linspace(1, 0, SYNTHETIC_SIZE[1], dtype=np.float32)[:, None] * rng.random()
    return seen[-1], (0.2 + 0.7 * upward + 0.1 * random_field(rng, SYNTHETIC_SIZE, 80)).clip(0, 1)


def jerlov(rng: Generator, examples: Examples) -> Pair:
    scene, farness = _scene(rng, examples)
    water = str(rng.choice(list(JERLOV)))
    range_m = fade_m(water) * (rng.uniform(0.2, 0.9) + rng.uniform(0, 0.8) * farness)
    daylight = daylight_at(water, rng.uniform(1, 9))
    background = daylight * rng.uniform(0.35, 0.8) * np.exp(rng.normal(0, [0.15, 0.05, 0.15]))
    lit = light_of(scene) * daylight ** np.float32(rng.uniform(0, 0.6))
    return capture(submerge(lit, range_m, water, background), rng, rng.uniform(0, 1.2)), scene


def clear(rng: Generator, examples: Examples) -> Pair:
    role = str(rng.choice([one for one in ("clear", "rgbd") if examples[one]]))
    frame = view(rng, examples[role], (256, 256))[0]
    warmth = rng.normal(0, 0.04) * np.array([1, 0, -1])
    gains = np.exp(warmth + rng.normal(0, 0.06))
    frame = _mapped(frame, np.linspace(0, 1, 256)[:, None] ** log_uniform(rng, 0.85, 1.15) * gains)
    return frame, frame


def lifted(frame: Rgb, slope: float | NDArray[np.floating]) -> Rgb:
    levels = np.linspace(0, 1, 256)[:, None].repeat(3, 1)
    return _mapped(frame, slope * levels / (1 + (slope - 1) * levels))


def dark(rng: Generator, examples: Examples) -> Pair:
    return view(rng, examples["dark"], None)


def darkened(rng: Generator, examples: Examples) -> Pair:
    """Underwater pairs are soft, so sharp scenes join them, or edges would be smoothed too."""
    role = "clear" if examples["clear"] and rng.random() < 0.3 else "pairs"
    seen = view(rng, examples[role], SYNTHETIC_SIZE)
    frame, target = seen[0], seen[-1]
    light = light_of(frame) * np.float32(log_uniform(rng, 0.05, 0.45))
    return capture(light, rng, log_uniform(rng, 0.4, 3), rng.uniform(0, 6)), target


def lamp_lit(rng: Generator, examples: Examples) -> Pair:
    """The rim of a lamp's cone is lifted; its centre and the black water beyond are not."""
    scene, farness = _scene(rng, examples)
    cone = lamp_cone(scene.shape, rng.uniform(0.2, 0.9, 2), rng.uniform(0.2, 0.7))
    water = str(rng.choice(list(JERLOV)[:7]))
    backscatter = transmission(water, 4) * rng.uniform(0.2, 0.7)
    seen = submerge(light_of(scene), rng.uniform(0.3, 2) * (1 + farness), water, backscatter)
    lamp = np.float32(rng.uniform(0.8, 1.5))
    frame = capture(seen * cone * lamp, rng, log_uniform(rng, 0.4, 2.5), rng.uniform(0, 4))
    evened = cone * (1 + 5 * cone) / (1 + 5 * cone * cone)
    return frame, capture(light_of(scene) * np.minimum(evened, 1), rng)


def deep(rng: Generator, examples: Examples) -> Pair:
    """A real lamp-lit frame, with less cast, and more light and relief in its middle tones."""
    (frame,) = view(rng, examples["deep"], (256, 256))
    if rng.random() < 0.5:
        frame = cv2.transform(frame, np.diag(np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.06, 3))))
    means = np.array(cv2.mean(frame)[:3]) + 1
    light = light_of(lifted(frame, (means.mean() / means) ** 0.7))
    around = _blurred_widely(light, 12)
    lit = (1 - np.exp(-8 * around)) * (1 - around)
    target = 0.96 * light + lit * (0.4 * around + 1.3 * (light - around))
    return frame, capture(np.minimum(target, np.maximum(light_of(frame), 0.95)), rng)


def _blurred_widely(light: Picture, cells: int) -> Picture:
    small = cv2.resize(light, (cells, cells), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, light.shape[1::-1])


def dim(rng: Generator, examples: Examples) -> Pair:
    """A real underexposed photograph, lifted by a curve that leaves its highlights whole."""
    (frame,) = view(rng, examples["dim"], (256, 256))
    mean = max(np.mean(cv2.mean(frame)[:3]), 1) / 255
    return frame, lifted(frame, np.clip(0.7 / mean, 1.5, 12))


def turbid(rng: Generator, examples: Examples) -> Pair:
    """A real murky frame, and a copy that is balanced, stretched and sharpened."""
    (frame,) = view(rng, examples["turbid"], (256, 192))
    light = light_of(frame)
    mean = np.array(cv2.mean(light)[:3], np.float32)
    veil = _blurred_widely(light, 4)
    detail = light - mean - 0.5 * (veil - mean)
    detail += light - cv2.GaussianBlur(light, (5, 5), 0)
    grey = cv2.transform(detail, np.array([[0.2, 0.5, 0.3]]))[..., None]
    # Water has flattened the red, so the channels are matched to grey before their colour counts.
    slopes = (detail * grey).mean((0, 1)) / (np.square(grey).mean() + 1e-6)
    gain = np.float32(min(0.17 / (grey.std() + 1e-3), 5))
    target = 0.46 + 0.12 * (mean - mean.mean()) + gain * (grey + 0.7 * (detail - slopes * grey))
    return (_hazier(rng, frame) if rng.random() < 0.4 else frame), capture(target, rng)


def black(rng: Generator, examples: Examples) -> Pair:
    """Open water with no light: noise on a faint, even glow."""
    level = log_uniform(rng, 2, 20) / 255 * np.exp(rng.normal(0, 0.2, 3))
    glow = 1 + rng.uniform(0, 0.12) * random_field(rng, SYNTHETIC_SIZE, 120)[..., None]
    light = (glow * level).astype(np.float32)
    return capture(light, rng, log_uniform(rng, 0.7, 5)), capture(light, rng)


def with_text(rng: Generator, frame: Rgb) -> Rgb:
    """A copy with a vehicle's burnt-in readings, which the colours must learn to ignore."""
    frame = frame.copy()
    height, width = frame.shape[:2]
    colour = INKS[rng.integers(len(INKS))]
    for _ in range(rng.integers(1, 4)):
        corner = int(rng.uniform(0, 0.6) * width), int(rng.choice([0.07, 0.14, 0.96]) * height)
        text = f"DEPTH {rng.uniform(0, 999):.1f} HDG {rng.integers(360)}"
        size = rng.uniform(0.001, 0.0018) * width
        cv2.putText(frame, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)
    return frame


# Each source, and the roles of which it needs one.
SOURCES: dict[Source, tuple[str, ...]] = {
    real: ("pairs",),
    hazier: ("pairs",),
    jerlov: ("pairs",),
    clear: ("clear", "rgbd"),
    dark: ("dark",),
    darkened: ("pairs",),
    lamp_lit: ("pairs",),
    deep: ("deep",),
    dim: ("dim",),
    turbid: ("turbid",),
    black: ("pairs",),
}


def sources_for(examples: Examples) -> list[Source]:
    return [source for source, roles in SOURCES.items() if any(map(examples.get, roles))]
