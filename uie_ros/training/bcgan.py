"""The `bcgan` recipe: pairs that the water model makes from RGB-D scenes."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from uie_ros.metrics import psnr, ssim
from uie_ros.networks.critics import patch_critic
from uie_ros.networks.generator import level_widths
from uie_ros.runtime.bundle import Arrays
from uie_ros.simulation.water import WATER_CLASSES
from uie_ros.training import games
from uie_ros.training.datasets import Frame, reduced
from uie_ros.training.gan import NARROW, GanRecipe, GanSettings
from uie_ros.training.losses import clipped
from uie_ros.training.recipe import Data
from uie_ros.training.rgbd_pairs import under_water

CRITIC_HALVINGS = 3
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


class BcganRecipe(GanRecipe):
    network_name = "bcgan"
    roles = ("rgbd",)
    parts = ("rgb", "disparity")
    shaping = ("width", "widest", "layers", "boosting", "summary")
    by_scene = True
    betas = (0.9, 0.99)
    settings: BcganSettings
    paper = BcganSettings(
        steps=375000, batch=8, learning_rate=1e-4, weight_decay=0.0, pool=128, fresh=8
    )
    defaults = replace(
        paper,
        **NARROW | {"learning_rate": 2e-3, "fresh": 6},
        steps=8000,
        critic_pace=0.2,
        summary=True,
        layers=2,
        reconstruction=1000.0,
    )
    tuning = replace(defaults, steps=2000, learning_rate=5e-4)

    def __init__(self, data: Data, settings: BcganSettings) -> None:
        super().__init__(data, settings)
        widths = level_widths(settings.critic_width, settings.widest, CRITIC_HALVINGS)
        count = 1 + settings.dual_critics
        self.critics = nn.ModuleList(patch_critic(6, widths) for _ in range(count))
        self.shown = [frame for frame, _ in self._unseen_pairs(len(WATER_CLASSES))]

    def sample(self, rng: np.random.Generator) -> Arrays:
        examples = self.examples["rgbd"]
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
        pairs = self._unseen_pairs(VALIDATION_DRAWS)
        results = [(self.enhanced(frame), scene) for frame, scene in pairs]
        return {
            f"synthetic_{measure.__name__}": float(np.mean([measure(*pair) for pair in results]))
            for measure in (psnr, ssim)
            if results
        }

    def _unseen_pairs(self, draws: int) -> list[tuple[Frame, Frame]]:
        rng, pairs = np.random.default_rng(0), []
        for example in self.held_out["rgbd"][:MOST_VALIDATION_SCENES]:
            scene, disparity = (reduced(picture, VALIDATION_SIDE) for picture in example)
            for draw in range(draws):
                water_class = WATER_CLASSES[draw % len(WATER_CLASSES)]
                pairs.append(under_water(rng, scene, disparity, water_class))
        return pairs
