"""The user's side-scan as examples: the labels are a network's own, put to the superpixels."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from uie_ros.errors import InputError
from uie_ros.networks.sonar_fcn import CLASSES
from uie_ros.parameters import LAYOUT, SCALE, Settings
from uie_ros.runtime.tiles import tiles
from uie_ros.simulation.fields import Field, log_uniform
from uie_ros.simulation.sidescan import speckle
from uie_ros.sonar.methods.fcn import LARGEST, MARGIN, SPACING, Fcn, outlines, slic
from uie_ros.sonar.methods.per_image import commonest
from uie_ros.sonar.methods.strip import Method
from uie_ros.sonar.pings import Echoes, Label
from uie_ros.sonar.segmenter import label_picture
from uie_ros.sonar.stream import SurveyLine
from uie_ros.training.core.datasets import recordings_of
from uie_ros.training.sonar.simulated import SIDE, Background

MOST_SAMPLES = 2**26  # that are kept, spread evenly over the data
SURE = np.array([0.65, 0.4, 0.6])[:, None, None]  # of each class, from which a pixel teaches it


class _Collector(Method):
    """Stands where a method would, and keeps what it is asked to label."""

    def __init__(self) -> None:
        self.pieces: list[Echoes] = []
        self._seen, self._every = 0, 1

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        if not self._seen % self._every:
            self.pieces.append(np.stack([echoes, 0 * echoes if grazing is None else grazing]))
        self._seen += 1
        if len(self.pieces) > 1 and sum(one[0].size for one in self.pieces) > MOST_SAMPLES:
            self.pieces, self._every = self.pieces[::2], 2 * self._every
        return np.zeros(echoes.shape, np.uint8)


def real_pieces(paths: Sequence[Path], reading: Settings) -> tuple[list[Echoes], int]:
    """Pieces of two planes each, and the number of pictures and lines that they come from."""
    collector, count = _Collector(), 0
    for path in paths:
        before = count
        for recording in recordings_of(path, reading.changed(kind="sonar")):
            for line in recording.lines:
                deque(SurveyLine(collector, reading[SCALE], lambda ping: None).run(line.read()), 0)
                count += 1
            for frame in (frame for footage in recording.waterfalls for frame in footage.read()):
                label_picture(collector, frame.picture, reading[LAYOUT], reading[SCALE])
                count += 1
        if count == before:
            raise InputError(f"{path} holds no side-scan that can be read")
    return collector.pieces, count


@dataclass(frozen=True)
class PseudoLabelled:
    """A real piece, as the network's two planes, with its shares of each class at half size."""

    planes: Field
    shares: NDArray[np.bool_]
    marks: NDArray[np.intp]  # the places of a few pixels that are not seabed

    @classmethod
    def of(cls, planes: Field, teacher: Fcn) -> "PseudoLabelled":
        """The teacher looks from every side that the piece may face, and the looks are averaged."""
        lacking = [(0, 0), *((0, max(SIDE - size, size % 2)) for size in planes.shape[1:])]
        planes = np.pad(planes, lacking, "symmetric")
        flips = [(), (1,)] if planes[1].any() else [(), (1,), (2,), (1, 2)]
        looks = [np.flip(_probabilities(np.flip(planes, axes), teacher), axes) for axes in flips]
        shares = np.mean(looks, 0) > SURE
        # What stands out but the teacher missed must not be taught as seabed.
        shares[0] &= Background.of(planes[0]).labels[::2, ::2] == Label.SEABED
        marks = np.argwhere(shares[1:].any(0))
        return cls(planes, shares, marks[:: 1 + len(marks) // 256])

    def example(self, rng: Generator) -> tuple[Field, Field]:
        """A crop, disturbed so that repeating the teacher takes more than copying it."""
        room = np.subtract(self.shares.shape[1:], SIDE // 2)
        corner = rng.integers(room + 1)
        if len(self.marks) and rng.random() < 0.5:
            corner = (rng.choice(self.marks) - rng.integers(SIDE // 2, size=2)).clip(0, room)
        top, left = corner
        planes = self.planes[:, 2 * top : 2 * top + SIDE, 2 * left : 2 * left + SIDE].copy()
        shares = self.shares[:, top : top + SIDE // 2, left : left + SIDE // 2]
        planes[0] **= log_uniform(rng, 0.8, 1.25)
        grain = speckle(rng, planes[0].shape) ** rng.uniform(0, 0.7)
        planes[0] *= grain * log_uniform(rng, 0.85, 1.2)
        axes = tuple(a for a in ((1,) if planes[1].any() else (1, 2)) if rng.random() < 0.5)
        return np.flip(planes, axes).copy(), np.flip(shares, axes).astype(np.float32)


def _probabilities(planes: Field, teacher: Fcn) -> Field:
    half = (planes.shape[1] // 2, planes.shape[2] // 2)
    result = np.empty((CLASSES, *half), np.float32)
    for tile in tiles(half, (LARGEST // 2, LARGEST // 2), MARGIN // 2):
        rows, columns = (slice(2 * part.start, 2 * part.stop) for part in tile.source)
        echoes, grazing = np.ascontiguousarray(planes[:, rows, columns])
        found = teacher.probabilities(echoes, grazing if grazing.any() else None)
        result[:, tile.target[0], tile.target[1]] = found[:, tile.kept[0], tile.kept[1]]
    return result


def superpixels_of(echoes: Field) -> NDArray[np.int32]:
    return slic(outlines(echoes), SPACING // 2)


def own_votes(logits: Tensor, superpixels: Tensor) -> Tensor:
    """As published: each superpixel's commonest label, by the very network that is learning."""
    apart = torch.arange(len(superpixels), device=logits.device)[:, None, None] * SIDE * SIDE
    labels = commonest(logits.detach().argmax(1), superpixels + apart)
    return functional.one_hot(labels, CLASSES).permute(0, 3, 1, 2).float()
