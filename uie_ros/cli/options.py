"""The `uie` program, and the options that its commands share."""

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


def option(parameter: Parameter[Any]) -> Any:
    limits = f" Takes {parameter.allowed}." if parameter.bounds or parameter.choices else ""
    return typer.Option(help=parameter.help + limits, callback=lambda value: parameter.check(value))


def output_option(help: str) -> Any:
    return typer.Option("--output", "-o", help=help)


Backend = Annotated[str, option(parameters.BACKEND)]
Model = Annotated[str, option(parameters.MODEL)]
SonarModel = Annotated[str, option(parameters.SONAR_MODEL)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Cameras = Annotated[
    list[str] | None, typer.Option(help="A bag's camera topic; repeatable. None: all are found.")
]
Sonars = Annotated[
    list[str] | None,
    typer.Option(help="A bag's side-scan topic, or INPUT=TOPIC such as odom=/ekf; repeatable."),
]
MsgFolders = Annotated[
    list[Path] | None,
    typer.Option(exists=True, file_okay=False, help="A folder of .msg files that the bag lacks."),
]
Strength = Annotated[float, option(parameters.STRENGTH)]
Contrast = Annotated[float, option(parameters.CONTRAST)]
Layout = Annotated[str, option(parameters.LAYOUT)]
Scale = Annotated[str, option(parameters.SCALE)]
RangeM = Annotated[float, option(parameters.RANGE_M)]
Resent = Annotated[bool, typer.Option("--resent", help=parameters.RESENT.help)]
Axes = Annotated[str, option(parameters.AXES)]
Native = Annotated[bool, typer.Option("--native", help=parameters.NATIVE.help)]
Method = Annotated[str, option(parameters.METHOD)]
Crs = Annotated[str, typer.Option(help="Of an XTF in metres, such as EPSG:32619.")]
Forward = Annotated[float, option(parameters.MOUNT_FORWARD_M)]
Starboard = Annotated[float, option(parameters.MOUNT_STARBOARD_M)]
Yaw = Annotated[float, option(parameters.MOUNT_YAW_DEG)]
