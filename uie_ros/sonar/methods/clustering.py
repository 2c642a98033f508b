"""Naming the clusters of a method that knows no classes, and the two classical baselines."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.methods.strip import Method
from uie_ros.sonar.pings import Echoes, Label

CONTRAST = 1.4  # with the background, from which a cluster is a highlight or a shadow
CLUSTERS = 3
FITTED = 20_000  # pixels that the clusters' centres are fitted to
COHESION = 1.0  # of the MRF: the cost of each of eight neighbours with another class
SWEEPS = 10


def named(clusters: NDArray[Any], echoes: Echoes) -> NDArray[np.uint8]:
    """The cluster nearest the seabed's level is the background, and the rest are judged by it."""
    sizes = np.bincount(clusters.ravel())
    means = np.bincount(clusters.ravel(), echoes.ravel()) / np.maximum(sizes, 1) + 1e-6
    background = means[np.where(sizes, np.abs(np.log(means)), np.inf).argmin()]
    names = np.full(len(sizes), Label.SEABED, np.uint8)
    names[means > background * CONTRAST] = Label.HIGHLIGHT
    names[means < background / CONTRAST] = Label.SHADOW
    return names[clusters]


class Fcm(Method):
    """Fuzzy c-means on the despeckled echo, by scikit-fuzzy."""

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        return named(_fuzzy_clusters(_despeckled(echoes)), echoes)


class Mrf(Method):
    """A Potts field with Gaussian classes, from FCM by iterated conditional modes."""

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        smooth = _despeckled(echoes)
        clusters = _fuzzy_clusters(smooth)
        ring = np.ones((3, 3), np.float32)
        ring[1, 1] = 0
        for _ in range(SWEEPS):
            present = np.unique(clusters)
            misfits = [_misfit(smooth, smooth[clusters == one]) for one in present]
            # No two pixels of a quarter are neighbours, so a quarter can move at once.
            for quarter in (np.s_[y::2, x::2] for y in (0, 1) for x in (0, 1)):
                costs = []
                for one, misfit in zip(present, misfits, strict=True):
                    alike = cv2.filter2D((clusters == one).view(np.uint8), -1, ring)
                    costs.append(misfit[quarter] - COHESION * alike[quarter])
                clusters[quarter] = present[np.argmin(costs, 0)]
        return named(clusters, echoes)


def _despeckled(echoes: Echoes) -> Echoes:
    return cv2.medianBlur(np.minimum(echoes, 6), 3)


def _fuzzy_clusters(picture: Echoes) -> NDArray[np.intp]:
    from skfuzzy.cluster import cmeans
    from threadpoolctl import threadpool_limits

    values = picture.ravel()[None, :: 1 + picture.size // FITTED].astype(float)
    # Given a start, the library leaves NumPy's global seed alone.
    guesses = np.linspace(values.min(), values.max(), CLUSTERS)[:, None]
    start = 1 / (np.abs(values - guesses) + 0.01)
    with threadpool_limits(1, "blas"):  # on products this small, its other threads only spin
        fitted = cmeans(values, CLUSTERS, 2, 1e-2, 100, init=start / start.sum(0))
    centres = np.sort(fitted[0].ravel())
    return np.digitize(picture, (centres[1:] + centres[:-1]) / 2)


def _misfit(picture: Echoes, members: Echoes) -> Echoes:
    deviation = members.std() + 1e-3
    return np.square((picture - members.mean()) / deviation) / 2 + np.log(deviation)
