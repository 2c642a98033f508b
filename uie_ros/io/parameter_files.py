"""Checking a parameter file before launch, which would respawn for ever a node that refuses it."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from uie_ros import parameters
from uie_ros.errors import InputError

NODES = {
    "enhancer_node": parameters.ENHANCER_NODE,
    "sonar_node": parameters.SONAR_NODE,
    "replay_node": parameters.REPLAY_NODE,
}

logger = logging.getLogger(__name__)


def check_parameter_file(path: Path, namespace: str = "") -> None:
    if not path.is_file():  # launch_ros would only warn, and run on the defaults
        raise InputError(f"params_file {path} does not exist: check the path")
    try:
        sections = dict(_sections(yaml.safe_load(path.read_bytes())))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    for section, values in sections.items():
        parent, _, node = section.rpartition("/")
        if node in NODES and "*" not in parent and parent.strip("/") != namespace.strip("/"):
            logger.warning("%s: '%s' is not in this namespace: write /**/%s", path, section, node)
        for parameter in NODES.get(node, ()):
            value = values.get(parameter.name, parameter.default)
            try:
                parameter.check(_as_ros_reads(value, parameter))
            except InputError as error:
                raise InputError(f"{path}: {node}'s {error}") from None


def _sections(tree: Any, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters":
            yield name, value if isinstance(value, dict) else {}
        else:
            yield from _sections(value, f"{name}/{str(key).lstrip('/')}")


def _as_ros_reads(value: Any, parameter: parameters.Parameter[Any]) -> Any:
    """PyYAML takes 1e3 and y for text, and ROS does not. The node itself judges such words."""
    is_word = isinstance(value, str) and not isinstance(parameter.default, str)
    return parameter.default if is_word and len(value) < 7 and "," not in value else value
