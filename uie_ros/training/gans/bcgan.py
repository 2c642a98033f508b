"""The `bcgan` recipe: pairs that the water model makes from RGB-D scenes, or real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.camera.grid import Rgb
from uie_ros.codecs.pixels import reduced
from uie_ros.errors import InputError
from uie_ros.metrics import psnr, ssim
from uie_ros.networks.gan import patch_critic
from uie_ros.runtime.bundle import Arrays
from uie_ros.simulation.water import WATER_CLASSES, Picture, capture, daylight_at, fade_m, submerge
from uie_ros.training.camera.pairs import light_of
from uie_ros.training.core.datasets import PARTS, Example, apart_from_pairs, load_split
from uie_ros.training.core.losses import clipped, wasserstein
from uie_ros.training.core.recipe import Data
from uie_ros.training.gans.recipe import NARROW, GanRecipe, GanSettings

CRITIC_HALVINGS = 3
MOST_LAYERS = 8  # with more, a native tile would be all margin
VALIDATION_DRAWS = 36  # six of each class, for each scene
VALIDATION_SIDE = 256
MOST_VALIDATION_SCENES = 10
# In metres alike, the clearest class would show no change and the murkiest no scene.
NEAREST_FADES = 0.75
DEEPEST_RELIEF_FADES = 0.4
DEPTH_M = (1, 11)
OPEN_WATER = 0.1  # share of training scenes


@dataclass(frozen=True)
class BcganSettings(GanSettings):
    layers: int = 4  # of a residual dense block
    boosting: bool = True
    dual_critics: bool = True
    summary: bool = False
    validation_share: float = 0.15
    # Weights of the losses.
    adversarial: float = 1.0
    penalty: float = 10.0
    reconstruction: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers > MOST_LAYERS:
            raise InputError(f"layers must be {MOST_LAYERS} at most, not {self.layers}")


class BcganRecipe(GanRecipe):
    network_name = "bcgan"
    roles = ("rgbd", "pairs")
    shaping = ("width", "widest", "layers", "boosting", "summary")
    betas = (0.9, 0.99)
    settings: BcganSettings
    paper = BcganSettings(
        steps=375000, batch=8, learning_rate=1e-4, weight_decay=0.0, pool=128, fresh=8
    )
    defaults = replace(
        replace(paper, **NARROW),
        learning_rate=2e-3,
        fresh=6,
        steps=1500,
        critic_pace=0.2,
        summary=True,
        layers=2,
        reconstruction=1000.0,
    )
    tuning = replace(defaults, steps=1000, learning_rate=5e-4)

    def __init__(self, data: Data, settings: BcganSettings) -> None:
        super().__init__(data, settings)
        pairs = self.held_out["pairs"] or self.examples["pairs"]
        scenes = self.held_out["rgbd"] or self.examples["rgbd"]
        self.shown = [example[0] for example in pairs or _submerged(scenes, len(WATER_CLASSES))]

    def new_critics(self, widths: list[int]) -> list[nn.Module]:
        count = 1 + self.settings.dual_critics
        return [patch_critic(6, widths[:CRITIC_HALVINGS]) for _ in range(count)]

    def load(self, data: Data) -> dict[str, tuple[list[Example], list[Example]]]:
        scenes, pairs = apart_from_pairs(data["rgbd"])
        folders = {"rgbd": scenes, "pairs": [*data["pairs"], *pairs]}
        if not any(folders.values()):
            raise InputError("bcgan needs --data: a folder that holds rgb/ and disparity/")
        share = self.settings.validation_share
        return {
            role: load_split(paths, PARTS[role], share, by_scene=True)
            for role, paths in folders.items()
        }

    def sample(self, rng: np.random.Generator) -> Arrays:
        examples, pairs = self.examples["rgbd"], self.examples["pairs"]
        if pairs and (not examples or rng.random() < 0.5):
            source, real = self.view(rng, pairs[rng.integers(len(pairs))])
            return {"source": source, "real": real}
        scene, disparity = self.view(rng, examples[rng.integers(len(examples))])
        water_class = WATER_CLASSES[rng.integers(len(WATER_CLASSES))]
        source, real = under_water(rng, scene, disparity, water_class, varied=True)
        return {"source": source, "real": real}

    def losses(self, source: Tensor, real: Tensor) -> dict[str, Tensor]:
        weights, result = self.settings, clipped(self.generator(source))
        losses = {"reconstruction": weights.reconstruction * (result - real).abs().mean()}
        pictures = source, result, real
        for halvings, critic in enumerate(self.critics):
            given, fake, true = (functional.avg_pool2d(one, 2**halvings) for one in pictures)
            fooling, judging = wasserstein(critic, given, fake, true, weights.penalty)
            size = ("full", "half")[halvings]
            losses |= {f"{size}_adversarial": weights.adversarial * fooling}
            losses |= {f"{size}_critic": judging}
        return losses

    def validate(self) -> dict[str, float]:
        scores = {}
        synthetic = _submerged(self.held_out["rgbd"], VALIDATION_DRAWS)
        for name, pairs in (("synthetic", synthetic), ("pairs", self.held_out["pairs"])):
            results = [(self.enhanced(frame), reference) for frame, reference in pairs]
            for measure in (psnr, ssim) if results else ():
                each = [min(measure(*result), 60) for result in results]
                scores[f"{name}_{measure.__name__}"] = float(np.mean(each))
        return scores


def _submerged(scenes: list[Example], draws: int) -> list[Example]:
    """The same pairs at every call, from each class of water in turn."""
    rng = np.random.default_rng(0)
    pairs: list[Example] = []
    for example in scenes[:MOST_VALIDATION_SCENES]:
        scene, disparity = (reduced(picture, VALIDATION_SIDE) for picture in example)
        classes = islice(cycle(WATER_CLASSES), draws)
        pairs += [under_water(rng, scene, disparity, waters) for waters in classes]
    return pairs


def under_water(
    rng: Generator, scene: Rgb, disparity: Rgb, waters: Sequence[str], *, varied: bool = False
) -> tuple[Rgb, Rgb]:
    """A view through one of `waters`, and the scene as its reference, perhaps `varied`."""
    light = _levelled(scene)
    light = _repainted(rng, light) if varied else light
    near = disparity[..., 0].astype(np.float32)
    farness = (near.max() - near) / (np.ptp(near) + 1)
    water = waters[int(rng.integers(len(waters)))]
    fades = rng.uniform(0, NEAREST_FADES) + rng.uniform(0, DEEPEST_RELIEF_FADES) * farness
    daylight = daylight_at(water, rng.uniform(*DEPTH_M))
    background = _background(rng, daylight)
    lit = light * daylight ** np.float32(rng.uniform(0, 0.3))
    seen = submerge(lit, fade_m(water) * fades, water, background)
    if varied and rng.random() < OPEN_WATER:  # nothing lies behind it, so it keeps its colour
        empty = (6 * (farness - np.float32(rng.uniform(0.2, 0.8)))).clip(0, 1)[..., None]
        seen += empty * (background.clip(0, 1) - seen)
        light += empty * (0.85 * background.clip(0, 1) - light)
    return capture(seen, rng), capture(light, rng)


def _levelled(frame: Rgb) -> Picture:
    """Nearly neutral, and spread from black to white.

    RGB-D scenes are flat and warm indoors, and a model would give real water their look.
    """
    light = light_of(frame)
    small = cv2.resize(light, (32, 32), interpolation=cv2.INTER_AREA)
    means = small.mean((0, 1)) + 0.01
    balance = (means.mean() / means) ** 0.8
    black, white = (small * balance).min(), (small * balance).max()
    return ((light * balance - black) / max(white - black, 0.2)).clip(0, 1) ** 1.15


def _background(rng: Generator, daylight: Picture) -> Picture:
    """The water's own colour, through a camera's white balance and its boost of saturation."""
    colour = daylight * rng.uniform(0.45, 1) * np.exp(rng.normal(0, [0.3, 0.1, 0.3]))
    return (colour - rng.uniform(0, 0.35) * (1 - daylight) * colour.max()).astype(np.float32)


def _repainted(rng: Generator, light: Picture) -> Picture:
    """Other colours and tones, or a few dozen scenes would be learnt by heart."""
    if rng.random() < 0.1:
        light = light[..., rng.permutation(3)]
    grey = light @ np.full((3, 1), 1 / 3, np.float32)
    light = grey + np.float32(rng.uniform(0.65, 1)) * (light - grey)
    gamma, exposure = np.exp(rng.normal([0.05, -0.02], [0.11, 0.05])).astype(np.float32)
    black, white = rng.uniform([0, 0.9], [0.08, 1]).astype(np.float32)
    return (black + (white - black) * light**gamma * exposure).clip(0, 1)
