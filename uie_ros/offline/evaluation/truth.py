"""Scores of label masks, against true labels that may mark only some of the classes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from uie_ros import metrics
from uie_ros.errors import InputError
from uie_ros.io.images import read_grey
from uie_ros.offline.evaluation.section import Picture, Scores
from uie_ros.sonar.labels import NOT_SCORED, Label

OBJECTS = {"highlight": Label.HIGHLIGHT, "shadow": Label.SHADOW}
VALUES = "0 seabed, 1 highlight, 2 shadow, 3 water column and 255 not scored"


def read_labels(path: Path) -> Picture:
    labels = read_grey(path)
    with Image.open(path) as opened:
        if opened.mode == "P":  # labelling tools keep the class as the colour's number
            labels = np.asarray(opened)
    if strays := set(np.unique(labels).tolist()) - {*Label, NOT_SCORED}:
        raise InputError(f"{path} holds {min(strays)}, but labels are {VALUES}")
    return labels.astype(np.uint8)


def marked_classes(paths: Iterable[Path]) -> set[int]:
    """Those that a set's labels use anywhere."""
    values = {int(value) for path in paths for value in np.unique(read_labels(path))}
    if values == {Label.SEABED, NOT_SCORED}:
        raise InputError(f"the labels are black and white, but must be {VALUES}")
    return values


def shares(labels: Picture) -> Scores:
    return {f"{name}_percent": 100 * float(np.mean(labels == k)) for name, k in OBJECTS.items()}


def agreement(found: Picture, truth: Picture, marked: set[int]) -> Scores:
    """A class that the set never marks counts as seabed. The true water column is not scored:
    the bottom tracker finds it, whatever the method.
    """
    if found.shape != truth.shape:
        sizes = ["{1}x{0}".format(*one.shape) for one in (found, truth)]
        raise InputError("it is {}, but its labels are {}".format(*sizes))
    scored = truth < Label.WATER
    renamed = np.array([label if label in marked else Label.SEABED for label in Label], np.uint8)
    found, truth = renamed[found[scored]], truth[scored]
    scores = {"kappa": metrics.kappa(found, truth), "accuracy": metrics.accuracy(found, truth)}
    return scores | {
        f"{name}_iou": metrics.iou(found == label, truth == label)
        for name, label in OBJECTS.items()
        if label in marked
    }
