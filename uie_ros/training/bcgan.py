"""The `bcgan` recipe: pairs that the water model makes from RGB-D scenes, or real ones."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.errors import InputError
from uie_ros.io.images import reduced
from uie_ros.metrics import psnr, ssim
from uie_ros.networks.critics import patch_critic
from uie_ros.networks.generator import level_widths
from uie_ros.runtime.bundle import Arrays
from uie_ros.simulation.water import WATER_CLASSES
from uie_ros.training import games
from uie_ros.training.datasets import PARTS, Example, apart_from_pairs, load_split
from uie_ros.training.gan import NARROW, GanRecipe, GanSettings
from uie_ros.training.losses import clipped
from uie_ros.training.recipe import Data
from uie_ros.training.rgbd_pairs import under_water

CRITIC_HALVINGS = 3
MOST_LAYERS = 8  # with more, a native tile would be all margin
VALIDATION_DRAWS = 36  # six of each class, for each scene
VALIDATION_SIDE = 256
MOST_VALIDATION_SCENES = 10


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
        widths = level_widths(settings.critic_width, settings.widest, CRITIC_HALVINGS)
        count = 1 + settings.dual_critics
        self.critics = nn.ModuleList(patch_critic(6, widths) for _ in range(count))
        pairs = self.held_out["pairs"] or self.examples["pairs"]
        scenes = self.held_out["rgbd"] or self.examples["rgbd"]
        self.shown = [example[0] for example in pairs or _submerged(scenes, len(WATER_CLASSES))]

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
        for halvings, critic in enumerate(self.critics):
            shown = (functional.avg_pool2d(one, 2**halvings) for one in (source, result, real))
            given, fake, true = shown
            fooling, judging = games.wasserstein(critic, given, fake, true, weights.penalty)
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
