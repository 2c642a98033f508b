"""Fine-tuning `realtime` on a dive's own footage, with no reference pictures.

The starting model teaches its successor. Its result for each view is rid of the cast that it left
and given more contrast, and that is the target. Views that the dive never showed keep the starting
model's result, so that what it knew of other water stays.
"""

from dataclasses import asdict, dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import nn

from uie_ros.camera.enhancer import Enhancer
from uie_ros.camera.grid import Rgb
from uie_ros.errors import InputError
from uie_ros.metrics import entropy, uciqe, uiqm
from uie_ros.runtime.bundle import Bundle
from uie_ros.simulation.fields import log_uniform
from uie_ros.simulation.water import capture
from uie_ros.training.camera import pairs
from uie_ros.training.camera.pairs import Pair
from uie_ros.training.camera.realtime import RealtimeRecipe, RealtimeSettings
from uie_ros.training.core.datasets import PARTS, apart_from_pairs, load_split
from uie_ros.training.core.recipe import Data

VIEW = (256, 192)
MOST_BALANCE = 1.6  # the largest gain of one channel against the mean


@dataclass(frozen=True)
class AdaptationSettings(RealtimeSettings):
    balance: float = 0.8  # the share of the remaining cast that a target loses
    contrast: float = 0.5  # of the targets, as the enhancer's setting
    rehearsal: float = 0.25  # the share of views that keep the starting model's result
    footage: float = 0.5  # the share of footage, where there are pairs too


class AdaptationRecipe(RealtimeRecipe):
    roles = ("footage", *PARTS)
    lower_is_better = ("cast",)
    settings: AdaptationSettings
    defaults = replace(
        AdaptationSettings(**asdict(RealtimeRecipe.defaults)),
        steps=6000,
        batch=24,
        learning_rate=5e-4,
        weight_decay=0.0,
        fresh=4,
        validation_share=0.2,
    )

    def __init__(self, data: Data, settings: AdaptationSettings) -> None:
        if max(settings.balance, settings.contrast, settings.rehearsal, settings.footage) > 1:
            raise InputError("balance, contrast, rehearsal and footage must be from 0 to 1")
        footage, pairs = apart_from_pairs(data["footage"])
        super().__init__({**data, "pairs": [*data["pairs"], *pairs]}, settings)
        self.footage_share = settings.footage
        if not self.examples["pairs"]:  # a side role alone keeps its usual small share
            self.footage_share = max(settings.footage, 1 - self.shares.sum())
        self.footage, held_out = load_split(footage, (), settings.validation_share)
        if not self.footage and not self.sources:
            raise InputError("fine-tuning needs --data with a video, a bag or a folder of pictures")
        self.counts["footage"] = len(self.footage)
        self.unseen = [frame for (frame,) in held_out]
        self.shown = self.unseen or self.shown or [frame for (frame,) in self.footage]

    def check(self, data: Data) -> None:
        """Unlike a model that starts from nothing, this one needs no pairs."""

    def start_from(self, bundle: Bundle) -> None:
        super().start_from(bundle)
        self.teacher = Enhancer(bundle.folder, "cpu", threads=1)

    def train(self, mode: bool = True) -> "AdaptationRecipe":
        """The batch norms keep their means, which one dive would replace with its own."""
        for layer in super().train(mode).modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        return self

    def pair(self, rng: Generator) -> Pair:
        settings = self.settings
        if self.sources and (not self.footage or rng.random() >= self.footage_share):
            return super().pair(rng)
        (frame,) = pairs.view(rng, self.footage, VIEW)
        if rng.random() < settings.rehearsal:
            frame, self.teacher.contrast = _elsewhere(rng, frame), 0.0
            return frame, self.teacher(frame)
        frame = cv2.transform(frame, np.diag(np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.04, 3))))
        self.teacher.contrast = settings.contrast
        return frame, balanced(self.teacher(frame), settings.balance)

    def validate(self) -> dict[str, float]:
        measures = {"cast": cast, "uiqm": uiqm, "uciqe": uciqe, "entropy": entropy}
        return self.scored(self.unseen, measures) | super().validate()


def _elsewhere(rng: Generator, frame: Rgb) -> Rgb:
    """The view as it might be in the dark, in water of another colour, or in air."""
    light = pairs.light_of(frame)
    means = light.mean((0, 1)) + 0.02
    kind = rng.integers(4)
    if kind == 0:
        return capture(light * np.float32(log_uniform(rng, 0.02, 0.3)), rng, rng.uniform(0.5, 3))
    if kind == 1:
        return capture(light[..., [0, 2, 1]], rng)
    relief = (light - means) * np.float32(rng.uniform(0.1, 0.25)) / (light.std((0, 1)) + 0.02)
    colour = np.exp(rng.normal(-0.85, 0.2) + rng.normal(0, 0.1 if kind == 2 else 0.4, 3))
    return capture((colour.astype(np.float32) * (1 + 2.5 * relief)).astype(np.float32), rng)


def _tint(frame: Rgb) -> NDArray[np.floating]:
    """Each channel over their mean, where there is detail: open water may keep its colour."""
    small = cv2.resize(frame, (64, 48), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = np.abs(cv2.Laplacian(small[..., 1], -1)) + 0.1
    colour = detail.ravel() @ small.reshape(-1, 3) / detail.sum() + 5
    return colour / colour.mean()


def cast(frame: Rgb) -> float:
    """0 where the detailed parts of a frame are grey on average."""
    return float(_tint(frame).std())


def balanced(frame: Rgb, share: float) -> Rgb:
    """With less cast. Each curve keeps white at white, so nothing burns."""
    slopes = (_tint(frame) ** -share).clip(1 / MOST_BALANCE, MOST_BALANCE)
    # Near mid-grey, such a curve gains only the root of its slope at black.
    return pairs.lifted(frame, slopes**2)
