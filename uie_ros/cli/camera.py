"""The command for camera files."""

from pathlib import Path
from typing import Annotated

import typer

from uie_ros import parameters
from uie_ros.cli.options import (
    Backend,
    Contrast,
    Model,
    Native,
    Overwrite,
    Strength,
    app,
    output_option,
)


@app.command(epilog="Example: uie enhance dive.mp4 -o clear.mp4 --contrast 0.5")
def enhance(
    source: Annotated[Path, typer.Argument(help="A picture, a folder of pictures, or a video.")],
    output: Annotated[Path, output_option("The file or folder to write.")],
    model: Model = parameters.MODEL.default,
    backend: Backend = parameters.BACKEND.default,
    strength: Strength = parameters.STRENGTH.default,
    contrast: Contrast = parameters.CONTRAST.default,
    native: Native = False,
    overwrite: Overwrite = False,
) -> None:
    """Enhance camera pictures or a video."""
    from uie_ros import Enhancer
    from uie_ros.cli.display import progress
    from uie_ros.offline.enhance import enhance_path

    enhancer = Enhancer(model, backend, strength, contrast, native=native)
    with progress("enhancing") as report:
        count = enhance_path(enhancer, source, output, overwrite=overwrite, report=report)
    print(f"{output}: {count} enhanced on {enhancer.backend.name} ({enhancer.backend.reason})")
