"""The `sonar_fcn` recipe. It reads no labels."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from uie_ros import parameters
from uie_ros.metrics import iou
from uie_ros.networks.sonar_fcn import CLASSES, SonarFcn
from uie_ros.runtime.backends import load_checked
from uie_ros.runtime.bundle import Arrays, Bundle, ShapeRange
from uie_ros.sonar.levelling.front_end import GREY
from uie_ros.sonar.maps.overlay import overlay
from uie_ros.sonar.methods.fcn import LARGEST, STRIDE, Fcn
from uie_ros.sonar.pings import NOT_SCORED, Label
from uie_ros.training.core.recipe import Batch, Data, Preview, Recipe, Settings
from uie_ros.training.sonar import simulated
from uie_ros.training.sonar.real import PseudoLabelled, own_votes, real_pieces, superpixels_of
from uie_ros.training.sonar.simulated import Background, Labelled, run_of_pings

WIDTHS = [16, 16, 32, 48, 64]
VALIDATION_TILES = 96
VALIDATION_SEED = (0, 0, 1)


@dataclass(frozen=True)
class SonarSettings(Settings):
    pings: float = 0.25  # share of simulated examples that are pings, not tiles
    pasted: float = 0.45  # share of them on real seabed, where there is some
    hills: float = 0.3  # share of the other tiles that show terrain
    dice: float = 0.5
    highlight_weight: float = 2.0
    self_training: float = 0.3  # share of examples that are real; it needs a starting model
    teacher: bool = True  # the starting model labels them; if not, the learner does, as published
    superpixels: bool = True  # vote on the teacher's labels
    streaming: bool = True
    # How the data is read, as at sea.
    layout: str = parameters.LAYOUT.default
    scale: str = parameters.SCALE.default
    range_m: float = parameters.RANGE_M.default
    resent: bool = parameters.RESENT.default


class SonarRecipe(Recipe):
    kind = "sonar"
    network_name = "sonar_fcn"
    roles = ("seabed",)
    defaults = SonarSettings(
        steps=12000, batch=12, learning_rate=4e-3, weight_decay=0.05, pool=2048, fresh=3
    )
    tuning = replace(defaults, steps=2000, learning_rate=1e-3)
    usual_start = "sonar_fcn"
    former: ClassVar[dict[str, Any]] = {"streaming": False}

    def __init__(self, data: Data, settings: SonarSettings) -> None:
        super().__init__(data, settings)
        self.settings = settings
        reading = {one.key: getattr(settings, one.key) for one in parameters.SONAR_READING}
        self.pieces, count = real_pieces(data["seabed"], parameters.Settings(**reading))
        self.backgrounds = [Background.of(planes[0]) for planes in self.pieces]
        sides = np.sqrt([planes[0].size for planes in self.pieces])
        self._chances = sides / sides.sum()  # a large piece comes more often, but drowns no other
        self.pseudo_labelled: list[PseudoLabelled] = []
        self.counts = {"seabed": count}
        self.network_settings = {"widths": WIDTHS, "streaming": settings.streaming}
        self.network: SonarFcn = SonarFcn(**self.network_settings)

    def start_from(self, bundle: Bundle) -> None:
        super().start_from(bundle)
        if self.settings.self_training:
            teacher = Fcn(load_checked("cpu", bundle), bundle, vote=self.settings.superpixels)
            self.pseudo_labelled = [PseudoLabelled.of(planes, teacher) for planes in self.pieces]

    def input_ranges(self) -> dict[str, ShapeRange]:
        return {"echoes": [[1, self._planes, side, side] for side in (STRIDE, 512, LARGEST)]}

    def sample(self, rng: np.random.Generator) -> Arrays:
        is_real = bool(self.pseudo_labelled) and rng.random() < self.settings.self_training
        if is_real:
            planes, shares = self._drawn(rng, self.pseudo_labelled).example(rng)
        else:
            planes, labels = self._simulated(rng, self.backgrounds)
            # Each of the network's output pixels is taught the shares of the four that it covers.
            masks = (labels == np.arange(CLASSES)[:, None, None]).astype(np.float32)
            shares = np.mean([masks[:, y::2, x::2] for y in (0, 1) for x in (0, 1)], 0)
        example = {"echoes": planes[: self._planes], "shares": shares}
        if not self.settings.teacher:
            example |= {"superpixels": superpixels_of(planes[0]), "is_real": np.array([is_real])}
        return example

    def forward(self, batch: Batch) -> Tensor:
        shares, logits = batch["shares"], self.network.logits(batch["echoes"]).float().contiguous()
        if not self.settings.teacher:
            is_real = batch["is_real"][..., None, None]
            shares = torch.where(is_real, own_votes(logits, batch["superpixels"]), shares)
        log_odds = functional.log_softmax(logits, 1)
        weights = shares.new_tensor([1, self.settings.highlight_weight, 1])[:, None, None]
        found = log_odds.exp() * shares.sum(1, keepdim=True)
        overlap, total = (found * shares).sum((0, 2, 3)), (found + shares).sum((0, 2, 3))
        dice = ((2 * overlap + 1) / (total + 1))[1:].mean()
        return -(weights * shares * log_odds).sum(1).mean() + self.settings.dice * (1 - dice)

    def validate(self) -> dict[str, float]:
        """On simulated objects; with data, also on such objects pasted onto it."""
        scores, pasted = {}, {"pasted": self.backgrounds} if self.backgrounds else {}
        for name, backgrounds in {"simulated": [], **pasted}.items():
            rng = np.random.default_rng(VALIDATION_SEED)
            examples = [self._simulated(rng, backgrounds, 1) for _ in range(VALIDATION_TILES)]
            planes, truth = (np.stack(part) for part in zip(*examples, strict=True))
            found, truth = self._labels(planes)[truth != NOT_SCORED], truth[truth != NOT_SCORED]
            for label in (Label.HIGHLIGHT, Label.SHADOW):
                scores[f"{name}_{label.name.lower()}_iou"] = iou(found == label, truth == label)
        return scores

    def preview(self) -> Preview:
        rng = np.random.default_rng(VALIDATION_SEED)
        real = [one[:, :256, :512] for one in self.pieces[:: 1 + len(self.pieces) // 6]]
        pairs = []
        for piece in real or [self._simulated(rng, [])[0] for _ in range(8)]:
            planes = np.pad(piece, [(0, 0), *((0, -n % STRIDE) for n in piece.shape[1:])], "edge")
            grey = cv2.convertScaleAbs(planes[0], alpha=GREY)
            pairs.append((np.dstack([grey] * 3), overlay(grey, self._labels(planes[None])[0])))
        return pairs

    def probe(self) -> Arrays:
        planes, _ = run_of_pings(np.random.default_rng(0), None)
        return {"echoes": np.ascontiguousarray(planes[None, : self._planes, :96, :128])}

    @property
    def _planes(self) -> int:
        return 1 + self.network.streaming

    def _drawn(self, rng: np.random.Generator, of_pieces: list[Any]) -> Any:
        return of_pieces[rng.choice(len(of_pieces), p=self._chances)]

    def _simulated(
        self, rng: np.random.Generator, backgrounds: list[Background], pasted: float | None = None
    ) -> Labelled:
        background = None
        if backgrounds and rng.random() < (pasted or self.settings.pasted):
            background = self._drawn(rng, backgrounds)
        if self.network.streaming and rng.random() < self.settings.pings:
            return run_of_pings(rng, background)
        if background:
            return simulated.pasted_tile(rng, background)
        return simulated.tile(rng, hills=rng.random() < self.settings.hills)

    def _labels(self, planes: NDArray[np.float32]) -> NDArray[np.uint8]:
        device = self.network.head.weight.device
        probabilities = self.network(torch.tensor(planes[:, : self._planes], device=device))
        doubled = functional.interpolate(probabilities, scale_factor=2, mode="bilinear")
        return doubled.argmax(1).byte().cpu().numpy()
