"""The `realtime` recipe."""

import logging
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uie_ros.camera.grid import COLOUR, LIFT, NODES, Grid, Rgb, node_positions
from uie_ros.camera.thumbnail import Thumbnail, thumbnail_of
from uie_ros.errors import InputError
from uie_ros.metrics import psnr
from uie_ros.networks.apply_grid import shade
from uie_ros.networks.gan import patch_critic
from uie_ros.networks.grid_predictor import GridPredictor
from uie_ros.runtime.bundle import Arrays
from uie_ros.training.camera.pairs import Pair, sources_for, with_text
from uie_ros.training.camera.recipe import CameraRecipe, probe_frame
from uie_ros.training.core import losses
from uie_ros.training.core.datasets import PARTS, check_clear, holds_pairs, load_split
from uie_ros.training.core.recipe import Batch, Data, Settings

# The loss looks at a lattice of small patches at full resolution: true noise and sharpness,
# for the price of a thumbnail.
PATCH = 5
PATCHES = 8
VALIDATION_VIEWS = 300

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RealtimeSettings(Settings):
    width: int = 24
    members: int = 3
    attenuation_input: bool = True
    validation_share: float = 0.05
    # Weights of the losses.
    error: float = 0.025
    dark_distance: float = 1.0
    ssim: float = 0.15
    roughness: float = 0.1
    burn: float = 1.5
    magenta: float = 0.7
    bend: float = 0.02
    self_colour: float = 0.0
    adversarial: float = 0.0
    # Shares of the sources in `pairs.py`.
    real: float = 0.45
    hazier: float = 0.16
    jerlov: float = 0.06
    clear: float = 0.07
    dark: float = 0.17
    darkened: float = 0.05
    lamp_lit: float = 0.03
    deep: float = 0.03
    dim: float = 0.015
    turbid: float = 0.05
    black: float = 0.005


