"""Outlines of things that lie on the seabed, seen from above."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

KINDS = ("branched", "pipe", "box", "rock", "hull", "ring")


def outline(rng: Generator, kind: str, length: float) -> NDArray[np.uint8]:
    """A square mask with the shape in its middle, facing any way."""
    side = 2 * int(length) + 7
    mask, centre = np.zeros((side, side), np.uint8), np.array([side // 2, side // 2], float)
    heading = rng.uniform(0, 2 * np.pi)

    def toward(angle: float, share: float) -> NDArray[np.float64]:
        return length * share * np.array([np.cos(heading + angle), np.sin(heading + angle)])

    def bar(start: NDArray[np.float64], end: NDArray[np.float64], share: float) -> None:
        ends = [(round(x), round(y)) for x, y in (start, end)]
        cv2.line(mask, ends[0], ends[1], 1, max(round(length * share), 3))

    if kind in ("branched", "pipe"):
        bar(centre - toward(0, 0.45), centre + toward(0, 0.45), rng.uniform(0.1, 0.24))
    if kind == "branched":
        for _ in range(rng.integers(2, 5)):
            joint = centre + toward(0, rng.uniform(-0.35, 0.35))
            limb = toward(rng.choice([-1, 1]) * rng.uniform(0.4, 2.2), rng.uniform(0.2, 0.45))
            bar(joint, joint + limb, rng.uniform(0.07, 0.16))
    elif kind == "box":
        sides = 0.7 * length, length * rng.uniform(0.2, 0.6)
        corners = cv2.boxPoints((tuple(centre), sides, np.degrees(heading)))
        cv2.fillConvexPoly(mask, corners.astype(np.int32), 1)
    elif kind == "rock":
        rim = [centre + toward(a, rng.uniform(0.15, 0.35)) for a in np.arange(9) * 2 * np.pi / 9]
        cv2.fillPoly(mask, [np.array(rim, np.int32)], 1)
    elif kind == "ring":
        cv2.circle(mask, (side // 2, side // 2), round(0.3 * length), 1, max(round(length / 6), 3))
    elif kind == "hull":
        axes = 1.8 * length, length * rng.uniform(0.5, 0.9)
        cv2.ellipse(mask, (tuple(centre), axes, np.degrees(heading)), 1, max(round(length / 9), 3))
        for place in rng.uniform(-0.6, 0.6, rng.integers(4)):
            beam, middle = toward(np.pi / 2, 0.25), centre + toward(0, place)
            bar(middle - beam, middle + beam, 0.06)
    return mask
