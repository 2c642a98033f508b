"""What water, lamps and a sensor do to a scene. Pictures are float32 RGB of 0 to 1."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Picture = NDArray[np.float32]

# The share of red, green and blue light left after a metre, by Jerlov water type.
# From Li, Anwar and Porikli, "Underwater scene prior inspired deep underwater image and video
# enhancement" (UWCNN).
JERLOV = {
    "I": (0.805, 0.961, 0.982),
    "IA": (0.804, 0.955, 0.975),
    "IB": (0.830, 0.950, 0.968),
    "II": (0.800, 0.925, 0.940),
    "III": (0.750, 0.885, 0.890),
    "1": (0.750, 0.885, 0.875),
    "3": (0.710, 0.820, 0.800),
    "5": (0.670, 0.730, 0.670),
    "7": (0.620, 0.610, 0.500),
    "9": (0.550, 0.460, 0.290),
}
# Types that look alike count as one class, as in the data of `bcgan`.
WATER_CLASSES = (("I", "IA", "IB"), ("II", "III"), ("1", "3"), ("5",), ("7",), ("9",))


def transmission(water: str, range_m: ArrayLike) -> Picture:
    """The share of each channel that crosses `range_m` of water: T = N^d."""
    ranges = np.asarray(range_m, np.float32)
    rates = np.log(JERLOV[water], dtype=np.float32)
    return np.stack([np.exp(rate * ranges) for rate in rates], axis=-1)


def fade_m(water: str) -> np.float64:
    """The range over which a water leaves 1/e of the light."""
    return -1 / np.log(np.mean(JERLOV[water]))


def daylight_at(water: str, depth_m: float) -> Picture:
    """Its colour, with the strongest channel at 1."""
    left = transmission(water, depth_m)
    return left / left.max()


def submerge(scene: Picture, range_m: ArrayLike, water: str, background: ArrayLike) -> Picture:
    """I = J T + B (1 - T), for a scene at `range_m` in water whose own colour is `background`."""
    veil = np.asarray(background, np.float32)
    return veil + (scene - veil) * transmission(water, range_m)


def lamp_cone(shape: tuple[int, ...], centre: ArrayLike, radius: float) -> Picture:
    """A lamp's share of its peak light at each pixel; centre and radius are in frame sizes."""
    centre_y, centre_x = np.asarray(centre, np.float32)
    down = (np.linspace(0, 1, shape[0], dtype=np.float32) - centre_y) / radius
    across = (np.linspace(0, 1, shape[1], dtype=np.float32) - centre_x) / radius
    return np.outer(np.exp(-down * down), np.exp(-across * across))[..., None]


def capture(
    light: Picture, rng: np.random.Generator, read_noise: float = 0.0, shot_noise: float = 0.0
) -> NDArray[np.uint8]:
    """An 8-bit frame. The noises are deviations in grey levels, at black and at white."""
    levels = light.clip(0, 1) * np.float32(255)
    if read_noise or shot_noise:
        deviation = np.sqrt(levels * np.float32(shot_noise**2 / 255) + np.float32(read_noise**2))
        levels += deviation * rng.standard_normal(light.shape, np.float32)
    return cv2.convertScaleAbs(np.maximum(levels, 0))
