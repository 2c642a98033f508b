"""The command for sonar files."""

from pathlib import Path
from typing import Annotated

import typer

from uie_ros import parameters
from uie_ros.cli.options import Backend, Overwrite, SonarModel, app, option, output_option


@app.command(epilog="Example: uie segment waterfalls/ -o labels/ --layout both")
def segment(
    source: Annotated[Path, typer.Argument(help="A waterfall picture, or a folder of them.")],
    output: Annotated[Path, output_option("Folder for NAME_labels.png and NAME_overlay.png.")],
    method: Annotated[str, option(parameters.METHOD)] = parameters.METHOD.default,
    model: SonarModel = parameters.SONAR_MODEL.default,
    backend: Backend = parameters.BACKEND.default,
    layout: Annotated[str, option(parameters.LAYOUT)] = parameters.LAYOUT.default,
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
