"""The commands that make models."""

from pathlib import Path
from typing import Annotated

import typer

from uie_ros.cli.options import Overwrite, app, output_option


@app.command(epilog="Example: uie train realtime --data pairs/ --set steps=5000 -o my_model")
def train(
    recipe: Annotated[str, typer.Argument(help="realtime or sonar_fcn.")],
    output: Annotated[Path, output_option("The bundle's folder.")],
    data: Annotated[
        list[str] | None, typer.Option(help="FOLDER or ROLE=FOLDER; see docs/training.md.")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", help="NAME=VALUE: change a setting of the recipe.")
    ] = None,
    credit: Annotated[
        list[str] | None, typer.Option(help="A data set's authors and terms, for the card.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the weights and the samples.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model and write its bundle. The same command resumes a stopped run."""
    from uie_ros.cli.display import progress
    from uie_ros.runtime.export import export_if_possible
    from uie_ros.training.train import train as run_training

    with progress("training") as report:
        scores = run_training(
            recipe,
            data or [],
            output,
            changes=dict(change.partition("=")[::2] for change in changes or []),
            credits=credit or [],
            seed=seed,
            overwrite=overwrite,
            report=report,
        )
    for name, score in scores.items():
        print(f"validation {name}: {score}")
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
