"""The commands' arguments, and what they print. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from uie_ros import parameters
from uie_ros.parameters import Parameter

app = typer.Typer(
    help="Underwater camera enhancement and side-scan sonar segmentation.",
    epilog="Example: uie enhance dive.mp4 -o clear.mp4",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(parameter: Parameter[Any]) -> Any:
    limits = f" Takes {parameter.allowed}." if parameter.bounds or parameter.choices else ""
    return typer.Option(help=parameter.help + limits, callback=lambda value: parameter.check(value))


def _output(help: str) -> Any:
    return typer.Option("--output", "-o", help=help)


Backend = Annotated[str, _option(parameters.BACKEND)]
Model = Annotated[str, _option(parameters.MODEL)]
SonarModel = Annotated[str, _option(parameters.SONAR_MODEL)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]


@app.command(epilog="Example: uie demo dive.mp4 sonar_tiles/")
def demo(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Videos, pictures or folders. None: a made-up dive.")
    ] = None,
    output: Annotated[Path, _output("Folder for the results.")] = Path("uie_demo"),
    kind: Annotated[str, _option(parameters.KIND)] = parameters.KIND.default,
    backend: Backend = parameters.BACKEND.default,
) -> None:
    """Play a dive through the real nodes, on this machine only."""
    from uie_ros.cli.display import progress
    from uie_ros.live.demo import run_demo

    with progress("playing") as report:
        outcomes = run_demo(files or [], kind, output, backend, report)
    for one in outcomes:
        rate = f", at {one.rate_hz:.1f} Hz" if one.rate_hz else ""
        print(
            f"{one.kind}: {one.received} of {one.sent} frames came back{rate}; "
            f"the node took {one.frame_ms:.1f} ms a frame on {one.backend}\n  {one.path.absolute()}"
        )


@app.command(epilog="Example: uie enhance dive.mp4 -o clear.mp4 --contrast 0.5")
def enhance(
    source: Annotated[Path, typer.Argument(help="A picture, a folder of pictures, or a video.")],
    output: Annotated[Path, _output("The file or folder to write.")],
    model: Model = parameters.MODEL.default,
    backend: Backend = parameters.BACKEND.default,
    strength: Annotated[float, _option(parameters.STRENGTH)] = parameters.STRENGTH.default,
    contrast: Annotated[float, _option(parameters.CONTRAST)] = parameters.CONTRAST.default,
    overwrite: Overwrite = False,
) -> None:
    """Enhance camera pictures or a video."""
    from uie_ros import Enhancer
    from uie_ros.cli.display import progress
    from uie_ros.offline.enhance import enhance_path

    enhancer = Enhancer(model, backend, strength, contrast)
    with progress("enhancing") as report:
        count = enhance_path(enhancer, source, output, overwrite=overwrite, report=report)
    print(f"{output}: {count} enhanced on {enhancer.backend.name} ({enhancer.backend.reason})")


@app.command(epilog="Example: uie segment waterfalls/ -o labels/ --layout both")
def segment(
    source: Annotated[Path, typer.Argument(help="A waterfall picture, or a folder of them.")],
    output: Annotated[Path, _output("Folder for NAME_labels.png and NAME_overlay.png.")],
    method: Annotated[str, _option(parameters.METHOD)] = parameters.METHOD.default,
    model: SonarModel = parameters.SONAR_MODEL.default,
    backend: Backend = parameters.BACKEND.default,
    layout: Annotated[str, _option(parameters.LAYOUT)] = parameters.LAYOUT.default,
    overwrite: Overwrite = False,
) -> None:
    """Label side-scan: 0 seabed, 1 highlight, 2 shadow, 3 water column."""
    from uie_ros import Segmenter
    from uie_ros.cli.display import progress
    from uie_ros.offline.segment import segment_path

    segmenter = Segmenter(method, model, backend, layout)
    with progress("segmenting") as report:
        count = segment_path(segmenter, source, output, overwrite=overwrite, report=report)
    print(f"{output}: {count} labelled on {segmenter.backend.name} ({segmenter.backend.reason})")


@app.command(epilog="Example: uie train realtime --data pairs/ --set steps=5000 -o my_model")
def train(
    recipe: Annotated[str, typer.Argument(help="realtime or sonar_fcn.")],
    output: Annotated[Path, _output("The bundle's folder.")],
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


@app.command(epilog="Example: uie bench dive.mp4")
def bench(
    source: Annotated[
        Path | None, typer.Argument(help="Camera video or pictures. None: generated frames.")
    ] = None,
    model: Model = parameters.MODEL.default,
    sonar_model: SonarModel = parameters.SONAR_MODEL.default,
    rounds: Annotated[int, typer.Option(min=1, help="Times that each frame is timed.")] = 8,
) -> None:
    """Time whole calls beside their baselines."""
    from uie_ros.cli.display import print_table, progress
    from uie_ros.offline.bench import benchmark

    lines = []
    with progress("timing") as report:
        for row in benchmark(model, sonar_model, source, rounds):
            ours, theirs = (f"{ms:.2f}" if ms else "" for ms in (row.ours_ms, row.baseline_ms))
            ratio = (
                f"{row.baseline_ms / row.ours_ms:.1f}x" if row.baseline_ms and row.ours_ms else ""
            )
            lines.append((row.case, ours, row.baseline, theirs, ratio, row.note))
            report(len(lines), None)
    print_table(("case", "ms", "baseline", "its ms", "speed-up", ""), lines)


@app.command(epilog="Example: uie doctor")
def doctor() -> None:
    """Say what this machine has and lacks."""
    from uie_ros.cli.display import print_table
    from uie_ros.live.doctor import examine

    findings = list(examine())
    print_table(("check", "state", "detail"), findings)
    raise typer.Exit(int(any(finding.state == "FAULT" for finding in findings)))
