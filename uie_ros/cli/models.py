"""The commands that make models."""

import math
from pathlib import Path
from typing import Annotated

import typer

from uie_ros.cli.options import Overwrite, app, output_option


@app.command(epilog="Example: uie train realtime --data dive.mp4 -o my_model")
def train(
    recipe: Annotated[
        str, typer.Argument(help="realtime, attention_gan, bcgan, lowlight_gan or sonar_fcn.")
    ],
    output: Annotated[Path, output_option("The bundle's folder.")],
    data: Annotated[
        list[str] | None,
        typer.Option(help="A folder, video or bag, as PATH or ROLE=PATH; see docs/training.md."),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", help="Fine-tune this model: a name, a folder, or none.")
    ] = None,
    minutes: Annotated[
        float, typer.Option(help="Fit the training into this time.", show_default="no limit")
    ] = math.inf,
    changes: Annotated[
        list[str] | None, typer.Option("--set", help="NAME=VALUE: change a setting of the recipe.")
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="A GAN's full published settings, for a GPU.")
    ] = False,
    mixed_precision: Annotated[
        bool, typer.Option("--mixed-precision", help="Run the networks in bfloat16.")
    ] = False,
    credit: Annotated[
        list[str] | None, typer.Option(help="A data set's authors and terms, for the card.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the weights and the samples.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model and write its bundle. The same command resumes a stopped run."""
    from uie_ros.cli.display import print_table, progress
    from uie_ros.runtime.export import export_if_possible
    from uie_ros.training.train import train as run_training

    with progress("training") as report:
        outcome = run_training(
            recipe,
            data or [],
            output,
            changes=dict(change.partition("=")[::2] for change in changes or []),
            start=start,
            paper=paper,
            minutes=minutes,
            mixed_precision=mixed_precision,
            credits=credit or [],
            seed=seed,
            overwrite=overwrite,
            report=report,
        )
    if not outcome:
        return
    rows = [(name, str(outcome.before.get(name)), str(new)) for name, new in outcome.after.items()]
    if rows:
        print_table(("validation", outcome.start, output.name), rows)
    else:
        print("warning: no scores, because no picture was set aside for validation")
    if outcome.sheet:
        print(f"before and after: {outcome.sheet}")
    if outcome.worse:
        print(f"warning: the new model is worse than {outcome.start} in {', '.join(outcome.worse)}")
    print(output, *export_if_possible(output), sep="\n")


@app.command(epilog="Example: uie export my_model")
def export(
    bundles: Annotated[
        list[str] | None, typer.Argument(help="Names or folders. None: the default pipeline's.")
    ] = None,
) -> None:
    """Build and check TensorRT engines for this machine. Needs no torch."""
    from uie_ros.runtime.export import export_engines

    for path in export_engines(bundles or []):
        print(path)
