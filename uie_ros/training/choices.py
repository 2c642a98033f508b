"""From the words of a `uie train` command to a recipe, its settings and its data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from uie_ros.camera.gan import is_gan, side_of
from uie_ros.errors import InputError
from uie_ros.runtime.bundle import Bundle, open_bundle
from uie_ros.training.adaptation import AdaptationRecipe
from uie_ros.training.attention_gan import AttentionRecipe
from uie_ros.training.bcgan import BcganRecipe
from uie_ros.training.lowlight_gan import LowLightRecipe
from uie_ros.training.realtime import RealtimeRecipe
from uie_ros.training.recipe import Data, Recipe
from uie_ros.training.settings import Settings
from uie_ros.training.sonar_fcn import SonarRecipe

RECIPES: dict[str, type[Recipe]] = {
    "realtime": RealtimeRecipe,
    "attention_gan": AttentionRecipe,
    "bcgan": BcganRecipe,
    "lowlight_gan": LowLightRecipe,
    "sonar_fcn": SonarRecipe,
}
FINE_TUNING = RECIPES | {"realtime": AdaptationRecipe}
NO_START = "none"

logger = logging.getLogger(__name__)


class Choice(NamedTuple):
    recipe: type[Recipe]
    settings: Settings
    data: Data
    start: Bundle | None


def choose(
    name: str,
    sources: Sequence[str],
    changes: Mapping[str, str],
    start: str | Path | None,
    paper: bool,
    stopped: Mapping[str, Any],
) -> Choice:
    """`stopped` is the run that left a checkpoint, which goes on as it began."""
    if name not in RECIPES:
        raise InputError(f"no recipe '{name}': choose from {', '.join(RECIPES)}")
    if start is None and (not stopped or "from" in stopped):
        roles = [*RECIPES[name].roles, *FINE_TUNING[name].roles]
        data = _by_role(sources, list(dict.fromkeys(roles)))
        start = RECIPES[name].start_for(data)
    bundle = None if start in (None, NO_START) else open_bundle(start or "")
    recipe = (FINE_TUNING if bundle else RECIPES)[name]
    defaults = recipe.paper if paper else (bundle and recipe.tuning) or recipe.defaults
    if not defaults:
        raise InputError(f"{name} has no paper's settings: leave out --paper")
    if stopped:
        lacking = recipe.former.keys() - stopped["settings"].keys()
        defaults = replace(defaults, **{key: recipe.former[key] for key in lacking})
    if bundle and bundle.network != recipe.network_name:
        raise InputError(f"--from {bundle.name} is not a model of the recipe {name}")
    if bundle and paper:
        logger.warning(
            "the network keeps the sizes of %s: --from none gives the paper's", bundle.name
        )
    settings = _shaped_as(bundle, defaults, changes) if bundle else defaults.changed(changes)
    return Choice(recipe, settings, _by_role(sources, recipe.roles), bundle)


def _shaped_as(start: Bundle, defaults: Settings, changes: Mapping[str, str]) -> Settings:
    built = start.network_settings | ({"side": side_of(start)} if is_gan(start) else {})
    shape = {key: one for key, one in built.items() if key in asdict(defaults)}
    settings = replace(defaults, **shape).changed(changes)
    if fixed := [key for key, one in shape.items() if getattr(settings, key) != one]:
        raise InputError(f"{fixed[0]} is fixed by the model {start.name}: use --from {NO_START}")
    return settings


def _by_role(sources: Sequence[str], roles: Sequence[str]) -> Data:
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
