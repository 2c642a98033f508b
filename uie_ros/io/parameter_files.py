"""Checking a node's settings before launch, which would respawn for ever one that refuses them."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.runtime.bundle import open_bundle

NODES = {
    "enhancer_node": parameters.ENHANCER_NODE,
    "sonar_node": parameters.SONAR_NODE,
    "replay_node": parameters.REPLAY_NODE,
}
MODEL_KINDS = {"enhancer_node": "camera", "sonar_node": "sonar"}
TRUTHS = {
    spelling: word in ("y", "yes", "true", "on")
    for word in ("y", "yes", "true", "on", "n", "no", "false", "off")
    for spelling in (word, word.title(), word.upper())
}

logger = logging.getLogger(__name__)


class _AsRosReads(yaml.BaseLoader):
    """PyYAML takes 1e3 and y for text and 2024-01-05 for a date. ROS does none of that."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style:
            return node.value
        for kind in (int, float):
            with suppress(ValueError):
                return kind(node.value)
        return TRUTHS.get(node.value, node.value)


def check_settings(node: str, path: Path, namespace: str, arguments: Mapping[str, Any]) -> None:
    """What `node` would take from the parameter file, with `arguments` over it."""
    values: dict[str, Any] = {parameter.name: parameter.default for parameter in NODES[node]}
    values |= _in_file(node, path, namespace) | dict(arguments)
    for parameter in NODES[node]:
        try:
            parameter.check(values[parameter.name])
        except InputError as error:
            place = "" if parameter.name in arguments else f"{path}: "
            raise InputError(f"{place}{node}'s {error}") from None
    if node in MODEL_KINDS:
        open_bundle(values["model"], MODEL_KINDS[node])


def _in_file(node: str, path: Path, namespace: str) -> dict[str, Any]:
    if not path.is_file():  # launch_ros would only warn, and run on the defaults
        raise InputError(f"params_file {path} does not exist: check the path")
    try:
        tree = yaml.load(path.read_bytes(), _AsRosReads)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    values: dict[str, Any] = {}
    for section, given in _sections(tree):
        parent, _, name = section.rpartition("/")
        is_here = "*" in parent or parent.strip("/") == namespace.strip("/")
        if section == "/**" or (is_here and name in (node, "*", "**")):
            values |= given
        elif name == node:
            logger.warning("%s: '%s' is not in this namespace: write /**/%s", path, section, node)
    return values


def _sections(tree: Any, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters":
            yield name, value if isinstance(value, dict) else {}
        else:
            yield from _sections(value, f"{name}/{str(key).lstrip('/')}")
