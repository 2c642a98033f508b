"""The one training loop, and the checkpoint from which the same command resumes it."""

import json
import logging
import math
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from uie_ros.errors import InputError, UieError
from uie_ros.io.drafts import staged
from uie_ros.progress import report
from uie_ros.runtime.bundle import Arrays
from uie_ros.training.core.journal import Journal
from uie_ros.training.core.recipe import Batch, Recipe, Settings

CHECKPOINT_EVERY_S = 60
WARM_UP = 0.03
SAMPLE, STEP = range(2)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class State:
    tensors: dict[str, Tensor]
    step: int
    seconds: float  # spent on training so far

    @classmethod
    def of(cls, model: nn.Module, optimiser: Optimizer, step: int, seconds: float) -> "State":
        tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        copies = {name: value.cpu().clone().contiguous() for name, value in tensors.items()}
        return cls(copies, step, seconds)

    def restore(self, model: nn.Module, optimiser: Optimizer) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, value in self.tensors.items():
            part, name = key.split("/")
            parts[part][name] = value
        model.load_state_dict(parts.pop("model"))
        state = {int(index): tensors for index, tensors in parts.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: dict[str, Any]  # what must be the same for a run to count as this one

    def save(self, state: State) -> None:
        notes = {"step": state.step, "seconds": state.seconds, "run": json.dumps(self.run)}
        data = save(state.tensors, {name: str(note) for name, note in notes.items()})
        with staged(self.path) as draft:
            draft.write_bytes(data)

    def load(self) -> State | None:
        if not (notes := _notes(self.path)):
            return None
        if changed := self._changes(json.loads(notes["run"])):
            raise InputError(
                f"{self.path} is from a run with other data or settings ({', '.join(changed)}):"
                " repeat that run's command, or delete the file"
            )
        return State(load_file(self.path), int(notes["step"]), float(notes.get("seconds", 0)))

    def _changes(self, stored: dict[str, Any]) -> list[str]:
        """What only one release records is no change, nor is the cure for a NaN loss."""
        ours, theirs = self.run["settings"], stored["settings"]
        shared = sorted(ours.keys() & theirs.keys() - {"learning_rate"})
        others = sorted((stored.keys() | self.run.keys() - {"data", "content"}) - {"settings"})
        return [name for name in others if self.run.get(name) != stored.get(name)] + [
            name for name in shared if ours[name] != theirs[name]
        ]


def stored_run(path: Path) -> dict[str, Any]:
    """The run that left a checkpoint at `path`; empty if there is none."""
    return json.loads(_notes(path).get("run", "{}"))


def _notes(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        with safe_open(path, "pt") as stored:
            return stored.metadata()
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}): delete it") from error


@dataclass(frozen=True)
class Run:
    settings: Settings
    seed: int
    budget_s: float
    checkpoint: Checkpoint
    journal: Journal

    def progress(self, step: int, seconds: float) -> float:
        return max(step / self.settings.steps, seconds / self.budget_s)


def fit(recipe: Recipe, run: Run, accelerator: Accelerator) -> State:
    """Train `recipe` in place, from the checkpoint if there is one, until steps or time run out."""
    settings, is_main = run.settings, accelerator.is_main_process
    groups = recipe.to(accelerator.device).train().parameter_groups()
    adam = torch.optim.AdamW(
        [{"params": group.weights} for group in groups],
        betas=recipe.betas,
        weight_decay=settings.weight_decay,
        fused=True,
    )
    # Only the first process reads the file: other machines need not share its disk.
    (saved,) = broadcast_object_list([run.checkpoint.load() if is_main else None])
    step, seconds = (saved.step, saved.seconds) if saved else (0, 0.0)
    if saved:
        saved.restore(recipe, adam)
        logger.info("resuming from step %d of %s", step, run.checkpoint.path)
    del saved  # a second copy of every weight
    model, optimiser = accelerator.prepare(recipe, adam)
    batches = Batches(recipe, settings, run.seed, accelerator.process_index)
    run.journal.open(step)
    started, saved_at, unproven = time.monotonic() - seconds, seconds, None
    while (progress := run.progress(step, seconds)) < 1:
        for options, group in zip(optimiser.param_groups, groups, strict=True):
            options["lr"] = settings.learning_rate * group.rate_scale * _schedule(progress)
        loss = model({name: one.to(accelerator.device) for name, one in batches(step).items()})
        optimiser.zero_grad()
        accelerator.backward(loss)
        # Averaged, so that every process stops at the same step, for a NaN or for the time.
        own = torch.stack([loss.detach().float(), loss.new_tensor(time.monotonic() - started)])
        mean_loss, seconds = accelerator.reduce(own, "mean").tolist()
        if not math.isfinite(mean_loss):
            raise UieError(_diverged(mean_loss, step, run.checkpoint))
        if unproven:  # its weights have now given a finite loss
            run.checkpoint.save(unproven)
            unproven = None
        for group in groups:
            accelerator.clip_grad_norm_(group.weights, 1.0)
        optimiser.step()
        recipe.after_step(progress)
        step += 1
        run.journal.losses(step, mean_loss, recipe.curves)
        if is_main and seconds - saved_at >= CHECKPOINT_EVERY_S:
            unproven, saved_at = State.of(recipe, adam, step, seconds), seconds
            run.journal.pictures(step, recipe)
        report(step, max(step, round(step / run.progress(step, seconds))))
    state = State.of(recipe, adam, step, seconds)
    if not all(tensor.isfinite().all() for tensor in state.tensors.values()):
        raise UieError(_diverged(math.nan, step, run.checkpoint))
    if is_main:
        run.checkpoint.save(state)
    accelerator.unwrap_model(model, keep_fp32_wrapper=False).cpu().eval()
    return state


def _schedule(progress: float) -> float:
    return min(1, 0.05 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


def _diverged(loss: float, step: int, checkpoint: Checkpoint) -> str:
    kept = f"; the run then goes on from {checkpoint.path}" if checkpoint.path.exists() else ""
    return f"the loss became {loss} at step {step}: lower learning_rate with --set{kept}"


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