class RealtimeRecipe(CameraRecipe):
    network_name = "grid_predictor"
    roles = tuple(PARTS)
    defaults = RealtimeSettings(
        steps=17000, batch=72, learning_rate=3e-3, weight_decay=0.15, pool=4096, fresh=8
    )

    def __init__(self, data: Data, settings: RealtimeSettings) -> None:
        super().__init__(data, settings)
        self.check(data)
        if settings.batch < settings.members:  # each learns from its own part of a batch
            logger.warning("batch is less than members, so some members do not learn")
        check_clear(data["clear"])
        self.settings = settings
        self.examples, self.held_out = {}, {}
        for role, parts in PARTS.items():
            split = load_split(data[role], parts, settings.validation_share, by_scene=True)
            self.examples[role], self.held_out[role] = split
        self.counts = {role: len(examples) for role, examples in self.examples.items()}
        self.shown = [frame for frame, _ in self.held_out["pairs"] or self.examples["pairs"]]
        possible = sources_for(self.examples)
        self.sources = [source for source in possible if getattr(settings, source.__name__)]
        self.shares = np.array([getattr(settings, source.__name__) for source in self.sources])
        if self.examples["pairs"] and not self.sources:
            raise InputError("every source's share is 0: raise one, such as real")
        shaping = "width", "members", "attenuation_input"
        self.network_settings = {name: getattr(settings, name) for name in shaping}
        self.network = GridPredictor(**self.network_settings)
        self.critic = patch_critic(3, (16, 32)) if settings.adversarial else None

    @classmethod
    def start_for(cls, data: Data) -> str | None:
        """Footage cannot teach a new model, so it can only be meant for the shipped one."""
        is_footage = data["footage"] or not all(map(holds_pairs, data["pairs"]))
        return "realtime" if is_footage else None

    def check(self, data: Data) -> None:
        if footage := [path for path in data["pairs"] if path.exists() and not holds_pairs(path)]:
            raise InputError(
                f"{footage[0]} needs the subfolders input and reference to train a new model. "
                "Footage can only fine-tune one: leave out --from none"
            )
        if not data["pairs"]:
            raise InputError(
                "realtime needs --data: a video, a bag, a folder of pictures,"
                " or a folder that holds input/ and reference/"
            )

    def pair(self, rng: np.random.Generator) -> Pair:
        chosen = rng.choice(len(self.sources), p=self.shares / self.shares.sum())
        return self.sources[chosen](rng, self.examples)

    def sample(self, rng: np.random.Generator) -> Arrays:
        frame, target = self.pair(rng)
        seen = with_text(rng, frame) if rng.random() < 0.08 else frame
        rows, columns = (_patch_lines(rng, size) for size in frame.shape[:2])
        blurred = cv2.GaussianBlur(frame, (5, 5), 0, borderType=cv2.BORDER_REPLICATE)
        patches = [one.take(rows, 0).take(columns, 1) for one in (frame, blurred, target)]
        return {name: values[0] for name, values in thumbnail_of(seen).inputs().items()} | {
            "pictures": np.ascontiguousarray(np.transpose(patches, (0, 3, 1, 2))),
            "rows": node_positions(frame.shape[0], NODES)[rows],
            "columns": node_positions(frame.shape[1], NODES)[columns],
        }

    def forward(self, batch: Batch) -> Tensor:
        weights = self.settings
        frame, blurred, target = (batch["pictures"] / 255).unbind(1)
        grid = self.network(batch["thumbnail"], batch["summary"])
        with torch.autocast(grid.device.type, enabled=False):  # 16 bits hold too few grey levels
            unclipped = shade(frame, blurred, grid, batch["rows"], batch["columns"])
        result = losses.clipped(unclipped)
        burnt = (unclipped - frame.clamp(min=0.95)).relu().mean((1, 2, 3))
        loss = (
            weights.error * losses.log_error(result, target)
            + weights.ssim * (1 - losses.block_ssim(result, target, PATCH))
            + weights.roughness * losses.roughness(_comparable(grid))
            + weights.burn * burnt
            + weights.magenta * losses.magenta(result, frame)
            # A bent tone curve moves blurred edges, so plain gain is better where it will do.
            + weights.bend * grid[:, LIFT].log1p().mean((1, 2))
        )
        is_dark = frame.mean((1, 2, 3)) < 0.15
        # Dark frames start far from their targets, where the logarithm pulls little.
        distance = (result - target).abs().mean((1, 2, 3))
        loss = loss + weights.dark_distance * is_dark * distance
        if weights.self_colour:
            loss = loss + weights.self_colour * is_dark * losses.self_colour(result, frame)
        if self.critic is not None:
            small_result, small_target = (functional.avg_pool2d(p, 2) for p in (result, target))
            fooling, judging = losses.least_squares(self.critic, small_result, small_target)
            loss = loss + weights.adversarial * (fooling + judging)
        return loss.mean()

    def validate(self) -> dict[str, float]:
        """Each source's PSNR, on the same views of the scenes that were set aside."""
        scores = {}
        for source in sources_for(self.held_out):
            rng = np.random.default_rng(0)
            pairs = (source(rng, self.held_out) for _ in range(VALIDATION_VIEWS))
            each = [min(psnr(self.enhanced(frame), target), 60) for frame, target in pairs]
            scores[f"{source.__name__}_psnr"] = float(np.mean(each))
        return scores

    def grid_for(self, frame: Rgb, thumbnail: Thumbnail) -> Grid:
        return self.run(thumbnail.inputs())[0]

    def probe(self) -> Arrays:
        return thumbnail_of(probe_frame()).inputs()


def _comparable(grid: Tensor) -> Tensor:
    """Lift and colour terms in units that do not grow with a dark frame's gain."""
    colour = grid[:, COLOUR:]
    size = colour.detach().square().mean((1, 2, 3), keepdim=True).sqrt()
    return torch.cat([grid[:, LIFT:COLOUR].log1p(), colour / (2 * size).clamp(min=1)], 1)


def _patch_lines(rng: np.random.Generator, size: int) -> np.ndarray:
    starts = (np.arange(PATCHES) + rng.random(PATCHES)) / PATCHES * (size - PATCH + 1)
    return (starts.astype(int)[:, None] + np.arange(PATCH)).ravel().clip(0, size - 1)
