"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
from accelerate import Accelerator

from uie_ros.errors import UieError
from uie_ros.runtime.bundle import Arrays
from uie_ros.training.checkpoint import Checkpoint
from uie_ros.training.recipe import Batch, Recipe, Settings

CHECKPOINT_EVERY_S = 60
WARM_UP = 0.03


def fit(
    recipe: Recipe,
    settings: Settings,
    seed: int,
    checkpoint: Checkpoint,
    report: Callable[[int, int], None],
) -> None:
    """Train `recipe` in place, from the checkpoint if there is one."""
    accelerator = Accelerator()
    recipe.to(accelerator.device).train()
    optimiser = torch.optim.AdamW(
        recipe.parameters(), betas=(0.9, 0.99), weight_decay=settings.weight_decay, fused=True
    )
    start = checkpoint.restore(recipe, optimiser)
    batches = _batches(recipe, settings, np.random.default_rng([seed, start]))
    saved_at = time.monotonic()
    for step, batch in zip(range(start, settings.steps), batches, strict=False):
        optimiser.param_groups[0]["lr"] = settings.learning_rate * _pace(step / settings.steps)
        loss = recipe({name: values.to(accelerator.device) for name, values in batch.items()})
        if not loss.isfinite():
            raise UieError(f"the loss became {loss.item()} at step {step}: lower learning_rate")
        optimiser.zero_grad()
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(recipe.parameters(), 1.0)
        optimiser.step()
        if time.monotonic() - saved_at > CHECKPOINT_EVERY_S:
            checkpoint.save(recipe, optimiser, step + 1)
            saved_at = time.monotonic()
        report(step + 1, settings.steps)
    checkpoint.save(recipe, optimiser, settings.steps)
    recipe.cpu().eval()


def _pace(progress: float) -> float:
    return min(1, 0.05 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


def _batches(recipe: Recipe, settings: Settings, rng: np.random.Generator) -> Iterator[Batch]:
    pool: list[Arrays] = [recipe.sample(rng) for _ in range(4 * settings.batch)]
    while True:
        pool.extend(recipe.sample(rng) for _ in range(settings.fresh))
        del pool[: -settings.pool]
        drawn = [pool[index] for index in rng.integers(len(pool), size=settings.batch)]
        yield {name: torch.from_numpy(np.stack([one[name] for one in drawn])) for name in drawn[0]}
