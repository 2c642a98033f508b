"""What the training loop needs from a recipe, and the user's changes to its settings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import yaml
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from uie_ros import networks
from uie_ros.errors import InputError
from uie_ros.runtime.bundle import WEIGHTS, Arrays, Bundle, ShapeRange

AnySettings = TypeVar("AnySettings", bound="Settings")
Batch = dict[str, Tensor]
Data = Mapping[str, Sequence[Path]]  # folders and files, by the role that they play in a recipe
Preview = list[tuple[NDArray[np.uint8], NDArray[np.uint8]]]  # RGB inputs, each with its result


@dataclass(frozen=True)
class Settings:
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float
    pool: int  # samples kept to draw batches from, because making one costs more than using it
    fresh: int  # samples of the pool replaced at each step

    def changed(self: AnySettings, changes: Mapping[str, str]) -> AnySettings:
        """These settings with the user's `--set NAME=VALUE` options."""
        parsed: dict[str, Any] = {}
        for name, text in changes.items():
            if name not in asdict(self):
                known = ", ".join(f"{key}={value}" for key, value in asdict(self).items())
                raise InputError(f"no setting '{name}': choose from {known}")
            parsed[name] = _parse(name, text, type(getattr(self, name)))
        return replace(self, **parsed)


def _parse(name: str, text: str, kind: type) -> Any:
    if kind is str:
        return text
    try:
        value = yaml.safe_load(text) if kind is bool else kind(text)
    except (ValueError, yaml.YAMLError):
        value = None
    least = 1 if kind is int else 0
    if not isinstance(value, kind) or not least <= value < np.inf:  # type: ignore[operator]
        wanted = "true or false" if kind is bool else f"a number ({kind.__name__}) from {least} up"
        raise InputError(f"{name} must be {wanted}, not '{text}'")
    return value


class ParameterGroup(NamedTuple):
    """Weights whose gradient is clipped as one."""

    weights: list[nn.Parameter]
    rate_scale: float = 1.0  # times the learning rate


class Recipe(nn.Module, ABC):
    """A network with its data and its loss. Calling a recipe on a batch gives the loss."""

    kind: ClassVar[str]
    network_name: ClassVar[str]
    roles: ClassVar[tuple[str, ...]]  # the first is that of a path given without a role
    defaults: ClassVar[Settings]
    tuning: ClassVar[Settings | None] = None  # the defaults for fine-tuning, if they differ
    paper: ClassVar[Settings | None] = None  # the defaults with `--paper`
    usual_start: ClassVar[str | None] = None  # the model that `--data` adapts, unless `--from`
    former: ClassVar[dict[str, Any]] = {}  # what a checkpoint meant by the settings that it lacks
    betas: ClassVar[tuple[float, float]] = (0.9, 0.99)  # Adam's
    lower_is_better: ClassVar[tuple[str, ...]] = ()  # of the scores of `validate`

    network: nn.Module
    network_settings: dict[str, Any]
    counts: dict[str, int]  # training pictures, by role

    @abstractmethod
    def __init__(self, data: Data, settings: Any) -> None:
        super().__init__()
        self.curves: dict[str, Tensor] = {}  # the last loss's parts, for TensorBoard

    @classmethod
    def start_for(cls, data: Data) -> str | None:
        """The model to start from, where `--from` names none."""
        return cls.usual_start if any(data.values()) else None

    def start_from(self, bundle: Bundle) -> None:
        """Take a bundle's network in place of the untrained one."""
        self.network_settings = bundle.network_settings
        self.network = networks.build(bundle.network, bundle.network_settings)
        self.network.load_state_dict(load_file(bundle.folder / WEIGHTS))

    def parameter_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup([weight for weight in self.parameters() if weight.requires_grad])]

    def after_step(self, progress: float) -> None:
        """Called after each update, with the share of the run that is done."""

    def preview(self) -> Preview:
        """A few examples, the same at each call. The network may be on a GPU."""
        return []

    def input_ranges(self) -> dict[str, ShapeRange]:
        return {}

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Arrays:
        """One training example."""

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Scores on examples that training never sees."""

    @abstractmethod
    def probe(self) -> Arrays:
        """Inputs for the bundle's probe. They are synthetic, so that no data travels with it."""
