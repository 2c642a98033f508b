"""A run's state on disk, so that the same command resumes it."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from uie_ros.errors import InputError
from uie_ros.io.drafts import staged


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
        others = sorted((stored.keys() | self.run.keys() - {"data"}) - {"settings"})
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
