"""What the three GANs' recipes share."""

from abc import abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from uie_ros import networks
from uie_ros.camera.gan import LARGEST_TILE, STRIDE, gan_grid, reduced_frame
from uie_ros.camera.grid import Grid, Rgb
from uie_ros.camera.thumbnail import Thumbnail, thumbnail_of
from uie_ros.codecs.pixels import reduced
from uie_ros.errors import InputError
from uie_ros.networks.gan import HALVINGS, level_widths
from uie_ros.runtime.bundle import Arrays, Bundle, ShapeRange
from uie_ros.training.camera.pairs import cropped
from uie_ros.training.camera.recipe import CameraRecipe, probe_frame
from uie_ros.training.core.datasets import LONGEST_SIDE, Example, check_clear, load_split
from uie_ros.training.core.recipe import Batch, Data, ParameterGroup, Settings

KEPT_SIDES = 4  # pictures are kept at this many times the side of a view
# What a processor core can train in minutes, and run in a millisecond.
NARROW: dict[str, Any] = {
    "side": 32,
    "width": 8,
    "widest": 32,
    "critic_width": 8,
    "least_view": 0.5,
    "most_view": 1.0,
    "batch": 12,
    "learning_rate": 1e-3,
    "pool": 2048,
    "fresh": 3,
}


@dataclass(frozen=True)
class GanSettings(Settings):
    """The defaults here and in each subclass are the paper's, where it gives any."""

    side: int = 256  # of a view in training, and of the reduced frame in use
    width: int = 32  # channels at full size; they double at each level
    widest: int = 512
    critic_width: int = 64
    critic_pace: float = 1.0  # the critics' learning rate over the generator's
    least_view: float = 1.0  # a view's share of each side of its picture
    most_view: float = 1.0
    averaging: float = 0.1  # the bundle holds the mean of about this last share of the run
    validation_share: float = 0.1

    def __post_init__(self) -> None:
        if self.side % 2**HALVINGS or not 32 <= self.side <= LONGEST_SIDE:
            raise InputError(f"side must be a multiple of 32 from 32 to 640, not {self.side}")
        if not 0 < self.least_view <= self.most_view <= 1:
            raise InputError("least_view and most_view must rise from above 0 to 1 at most")


class GanRecipe(CameraRecipe):
    """`generator` is trained against `critics`; `network`, which ships, is its running mean."""

    shaping: ClassVar[tuple[str, ...]]  # the settings that the generator is built from
    betas = (0.5, 0.999)
    averaged_until: Tensor

    def __init__(self, data: Data, settings: GanSettings) -> None:
        super().__init__(data, settings)
        self.settings = settings
        splits, kept = self.load(data), KEPT_SIDES * settings.side
        self.held_out = {role: held_out for role, (_, held_out) in splits.items()}
        self.examples = {
            role: [tuple(reduced(picture, kept) for picture in example) for example in examples]
            for role, (examples, _) in splits.items()
        }
        self.counts = {role: len(examples) for role, examples in self.examples.items()}
        self.unseen = [example[0] for example in self.held_out[self.roles[0]]]
        self.shown = self.unseen or [example[0] for example in self.examples[self.roles[0]]]
        self.network_settings = {name: getattr(settings, name) for name in self.shaping}
        self.network = networks.build(self.network_name, self.network_settings)
        self._copy_network()
        widths = level_widths(settings.critic_width, settings.widest, HALVINGS)
        self.critics = nn.ModuleList(self.new_critics(widths))

    @abstractmethod
    def new_critics(self, widths: list[int]) -> list[nn.Module]: ...

    def load(self, data: Data) -> dict[str, tuple[list[Example], list[Example]]]:
        """Each role's examples for training and for validation."""
        if lacking := [role for role in self.roles if not data[role]]:
            raise InputError(f"{self.network_name} needs --data {lacking[0]}=PATH")
        check_clear(data["clear"])
        shares = zip(self.roles, (self.settings.validation_share, 0), strict=True)
        return {role: load_split(data[role], (), share) for role, share in shares}

    def start_from(self, bundle: Bundle) -> None:
        super().start_from(bundle)
        self._copy_network()

    def _copy_network(self) -> None:
        self.generator = deepcopy(self.network)
        self.network.requires_grad_(False)
        self.register_buffer("averaged_until", torch.zeros(()))

    def parameter_groups(self) -> list[ParameterGroup]:
        scale = self.settings.critic_pace
        critics = (ParameterGroup([*critic.parameters()], scale) for critic in self.critics)
        return [ParameterGroup([*self.generator.parameters()]), *critics]

    @torch.no_grad()
    def after_step(self, progress: float) -> None:
        """Generator and critics circle their balance, and the mean lies nearer than any step."""
        advance = progress - self.averaged_until.item()
        self.averaged_until.fill_(progress)
        memory = self.settings.averaging * progress
        share = advance / memory if 0 < advance < memory else 1.0
        pairs = self.network.state_dict().values(), self.generator.state_dict().values()
        for mean, latest in zip(*pairs, strict=True):
            if mean.is_floating_point():
                mean.lerp_(latest, share)

    def view(self, rng: np.random.Generator, example: Example) -> list[Rgb]:
        """A random crop of each picture, mirrored and turned, as a square of the run's side."""
        settings = self.settings
        share = rng.uniform(settings.least_view, settings.most_view) * rng.uniform(1, 1.3, 2)
        crops = cropped(rng, example, share)
        size, step, turns = (settings.side, settings.side), rng.choice([1, -1]), rng.integers(4)
        views = (cv2.resize(crop, size, interpolation=cv2.INTER_AREA) for crop in crops)
        # Upright views teach a generator to paint a sky over the top of every frame.
        return [np.rot90(view[:, ::step], int(turns)) for view in views]

    def sample(self, rng: np.random.Generator) -> Arrays:
        """A view from each role, drawn apart: nothing pairs them."""
        return {
            role: self.view(rng, examples[rng.integers(len(examples))])[0]
            for role, examples in self.examples.items()
        }

    def forward(self, batch: Batch) -> Tensor:
        pictures = (frames.permute(0, 3, 1, 2) / 255 for frames in batch.values())
        self.curves = self.losses(*pictures)
        return torch.stack([part.mean() for part in self.curves.values()]).sum()

    @abstractmethod
    def losses(self, source: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Every weighted loss, of the generator and of the critics."""

    def grid_for(self, frame: Rgb, thumbnail: Thumbnail) -> Grid:
        return gan_grid(self.run, frame, thumbnail, self.settings.side)

    def probe(self) -> Arrays:
        frame = probe_frame()
        tile = frame[:48, :80].transpose(2, 0, 1)[None] / np.float32(255)
        whole = reduced_frame(frame, thumbnail_of(frame), self.settings.side)
        return {"tile": np.ascontiguousarray(tile), "whole": whole}

    def input_ranges(self) -> dict[str, ShapeRange]:
        return {"tile": [[1, 3, side, side] for side in (STRIDE, self.settings.side, LARGEST_TILE)]}
