"""Folders of training pictures, in memory, with whole scenes set aside for validation."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from uie_ros.errors import InputError
from uie_ros.io.images import list_images, read_rgb

Frame = NDArray[np.uint8]
Example = tuple[Frame, ...]  # pictures of one scene, all of one size

LONGEST_SIDE = 640
SAME_SCENE = 0.85  # correlation of two thumbnails
SAME_WATER = 0.045  # distance between two palettes, as between two views from one dive


def load_examples(folders: Sequence[Path], parts: Sequence[str] = ("",)) -> list[Example]:
    """Each folder's pictures; with `parts`, those that share a name across these subfolders."""
    examples = []
    for folder in folders:
        if folder.exists() and not all((folder / part).exists() for part in parts):
            raise InputError(f"{folder} needs the subfolders {' and '.join(parts)}")
        listed = [{path.stem: path for path in list_images(folder / part)} for part in parts]
        for stem in sorted(set().union(*listed)):
            lacking = [part for part, paths in zip(parts, listed, strict=True) if stem not in paths]
            if lacking:
                raise InputError(f"{folder / lacking[0]} has no picture named {stem}: add it")
            pictures = [read_rgb(paths[stem]) for paths in listed]
            if len({picture.shape for picture in pictures}) > 1:
                raise InputError(f"the pictures named {stem} in {folder} differ in size")
            examples.append(tuple(_reduced(picture) for picture in pictures))
    return examples


def _reduced(picture: Frame) -> Frame:
    scale = LONGEST_SIDE / max(picture.shape)
    if scale >= 1:
        return picture
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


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
