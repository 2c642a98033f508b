"""`uie bench`: the chosen models and methods, through each chosen interface."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from uie_ros import parameters
from uie_ros.runtime.bundle import shipped_cameras
from uie_ros.tools.bench.calls import Row, camera_inputs, time_calls, time_commands


def benchmark(
    interfaces: Sequence[str],
    chosen: tuple[str, str] | None,
    sonar_model: str,
    source: Path | None,
    rounds: int,
) -> Iterator[Row]:
    """`chosen` is a camera model and a sonar method; None stands for all that are shipped."""
    models, methods = (
        ([chosen[0]], [chosen[1]]) if chosen else (shipped_cameras(), parameters.METHOD.choices)
    )
    frames = camera_inputs(source)
    if "python" in interfaces:
        yield from time_calls(models, sonar_model, methods, frames, rounds)
    if "command" in interfaces:
        yield from time_commands(models, sonar_model, methods, frames)
    if "node" in interfaces:
        from uie_ros.tools.bench.nodes import time_nodes  # which needs rclpy

        yield from time_nodes(models, sonar_model, methods, frames)
