"""The commands that try the package on this machine."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from uie_ros import parameters
from uie_ros.cli.options import Backend, Method, Model, SonarModel, app, option, output_option


class Interface(str, Enum):
    PYTHON, COMMAND, NODE = "python", "command", "node"


@app.command(epilog="Example: uie demo dive.mp4 sonar_tiles/")
def demo(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Bags, videos, pictures or XTF. None: made up.")
    ] = None,
    output: Annotated[Path, output_option("Folder for the results.")] = Path("uie_demo"),
    kind: Annotated[str, option(parameters.KIND)] = parameters.KIND.default,
    backend: Backend = parameters.BACKEND.default,
) -> None:
    """Play a dive through the real nodes, on this machine only."""
    from uie_ros.cli.display import progress
    from uie_ros.tools.demo import run_demo

    with progress("playing") as report:
        outcomes = run_demo(files or [], kind, output, backend, report)
    for one in outcomes:
        rate = f", at {one.rate_hz:.1f} Hz" if one.rate_hz else ""
        print(
            f"{one.kind}: {one.received} of {one.sent} frames came back{rate}; "
            f"the node took {one.frame_ms:.1f} ms a frame on {one.backend}\n  {one.path.absolute()}"
        )


@app.command(epilog="Example: uie bench dive.mp4")
def bench(
    source: Annotated[
        Path | None, typer.Argument(help="Camera video or pictures. None: generated frames.")
    ] = None,
    model: Model = parameters.MODEL.default,
    sonar_model: SonarModel = parameters.SONAR_MODEL.default,
    method: Method = parameters.METHOD.default,
    through: Annotated[
        list[Interface] | None,
        typer.Option(help="What to time; repeat it for more. Default: python."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every shipped model and method, through all three.")
    ] = False,
    rounds: Annotated[int, typer.Option(min=1, help="Times that each frame is timed.")] = 8,
) -> None:
    """Time calls, commands and nodes beside their baselines."""
    from uie_ros.cli.display import print_table, progress
    from uie_ros.tools.bench import benchmark

    interfaces = [one.value for one in through or (Interface if everything else [Interface.PYTHON])]
    chosen = None if everything else (model, method)
    lines = []
    with progress("timing") as report:
        for row in benchmark(interfaces, chosen, sonar_model, source, rounds):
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
    from uie_ros.tools.doctor import examine

    findings = list(examine())
    print_table(("check", "state", "detail"), findings)
    raise typer.Exit(int(any(finding.state == "FAULT" for finding in findings)))
