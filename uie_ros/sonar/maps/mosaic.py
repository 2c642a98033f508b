"""Pings laid on the ground: a north-up map, kept in tiles so that it grows with the swath."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from uie_ros.kernels import Bytes, Reals, kernel
from uie_ros.sonar.navigation import GEOGRAPHIC, Pose, beam_footprint
from uie_ros.sonar.pings import NOT_SCORED, Label, LabelledPing, LabelledTrace

TILE = 256
PIXELS_A_SIDE = 512  # of the first ping's range
LONGEST_STEP = 48  # pixels between pings, past which they are not joined
RUN = 32  # pings drawn at a time

Ray = tuple[Reals, LabelledTrace]  # the nadir and a metre outward, in map metres


class Mosaic:
    """Each tile is 2 x TILE x TILE: levelled echoes, and labels, with NOT_SCORED for no data.

    Geographic poses are drawn in their UTM zone. A later ping covers an earlier one.
    """

    def __init__(self) -> None:
        self.tiles: dict[tuple[int, int], Bytes] = defaultdict(
            lambda: np.full((2, TILE, TILE), NOT_SCORED, np.uint8)
        )
        self.pixel_m, self.crs = 0.0, ""
        self._project: Any = lambda east, north: (east, north)
        self._last: list[Ray | None] = [None, None]

    def add(self, pings: Sequence[LabelledPing]) -> None:
        for index, sign in enumerate((-1, 1)):
            run = [last] if (last := self._last[index]) else []
            for ping in pings:
                ray = self._ray(ping.ping.pose, ping.sides[index], sign)
                if not ray:
                    continue
                if run and np.abs(ray[0] - run[-1][0])[0].max() > LONGEST_STEP * self.pixel_m:
                    self._draw(run)
                    run = []
                run.append(ray)
                if len(run) > RUN:
                    self._draw(run)
                    run = [ray]
            self._draw(run)
            self._last[index] = run[-1] if run else None

    def _ray(self, pose: Pose | None, side: LabelledTrace | None, sign: int) -> Ray | None:
        if not (pose and side and side.trace.step_m and side.altitude):
            return None
        if not self.pixel_m:
            self._begin(pose, side)
        nadir, outward = (
            self._project(*pose.moved(*beam_footprint(pose, side.altitude, across_m)))
            for across_m in (0, sign)
        )
        ends = np.array([nadir, np.subtract(outward, nadir)])
        is_near = abs(_range_m(side) / self.pixel_m) < 8 * PIXELS_A_SIDE
        return (ends, side) if np.isfinite(ends).all() and is_near else None

    def _begin(self, pose: Pose, side: LabelledTrace) -> None:
        self.pixel_m = float(f"{max(_range_m(side) / PIXELS_A_SIDE, side.trace.step):.1g}")
        if pose.frame == GEOGRAPHIC:
            from pyproj import Transformer

            zone = int((pose.east + 180) % 360 // 6) + 1
            self.crs = f"EPSG:{(32600 if pose.north >= 0 else 32700) + zone}"
            self._project = Transformer.from_crs(4326, self.crs, always_xy=True).transform

    def _draw(self, run: Sequence[Ray]) -> None:
        if len(run) < 2:
            return
        reach = math.ceil(max(_range_m(side) for _, side in run) / self.pixel_m)
        # In pixels, with rows running south.
        nadirs, outwards = np.moveaxis(np.array([ends for ends, _ in run]) * (1, -1), 1, 0)
        nadirs = nadirs / self.pixel_m
        corners = np.vstack([nadirs, nadirs + (reach + 1) * outwards])
        first, last = ((pick(corners, 0) + m) // TILE for pick, m in ((np.min, -2), (np.max, 2)))
        columns, rows = (last - first + 1).astype(int)
        canvas = np.full((2, rows * TILE, columns * TILE), NOT_SCORED, np.uint8)
        grounds_m = (np.arange(2 * reach) + 0.5) * self.pixel_m / 2
        swath = np.array([_on_ground(side, grounds_m) for _, side in run])
        _sweep(canvas, nadirs - first * TILE, np.ascontiguousarray(outwards) / 2, swath)
        for row, column in product(range(rows), range(columns)):
            part = canvas[:, row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE]
            if (drawn := part[1] != NOT_SCORED).any():
                tile = self.tiles[int(first[1]) + row, int(first[0]) + column]
                np.copyto(tile, part, where=drawn)


def _range_m(side: LabelledTrace) -> float:
    return (side.trace.first + len(side.labels)) * side.trace.step


def _on_ground(side: LabelledTrace, grounds_m: Reals) -> Bytes:
    """From slant range to ground range, for a flat seabed."""
    slants = np.hypot(grounds_m, side.altitude or 0) / side.trace.step - side.trace.first
    shares = slants / len(side.labels)
    grey, labels = (
        values.take((shares * len(values)).astype(int), mode="clip")
        for values in (side.shown, side.labels)
    )
    labels[labels == Label.WATER] = Label.SEABED
    labels[(shares < 0) | (shares >= 1)] = NOT_SCORED
    return np.stack([grey, labels])


@kernel(nogil=True)
def _sweep(canvas: Bytes, nadirs: Reals, steps: Reals, swath: Bytes) -> None:
    """Fill between each ping and the next, half a pixel at a time so that no hole is left."""
    count = swath.shape[2]
    for ping in range(len(swath) - 1):
        shift, turn = nadirs[ping + 1] - nadirs[ping], steps[ping + 1] - steps[ping]
        widest = max(np.abs(shift).sum(), np.abs(shift + count * turn).sum())
        rays = min(int(2 * widest) + 1, 8 * LONGEST_STEP)
        for ray in range(rays):
            share = ray / rays
            x, y = nadirs[ping] + share * shift
            step_x, step_y = steps[ping] + share * turn
            grey, labels = swath[ping + round(share)]
            for at in range(count):
                if labels[at] != NOT_SCORED:
                    row, column = int(y + (at + 0.5) * step_y), int(x + (at + 0.5) * step_x)
                    canvas[0, row, column], canvas[1, row, column] = grey[at], labels[at]
