"""`uie bench`: the chosen models and methods, through each chosen interface."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from uie_ros.parameters import METHOD, MODEL, SONAR_MODEL, Settings
from uie_ros.runtime.bundle import shipped_cameras
from uie_ros.tools.bench.calls import Plan, Row, camera_inputs, time_calls, time_commands


def benchmark(
    settings: Settings, interfaces: Sequence[str], source: Path | None, rounds: int, is_all: bool
) -> Iterator[Row]:
    models = shipped_cameras() if is_all else [settings[MODEL]]
    methods = METHOD.choices if is_all else [settings[METHOD]]
    plan = Plan(models, methods, settings[SONAR_MODEL], camera_inputs(source), rounds)
    if "python" in interfaces:
        yield from time_calls(plan)
    if "command" in interfaces:
        yield from time_commands(plan)
    if "node" in interfaces:
        from uie_ros.tools.bench.nodes import time_nodes  # which needs rclpy

        yield from time_nodes(plan)
