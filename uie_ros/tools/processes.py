"""The real nodes as child processes, beside one of this process, all on this machine only."""

import os
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from uie_ros.errors import UieError
from uie_ros.interrupts import undone_on_abort
from uie_ros.nodes.dds import isolated_environment, profile_settings

STOP_WITHIN_S = 10


@dataclass(frozen=True)
class NodeProcess:
    name: str
    process: "subprocess.Popen[bytes]"
    log: Path

    def has_ended(self) -> bool:
        """Whether the node ended well. If it failed, this raises with its last words."""
        if self.process.poll():
            lines = self.log.read_text(errors="replace").strip().splitlines()
            cause = (
                lines[-1].removeprefix("error: ") if lines else f"code {self.process.returncode}"
            )
            raise UieError(f"{self.name} stopped: {cause}")
        return self.process.returncode == 0


@contextmanager
def node_process(
    name: str, settings: Mapping[str, Any], scratch: Path, ros_arguments: Sequence[str] = ()
) -> Iterator[NodeProcess]:
    stem = scratch / f"{name}-{uuid.uuid4().hex}"
    program = f"from uie_ros.nodes.executables import execute; execute({name!r})"
    command = [sys.executable, "-c", program]
    command += ["--ros-args", *ros_arguments]
    if settings:
        # In a file, because on the command line a path would be parsed as YAML.
        text = yaml.safe_dump({"/**": {"ros__parameters": dict(settings)}}, allow_unicode=True)
        stem.with_suffix(".yaml").write_bytes(text.encode())
        command += ["--params-file", str(stem.with_suffix(".yaml"))]
    log = stem.with_suffix(".log")
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
    try:
        with undone_on_abort(lambda: process.send_signal(signal.SIGINT)):
            yield NodeProcess(name, process, log)
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(STOP_WITHIN_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def isolated_node(name: str, scratch: Path) -> Iterator[Node]:
    environment = isolated_environment(os.environ, scratch)
    os.environ.clear()
    os.environ.update(environment | profile_settings(environment))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name)
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
