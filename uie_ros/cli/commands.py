"""Every command. Each imports its work only when it runs, so that `--help` is quick."""

from uie_ros.cli import camera, evaluate, machine, models, process, sonar  # noqa: F401
from uie_ros.cli.options import app

__all__ = ["app"]
