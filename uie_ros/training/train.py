"""`uie train`: from a recipe and folders to a bundle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from uie_ros.errors import InputError
from uie_ros.io.atomic import check_outputs
from uie_ros.runtime.bundle import CARD, GRAPH, PROBE, WEIGHTS
from uie_ros.training.checkpoint import Checkpoint
from uie_ros.training.export import write_bundle
from uie_ros.training.loop import fit
from uie_ros.training.realtime import RealtimeRecipe
from uie_ros.training.recipe import Data, Recipe
from uie_ros.training.sonar_fcn import SonarRecipe

RECIPES: dict[str, type[Recipe]] = {"realtime": RealtimeRecipe, "sonar_fcn": SonarRecipe}


def train(
    name: str,
    folders: Sequence[str],
    output: Path,
    *,
    changes: Mapping[str, str],
    credits: Sequence[str] = (),
    seed: int = 0,
    overwrite: bool = False,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, float]:
    """Train, write the bundle, and return its validation scores."""
    if name not in RECIPES:
        raise InputError(f"no recipe '{name}': choose from {', '.join(RECIPES)}")
    recipe_type = RECIPES[name]
    settings = recipe_type.defaults.changed(changes)
    data = _by_role(folders, recipe_type.roles)
    output = output.resolve()
    if output.exists() and {path.name for path in output.iterdir()} - {CARD, GRAPH, PROBE, WEIGHTS}:
        raise InputError(f"{output} holds other files: give the bundle a folder of its own")
    check_outputs([output / CARD], [], overwrite=overwrite)
    torch.manual_seed(seed)
    recipe = recipe_type(data, settings)
    run = {"recipe": name, "settings": asdict(settings), "seed": seed, "pictures": recipe.counts}
    checkpoint = Checkpoint(output.with_name(f"{output.name}.checkpoint"), run)
    fit(recipe, settings, seed, checkpoint, report)
    with torch.no_grad():
        scores = {measure: round(score, 4) for measure, score in recipe.validate().items()}
    card = {
        "kind": recipe.kind,
        "network": {"name": recipe.network_name, "settings": recipe.network_settings},
        **run,
        "data": list(credits),
        "validation": scores,
    }
    write_bundle(output, recipe.network, recipe.probe(), recipe.shape_ranges, card)
    checkpoint.path.unlink()
    return scores


def _by_role(folders: Sequence[str], roles: Sequence[str]) -> Data:
    data: dict[str, list[Path]] = {role: [] for role in roles}
    for given in folders:
        role, separator, path = given.partition("=")
        if not separator or Path(given).exists():
            role, path = roles[0], given
        if role not in data:
            raise InputError(f"no role '{role}' in --data {given}: choose from {', '.join(roles)}")
        data[role].append(Path(path).expanduser())
    return data
