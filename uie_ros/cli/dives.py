"""The command for bags."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uie_ros import parameters
from uie_ros.cli.options import (
    Backend,
    Cameras,
    Model,
    MsgFolders,
    Overwrite,
    Sonars,
    app,
    option,
    output_option,
)
from uie_ros.errors import InputError
from uie_ros.parameters import Parameter

if TYPE_CHECKING:
    from uie_ros.offline.process import Outcome

STORAGE = Parameter(
    "storage",
    "sqlite3",
    "The output's format. Humble needs a plugin for mcap; Foxglove needs mcap for custom types.",
    choices=("sqlite3", "mcap"),
)


@app.command(epilog="Example: uie process dive.bag -o dive_enhanced")
def process(
    bags: Annotated[list[Path], typer.Argument(help="ROS 1 or ROS 2 bags, or folders of them.")],
    output: Annotated[Path, output_option("The new bag's folder; for many, a folder for them.")],
    model: Model = parameters.MODEL.default,
    backend: Backend = parameters.BACKEND.default,
    strength: Annotated[float, option(parameters.STRENGTH)] = parameters.STRENGTH.default,
    contrast: Annotated[float, option(parameters.CONTRAST)] = parameters.CONTRAST.default,
    jpeg_quality: Annotated[int, option(parameters.JPEG_QUALITY)] = parameters.JPEG_QUALITY.default,
    camera_topic: Cameras = None,
    sonar_topic: Sonars = None,
    msgs: MsgFolders = None,
    storage: Annotated[str, option(STORAGE)] = STORAGE.default,
    workers: Annotated[int, typer.Option(min=0, help="Bags at once; 0 means one a core.")] = 0,
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask cluster's address, such as tcp://shore:8786.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy bags as ROS 2 bags, with the enhanced camera and the sonar's results added."""
    from uie_ros.cli.display import progress
    from uie_ros.io.bags.files import find_bags, is_bag
    from uie_ros.offline.fleet import process_many
    from uie_ros.offline.process import process_bag
    from uie_ros.offline.settings import Settings

    settings = Settings(
        model=model,
        backend=backend,
        strength=strength,
        contrast=contrast,
        jpeg_quality=jpeg_quality,
        cameras=tuple(camera_topic or ()),
        sonars=tuple(sonar_topic or ()),
        msg_folders=tuple(msgs or ()),
        storage=storage,
    )
    sources = [bag for path in bags for bag in find_bags(path)]
    if len(bags) == 1 and (is_bag(bags[0]) or not bags[0].is_dir()) and scheduler is None:
        with progress("processing") as report:
            outcome = process_bag(sources[0], output, settings, overwrite=overwrite, report=report)
        _print(sources[0], output, outcome)
        return
    failures = 0
    with progress("processing") as report:
        results = process_many(
            sources, output, settings, overwrite=overwrite, workers=workers, scheduler=scheduler
        )
        for done, result in enumerate(results, 1):
            if result.outcome:
                _print(result.source, result.output, result.outcome)
            elif result.error:
                print(f"error: {result.error}", file=sys.stderr)
                failures += 1
            else:
                print(f"{result.output}: done before; skipped")
            report(done, len(sources))
    if failures:
        raise InputError(f"{failures} of {len(sources)} bags failed (see above)")


def _print(source: Path, output: Path, outcome: "Outcome") -> None:
    for problem in outcome.problems:
        print(f"warning: {source}: {problem}", file=sys.stderr)
    print(f"{output}: {outcome.kept} messages kept, and added")
    for topic, count in sorted(outcome.added.items()):
        print(f"  {count} on {topic}")
