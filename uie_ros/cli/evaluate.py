"""The command that scores a recording."""

import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from uie_ros import parameters
from uie_ros.cli.options import (
    Axes,
    Backend,
    Cameras,
    Contrast,
    Crs,
    Forward,
    Layout,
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
    output_option,
)

MOST_WARNINGS = 20
METHODS = ", ".join(parameters.METHOD.choices)


@app.command(epilog="Example: uie evaluate dive.bag --model realtime --model my_model")
def evaluate(
    source: Annotated[Path, typer.Argument(help="A bag, video, XTF file, picture or folder.")],
    output: Annotated[
        Path | None, output_option("A folder, or the page's name. None: NAME_report, here.")
    ] = None,
    model: Annotated[
        list[str], typer.Option(help="A camera model or bundle, or all; repeatable.")
    ] = [parameters.MODEL.default],  # noqa: B006
    method: Annotated[
        list[str], typer.Option(help=f"A sonar method ({METHODS}), or all; repeatable.")
    ] = [parameters.METHOD.default],  # noqa: B006
    reference: Annotated[
        Path | None, typer.Option(help="The true pictures or labels: a folder, picture or video.")
    ] = None,
    niqe_model: Annotated[
        Path | None, typer.Option(help="LIVE's modelparameters.mat, to add NIQE.")
    ] = None,
    sample: Annotated[
        int, typer.Option(min=0, help="Score this many evenly spread pictures; 0 means all.")
    ] = 0,
    fps: Annotated[
        float, typer.Option(min=0, help="Take a folder's pictures as a video of this rate.")
    ] = 0,
    kind: Annotated[
        str,
        typer.Option(
            help="camera or sonar. auto takes both from a bag, and grey stills for sonar.",
            callback=lambda value: parameters.KIND.check(value),
        ),
    ] = parameters.KIND.default,
    backend: Backend = parameters.BACKEND.default,
    strength: Strength = parameters.STRENGTH.default,
    contrast: Contrast = parameters.CONTRAST.default,
    native: Native = False,
    sonar_model: SonarModel = parameters.SONAR_MODEL.default,
    crs: Crs = "",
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
    overwrite: Overwrite = False,
) -> None:
    """Score camera models and sonar methods on a recording, and write a report."""
    from uie_ros.cli.display import print_table, progress
    from uie_ros.evaluation.evaluate import Trial
    from uie_ros.evaluation.evaluate import evaluate as run_trial
    from uie_ros.evaluation.report import ReportFiles
    from uie_ros.evaluation.scores import MEASURES
    from uie_ros.evaluation.verdict import counted, verdicts
    from uie_ros.offline.settings import Settings

    settings = Settings.of({k: v for k, v in locals().items() if k not in ("model", "method")})
    trial = Trial(
        settings, tuple(model), tuple(method), kind, reference, niqe_model, sample, fps, crs
    )
    logging.getLogger("uie_ros.io.xtf").setLevel(logging.ERROR)  # the notes say the same
    name = source.resolve().name if source.is_dir() else source.resolve().stem
    files = ReportFiles.at(output or Path(f"{name}_report"))
    with progress("scoring") as report:
        sections, notes = run_trial(source, files, trial, overwrite=overwrite, report=report)
    for note in notes[:MOST_WARNINGS]:
        print(f"warning: {note}", file=sys.stderr)
    if notes[MOST_WARNINGS:]:
        print(f"warning: {len(notes) - MOST_WARNINGS} more in {files.json}", file=sys.stderr)
    for section in sections:
        measures = {key: MEASURES[key] for key in section.main_measures}
        print(f"{section.title}: means over {counted(section.count, section.unit)}")
        rows = [
            [name, *(measure.text(means.get(key)) for key, measure in measures.items())]
            for name, means in section.means().items()
        ]
        print_table(["", *(measure.label for measure in measures.values())], rows)
        print(*(f"{one.headline}. {one.detail}" for one in verdicts(section)), sep="\n", end="\n\n")
    print(files.page)
