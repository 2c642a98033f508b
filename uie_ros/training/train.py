"""`uie train`: from the command's words to a recipe and its data, and on to a bundle."""

import json
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator

from uie_ros.camera.gan import is_gan, side_of
from uie_ros.errors import InputError
from uie_ros.io.drafts import check_outputs
from uie_ros.runtime.bundle import CARD, GRAPH, PROBE, WEIGHTS, Bundle, open_bundle
from uie_ros.training.camera.adaptation import AdaptationRecipe
from uie_ros.training.camera.realtime import RealtimeRecipe
from uie_ros.training.core.datasets import content_of
from uie_ros.training.core.export import write_bundle
from uie_ros.training.core.journal import Journal
from uie_ros.training.core.loop import Checkpoint, Run, fit, stored_run
from uie_ros.training.core.recipe import Data, Recipe, Settings
from uie_ros.training.gans.attention_gan import AttentionRecipe
from uie_ros.training.gans.bcgan import BcganRecipe
from uie_ros.training.gans.lowlight_gan import LowLightRecipe
from uie_ros.training.sonar.recipe import SonarRecipe

TOLERANCE = 0.005  # a smaller share of a score is no change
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


class Outcome(NamedTuple):
    start: str  # the starting model's name, or "untrained"
    before: dict[str, float]  # its validation scores
    after: dict[str, float]
    worse: list[str]
    sheet: Path | None


def train(
    name: str,
    sources: Sequence[str],
    output: Path,
    *,
    changes: Mapping[str, str],
    start: str | Path | None = None,
    paper: bool = False,
    minutes: float = math.inf,
    mixed_precision: bool = False,
    credits: Sequence[str] = (),
    seed: int = 0,
    overwrite: bool = False,
) -> Outcome | None:
    """Train and write the bundle. Of several processes, only the first has an outcome."""
    if not minutes > 0:
        raise InputError(f"--minutes must be more than 0, not {minutes}")
    output = output.resolve()
    saved = output.with_name(f"{output.name}.checkpoint")
    stopped = stored_run(saved)
    recipe_type, settings, data, bundle = choose(name, sources, changes, start, paper, stopped)
    _check_output(output, bundle, overwrite)
    # Accelerate joins CPU processes only when told that they are such.
    accelerator = Accelerator(
        cpu=not torch.cuda.is_available(), mixed_precision="bf16" if mixed_precision else None
    )
    is_main = accelerator.is_main_process
    torch.manual_seed(seed)
    recipe = recipe_type(data, settings)
    identity = {"recipe": name, "settings": asdict(settings), "seed": seed}
    identity["pictures"] = recipe.counts
    if bundle:
        recipe.start_from(bundle)
        identity["from"] = {"name": bundle.name, "sha256": bundle.digests[WEIGHTS]}
    with torch.no_grad():
        before, preview = _scores(recipe), recipe.preview()
    names = {role: [path.resolve().name for path in paths] for role, paths in data.items() if paths}
    checkpoint = Checkpoint(saved, identity | {"data": names, "content": content_of(data, output)})
    with closing(Journal(output.with_name(f"{output.name}.log"), is_main, preview)) as journal:
        run = Run(settings, seed, 60 * minutes, checkpoint, journal)
        end = fit(recipe, run, accelerator)
        accelerator.end_training()
        if not is_main:
            return None
        after = _scores(recipe)
        journal.scalars("validation", 0, before)
        journal.scalars("validation", end.step, after)
        sheet = journal.pictures(end.step, recipe)
    card = {
        "kind": recipe.kind,
        "network": {"name": recipe.network_name, "settings": recipe.network_settings},
        **identity,
        "trained": {"steps": end.step, "processes": accelerator.num_processes},
        "data": [*(_credits_of(bundle) if bundle else ()), *credits],
        "validation_at_start": before,
        "validation": after,
    }
    write_bundle(output, recipe.network, recipe.probe(), recipe.input_ranges(), card)
    checkpoint.path.unlink()
    first = bundle.name if bundle else "untrained"
    return Outcome(first, before, after, _worse(recipe, before, after), sheet)


def _check_output(output: Path, start: Bundle | None, overwrite: bool) -> None:
    if output.exists() and {path.name for path in output.iterdir()} - {CARD, GRAPH, PROBE, WEIGHTS}:
        raise InputError(f"{output} holds other files: give the bundle a folder of its own")
    check_outputs([output / CARD], [start.folder / CARD] if start else [], overwrite=overwrite)


@torch.no_grad()
def _scores(recipe: Recipe) -> dict[str, float]:
    return {measure: round(float(score), 4) for measure, score in recipe.eval().validate().items()}


def _worse(recipe: Recipe, before: dict[str, float], after: dict[str, float]) -> list[str]:
    def has_fallen(measure: str) -> bool:
        sign = -1 if measure in recipe.lower_is_better else 1
        return sign * (before[measure] - after[measure]) > TOLERANCE * abs(before[measure])

    return [measure for measure in after if measure in before and has_fallen(measure)]


def _credits_of(bundle: Bundle) -> list[Any]:
    """The terms of a starting model's data hold for what is made from it."""
    return json.loads((bundle.folder / CARD).read_bytes()).get("data", [])


def choose(
    name: str,
    sources: Sequence[str],
    changes: Mapping[str, str],
    start: str | Path | None,
    paper: bool,
    stopped: Mapping[str, Any],
) -> tuple[type[Recipe], Settings, Data, Bundle | None]:
    """The recipe, its settings, its data and its starting model.

    `stopped` is the run that left a checkpoint, which goes on as it began.
    """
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
    return recipe, settings, _by_role(sources, recipe.roles), bundle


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
