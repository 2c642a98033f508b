"""From the words of a `uie train` command to a recipe, its settings and its data."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from uie_ros.errors import InputError
from uie_ros.runtime.bundle import Bundle
from uie_ros.training.attention_gan import AttentionRecipe
from uie_ros.training.bcgan import BcganRecipe
from uie_ros.training.lowlight_gan import LowLightRecipe
from uie_ros.training.realtime import RealtimeRecipe
from uie_ros.training.recipe import Data, Recipe, Settings
from uie_ros.training.sonar_fcn import SonarRecipe

RECIPES: dict[str, type[Recipe]] = {
    "realtime": RealtimeRecipe,
    "attention_gan": AttentionRecipe,
    "bcgan": BcganRecipe,
    "lowlight_gan": LowLightRecipe,
    "sonar_fcn": SonarRecipe,
}
FINE_TUNING = RECIPES | {}


def choose(
    name: str, changes: Mapping[str, str], start: Bundle | None, paper: bool
) -> tuple[type[Recipe], Settings]:
    if name not in RECIPES:
        raise InputError(f"no recipe '{name}': choose from {', '.join(RECIPES)}")
    recipe = (FINE_TUNING if start else RECIPES)[name]
    defaults = recipe.paper if paper else (start and recipe.tuning) or recipe.defaults
    if not defaults:
        raise InputError(f"{name} has no paper's settings: leave out --paper")
    if not start:
        return recipe, defaults.changed(changes)
    if start.network != recipe.network_name:
        raise InputError(f"--from {start.name} is not a model of the recipe {name}")
    shape = {key: one for key, one in start.network_settings.items() if key in asdict(defaults)}
    settings = replace(defaults, **shape).changed(changes)
    if fixed := [key for key, one in shape.items() if getattr(settings, key) != one]:
        raise InputError(f"{fixed[0]} is fixed by --from {start.name}: leave out one of the two")
    return recipe, settings


def data_by_role(sources: Sequence[str], roles: Sequence[str]) -> Data:
    data: dict[str, list[Path]] = {role: [] for role in roles}
    for given in sources:
        role, separator, path = given.partition("=")
        if not separator or Path(given).exists():
            role, path = roles[0], given
        if role not in data:
            raise InputError(f"no role '{role}' in --data {given}: choose from {', '.join(roles)}")
        if not path:
            raise InputError(f"--data '{given}' names no folder or file")
        data[role].append(Path(path).expanduser())
    return data
