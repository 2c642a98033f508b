"""Setting examples aside for validation, so that none of them has a twin in training."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

Frame = NDArray[np.uint8]
Example = tuple[Frame, ...]  # pictures of one scene, all of one size

SAME_SCENE = 0.85  # correlation of two thumbnails
SAME_WATER = 0.045  # distance between two palettes, as between two views from one dive


def split_by_time(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """The start for training and the end for validation, with a gap where there is room."""
    held = max(round(share * len(examples)), 1) if share and len(examples) > 1 else 0
    first = len(examples) - held
    return examples[: first - held // 4], examples[first:]


def split_by_scene(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Training and validation examples. Look-alikes stay together, whatever the run's seed."""
    wanted = round(share * len(examples))
    if not wanted:
        return examples, []
    looks = np.array([_look(example[0]) for example in examples])
    palettes = np.array([_palette(example[0]) for example in examples])
    alike = (looks @ looks.T > SAME_SCENE) | (cdist(palettes, palettes) < SAME_WATER)
    count, scenes = connected_components(alike, directed=False)
    held = np.zeros(len(examples), bool)
    for scene in np.random.default_rng(0).permutation(count):
        members = scenes == scene
        if members.sum() <= max(1, wanted // 4) and (held | members).sum() <= wanted:
            held |= members
    return (
        [example for example, out in zip(examples, held, strict=True) if not out],
        [example for example, out in zip(examples, held, strict=True) if out],
    )


def _look(picture: Frame) -> NDArray[np.float32]:
    small = cv2.resize(picture, (12, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
    centred = (small - small.mean((0, 1))).ravel()
    return centred / (np.linalg.norm(centred) + 1e-6)


def _palette(picture: Frame) -> NDArray[np.floating]:
    """Each channel's quantiles, as a unit vector, so that exposure does not count."""
    quantiles = np.percentile(picture[::4, ::4], [5, 25, 50, 75, 95], axis=(0, 1)).ravel() + 1
    return quantiles / np.linalg.norm(quantiles)
