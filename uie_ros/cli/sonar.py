"""The command for sonar files."""

from pathlib import Path
from typing import Annotated

import typer

from uie_ros import parameters
from uie_ros.cli.options import (
    Backend,
    Crs,
    Forward,
    Layout,
    Method,
    Overwrite,
    Scale,
    SonarModel,
    Starboard,
    Yaw,
    app,
    output_option,
)


@app.command(epilog="Example: uie segment line12.xtf -o results/")
def segment(
    source: Annotated[Path, typer.Argument(help="An XTF file, a waterfall picture, or a folder.")],
    output: Annotated[Path, output_option("Folder for the labels, overlay, contacts and mosaic.")],
    method: Method = parameters.METHOD.default,
    model: SonarModel = parameters.SONAR_MODEL.default,
    backend: Backend = parameters.BACKEND.default,
    layout: Layout = parameters.LAYOUT.default,
    scale: Scale = parameters.SCALE.default,
    crs: Crs = "",
    mount_forward_m: Forward = parameters.MOUNT_FORWARD_M.default,
    mount_starboard_m: Starboard = parameters.MOUNT_STARBOARD_M.default,
    mount_yaw_deg: Yaw = parameters.MOUNT_YAW_DEG.default,
    overwrite: Overwrite = False,
) -> None:
    """Label side-scan, and measure and locate its contacts."""
    from uie_ros import Segmenter
    from uie_ros.cli.display import progress
    from uie_ros.offline.segment import segment_path
    from uie_ros.sonar.navigation import Mounting

    segmenter = Segmenter(method, model, backend, layout, scale=scale)
    mounting = Mounting(mount_forward_m, mount_starboard_m, mount_yaw_deg)
    with progress("segmenting") as report:
        files, contacts = segment_path(
            segmenter,
            source,
            output,
            crs=crs,
            mounting=mounting,
            overwrite=overwrite,
            report=report,
        )
    where = f"{segmenter.backend.name} ({segmenter.backend.reason})" if method == "fcn" else "cpu"
    print(f"{output}: {files} labelled on {where}; {contacts} contacts")
