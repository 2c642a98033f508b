"""A run's state on disk, so that the same command resumes it."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from uie_ros.errors import InputError
from uie_ros.io.atomic import staged


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: dict[str, Any]  # what must be the same for a run to count as this one

    def save(self, model: nn.Module, optimiser: Optimizer, step: int) -> None:
        tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in state.items()}
        with staged(self.path) as draft:
            packed = {name: value.contiguous() for name, value in tensors.items()}
            save_file(packed, draft, {"step": str(step), "run": json.dumps(self.run)})

    def restore(self, model: nn.Module, optimiser: Optimizer) -> int:
        """Load the saved state, if there is one, and return the step to go on from."""
        if not self.path.exists():
            return 0
        try:
            with safe_open(self.path, "pt") as stored:
                notes = stored.metadata()
        except SafetensorError as error:
            raise InputError(f"{self.path} is damaged ({error}): delete it") from error
        if json.loads(notes["run"]) != self.run:
            raise InputError(f"{self.path} is from a run with other data or settings: delete it")
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, value in load_file(self.path).items():
            part, name = key.split("/")
            parts[part][name] = value
        model.load_state_dict(parts.pop("model"))
        state = {int(index): tensors for index, tensors in parts.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return int(notes["step"])
