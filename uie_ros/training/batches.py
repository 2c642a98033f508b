"""Batches that depend on the seed, the process and the step alone: a run resumes exactly."""

import numpy as np
import torch

from uie_ros.runtime.bundle import Arrays
from uie_ros.training.recipe import Batch, Recipe
from uie_ros.training.settings import Settings

SAMPLE, STEP = range(2)


class Batches:
    """Draws from a window that slides over an endless row of numbered samples."""

    def __init__(self, recipe: Recipe, settings: Settings, seed: int, process: int) -> None:
        self._recipe, self._settings, self._seed, self._process = recipe, settings, seed, process
        self._made: dict[int, Arrays] = {}

    def __call__(self, step: int) -> Batch:
        """This step's batch. It also seeds torch, for the step's dropout and random patches."""
        settings, rng = self._settings, self._rng(STEP, step)
        torch.manual_seed(rng.integers(2**63))
        end = 4 * settings.batch + settings.fresh * (step + 1)
        first = max(end - settings.pool, 0)
        for number in range(first - settings.fresh, first):
            self._made.pop(number, None)
        drawn = [self._sample(int(number)) for number in rng.integers(first, end, settings.batch)]
        return {name: torch.from_numpy(np.stack([one[name] for one in drawn])) for name in drawn[0]}

    def _sample(self, number: int) -> Arrays:
        if number not in self._made:
            self._made[number] = self._recipe.sample(self._rng(SAMPLE, number))
        return self._made[number]

    def _rng(self, purpose: int, number: int) -> np.random.Generator:
        key = self._process, purpose, number
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=key))
