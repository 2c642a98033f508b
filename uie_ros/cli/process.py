"""The command for bags."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uie_ros import parameters
from uie_ros.cli.options import (
    Axes,
    Backend,
    Cameras,
    Contrast,
    Forward,
    Layout,
    Method,
    Model,
    MsgFolders,
    Native,
    Overwrite,
    RangeM,
    Resent,
    Scale,
    SonarModel,
    Sonars,
    Starboard,
    Strength,
    Yaw,
    app,
    option,
    output_option,
)
from uie_ros.errors import InputError

if TYPE_CHECKING:
    from uie_ros.offline.process import Outcome


@app.command(epilog="Example: uie process dive.bag -o dive_enhanced")
def process(
    bags: Annotated[list[Path], typer.Argument(help="ROS 1 or ROS 2 bags, or folders of them.")],
    output: Annotated[Path, output_option("The new bag's folder; for many, a folder for them.")],
    model: Model = parameters.MODEL.default,
    backend: Backend = parameters.BACKEND.default,
    strength: Strength = parameters.STRENGTH.default,
    contrast: Contrast = parameters.CONTRAST.default,
    native: Native = False,
    jpeg_quality: Annotated[int, option(parameters.JPEG_QUALITY)] = parameters.JPEG_QUALITY.default,
    method: Method = parameters.METHOD.default,
    sonar_model: SonarModel = parameters.SONAR_MODEL.default,
    layout: Layout = parameters.LAYOUT.default,
    scale: Scale = parameters.SCALE.default,
    range_m: RangeM = parameters.RANGE_M.default,
    resent: Resent = False,
    axes: Axes = parameters.AXES.default,
    mount_forward_m: Forward = parameters.MOUNT_FORWARD_M.default,
    mount_starboard_m: Starboard = parameters.MOUNT_STARBOARD_M.default,
    mount_yaw_deg: Yaw = parameters.MOUNT_YAW_DEG.default,
    camera_topic: Cameras = None,
    sonar_topic: Sonars = None,
    msgs: MsgFolders = None,
    storage: Annotated[str, option(parameters.STORAGE)] = parameters.STORAGE.default,
    workers: Annotated[int, typer.Option(min=0, help="Bags at once; 0 means one a core.")] = 0,
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask cluster's address, such as tcp://shore:8786.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy bags as ROS 2 bags, with the enhanced camera and the sonar's results added."""
    from uie_ros.cli.display import progress
    from uie_ros.io.bags.files import find_bags, is_bag
    from uie_ros.offline.cluster import process_many
    from uie_ros.offline.process import process_bag
    from uie_ros.offline.settings import Settings

    settings = Settings.of(locals())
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
    for sonar in outcome.sonars:
        print(
            f"{source}: sonar from",
            *(f"{name.rpartition('/')[2]}={topic}" for name, topic in sonar.items()),
        )
    print(f"{output}: {outcome.kept} messages kept, and added")
    for topic, count in sorted(outcome.added.items()):
        print(f"  {count} on {topic}")
