"""A recipe's settings, and the user's changes to them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np
import yaml

from uie_ros.errors import InputError

AnySettings = TypeVar("AnySettings", bound="Settings")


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
