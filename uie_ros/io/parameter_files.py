"""Checking a node's settings before launch, which would respawn for ever one that refuses them."""

import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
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


def check_settings(node: str, path: Path, namespace: str, arguments: Mapping[str, Any]) -> None:
    """What `node` would take from the parameter file, with `arguments` over it."""
    in_file, values = _in_file(node, path, namespace), dict(arguments)
    for parameter in NODES[node]:
        name, default = parameter.name, parameter.default
        if name in in_file:
            values.setdefault(name, _as_ros_reads(in_file[name], isinstance(default, str)))
        try:
            parameter.check(values.setdefault(name, default))
        except InputError as error:
            place = "" if name in arguments else f"{path}: "
            raise InputError(f"{place}{node}'s {error}") from None
    if node in MODEL_KINDS:
        open_bundle(values["model"], MODEL_KINDS[node])


def _in_file(node: str, path: Path, namespace: str) -> dict[str, yaml.Node]:
    if not path.is_file():  # launch_ros would only warn, and run on the defaults
        raise InputError(f"params_file {path} does not exist: check the path")
    sections: dict[str, dict[str, yaml.Node]] = defaultdict(dict)
    try:
        for document in yaml.compose_all(path.read_bytes(), yaml.CSafeLoader):
            for section, name, value in _entries(document):
                sections[section][name] = value
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    values: dict[str, yaml.Node] = {}
    for section, given in sections.items():
        pattern = re.escape(section).replace(r"/\*", r"(/\w+)").replace(r"\*", "*")
        if re.fullmatch(pattern, posixpath.join("/", namespace, node)):
            values |= given
        elif section.endswith(f"/{node}") and "*" not in section:
            logger.warning("%s: '%s' is not in this namespace: write /**/%s", path, section, node)
    return values


def _entries(tree: yaml.Node, section: str = "") -> Iterator[tuple[str, str, yaml.Node]]:
    for key, value in tree.value if isinstance(tree, yaml.MappingNode) else ():
        if key.value != "ros__parameters":
            yield from _entries(value, f"{section}/{str(key.value).lstrip('/')}")
        elif isinstance(value, yaml.MappingNode):
            yield from ((section, str(name.value), one) for name, one in value.value)


def _as_ros_reads(value: yaml.Node, wants_text: bool) -> Any:
    """PyYAML takes 1e3 and y for text, and 2024_01_05 for a number. ROS does the opposite."""
    if isinstance(value, yaml.SequenceNode):
        return [_as_ros_reads(one, wants_text) for one in value.value]
    if not isinstance(value, yaml.ScalarNode):
        return {}
    if value.style or "_" in value.value or (wants_text and value.tag.endswith(":str")):
        return value.value
    for number in (int, partial(int, base=0), float):
        with suppress(ValueError):
            return number(value.value)
    return TRUTHS.get(value.value, value.value)
