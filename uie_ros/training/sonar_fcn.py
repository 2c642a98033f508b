"""The `sonar_fcn` recipe. It reads no labels."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uie_ros.io.images import list_images, read_grey
from uie_ros.metrics import iou
from uie_ros.networks.sonar_fcn import CLASSES, SonarFcn
from uie_ros.runtime.bundle import Arrays
from uie_ros.sonar.fcn import LARGEST, STRIDE
from uie_ros.sonar.labels import NOT_SCORED, Label
from uie_ros.training import sonar_tiles
from uie_ros.training.recipe import Batch, Data, Recipe, Settings

WIDTHS = [16, 16, 32, 48, 64]
VALIDATION_TILES = 64
VALIDATION_SEED = (0, 0, 1)  # the loop's seeds have two parts


@dataclass(frozen=True)
class SonarSettings(Settings):
    pasted: float = 0.45  # share of tiles on real seabed, where there is some
    hills: float = 0.3  # share of the rest that show terrain
    dice: float = 0.5


class SonarRecipe(Recipe):
    kind = "sonar"
    network_name = "sonar_fcn"
    roles = ("seabed",)
    defaults = SonarSettings(
        steps=12000, batch=12, learning_rate=4e-3, weight_decay=0.05, pool=2048, fresh=3
    )
    shape_ranges = {"echoes": [[1, 1, side, side] for side in (STRIDE, 512, LARGEST)]}  # noqa: RUF012

    def __init__(self, data: Data, settings: SonarSettings) -> None:
        super().__init__(data, settings)
        self.settings = settings
        paths = [path for folder in data["seabed"] for path in list_images(folder)]
        self.backgrounds = [sonar_tiles.Background.of(read_grey(path)) for path in paths]
        self.counts = {"seabed": len(paths)}
        self.network_settings = {"widths": WIDTHS}
        self.network: SonarFcn = SonarFcn(WIDTHS)

    def sample(self, rng: np.random.Generator) -> Arrays:
        if self.backgrounds and rng.random() < self.settings.pasted:
            tile = sonar_tiles.pasted(rng, self.backgrounds[rng.integers(len(self.backgrounds))])
        else:
            tile = sonar_tiles.simulated(rng, hills=rng.random() < self.settings.hills)
        echoes, labels = sonar_tiles.finished(rng, tile)
        # Each of the network's output pixels is taught the shares of the four that it covers.
        masks = (labels == np.arange(CLASSES)[:, None, None]).astype(np.float32)
        shares = sum(masks[:, y::2, x::2] for y in (0, 1) for x in (0, 1)) / 4
        return {"echoes": echoes[None], "shares": np.asarray(shares)}

    def forward(self, batch: Batch) -> Tensor:
        shares = batch["shares"]
        log_odds = functional.log_softmax(self.network.logits(batch["echoes"]).contiguous(), 1)
        found = log_odds.exp() * shares.sum(1, keepdim=True)
        overlap, total = (found * shares).sum((0, 2, 3)), (found + shares).sum((0, 2, 3))
        dice = (2 * overlap + 1) / (total + 1)
        return -(shares * log_odds).sum(1).mean() + self.settings.dice * (1 - dice[1:].mean())

    def validate(self) -> dict[str, float]:
        rng = np.random.default_rng(VALIDATION_SEED)
        tiles = [
            sonar_tiles.finished(rng, sonar_tiles.simulated(rng, hills=index % 4 == 0))
            for index in range(VALIDATION_TILES)
        ]
        echoes, truth = (np.stack(part) for part in zip(*tiles, strict=True))
        probabilities = self.network(torch.from_numpy(echoes[:, None]))
        found = functional.interpolate(probabilities, scale_factor=2, mode="bilinear").argmax(1)
        scored = truth != NOT_SCORED
        return {
            f"simulated_{label.name.lower()}_iou": iou(
                found.numpy()[scored] == label, truth[scored] == label
            )
            for label in (Label.HIGHLIGHT, Label.SHADOW)
        }

    def probe(self) -> Arrays:
        rng = np.random.default_rng(0)
        echoes, _ = sonar_tiles.finished(rng, sonar_tiles.simulated(rng, hills=True))
        return {"echoes": np.ascontiguousarray(echoes[None, None, :96, :128])}
