"""What a node is given in parameter files and by `-p`. ROS itself parses and matches them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from uie_ros.errors import InputError
from uie_ros.parameters import NODES, not_among

OF_ROS = ("use_sim_time", "start_type_description_service")


class _Reader(Node):
    def declare_parameters(self, namespace: str, parameters: Any, *rest: Any, **named: Any) -> Any:
        # An empty list has no type, and rclpy would refuse it even in another node's parameter.
        any_type = [(*one[:2], ParameterDescriptor(dynamic_typing=True)) for one in parameters]
        return super().declare_parameters(namespace, any_type, *rest, **named)


def read(node: str, arguments: Sequence[str] = ()) -> dict[str, Any]:
    """The values that ROS gives a node of this name, from the process's arguments and these."""
    try:
        reader = _Reader(
            node,
            cli_args=["--ros-args", *arguments],
            enable_rosout=False,
            start_parameter_services=False,
            automatically_declare_parameters_from_overrides=True,
        )
    except Exception as error:  # rclpy has no public name for these
        raise refusal(error) from None
    values = {name: one.value for name, one in reader.get_parameters_by_prefix("").items()}
    reader.destroy_node()
    return values


def refusal(error: Exception) -> InputError:
    cause = re.sub(r", at \S+:\d+", "", " ".join(str(error).split()))
    if "before ros__parameters" in cause:
        cause += ". A section needs `ros__parameters:`, with two underscores and a parameter in it"
    return InputError(f"ROS refuses its settings: {cause}")


def check(node: str, argv: Sequence[str], overrides: Mapping[str, Any]) -> list[str]:
    """Refuses what is wrong for this node. Returns warnings of what may be meant for others."""
    given, warnings, shared = read(node) | dict(overrides), [], {"qos_overrides"}
    if any("__node:=" in word for word in argv):  # by launch, whose `-p` goes to all of its nodes
        shared.update(word.partition(":=")[0] for word in argv)
    for path in (Path(word) for flag, word in pairwise(argv) if flag == "--params-file"):
        documents = yaml.compose_all(path.read_bytes(), yaml.CSafeLoader)
        sections = [section for document in documents for section in _sections(document)]
        shared.update(*(names for section, names in sections if section.endswith("*")))
        others = tuple(f"/{other}" for other in NODES if other != node)  # they speak for themselves
        foreign = [section for section, _ in sections if not section.endswith(others)]
        if foreign and (unread := _unread(foreign, node)):
            advice = (
                "if that is meant for it, check the name, and start with /**/ for any namespace"
            )
            warnings.append(f"{path}: {node} does not read {', '.join(unread)}: {advice}")
    known = {parameter.name: parameter for parameter in NODES[node]}
    for name, value in given.items():
        if name in known:
            try:
                known[name].check(value)
            except InputError as error:
                raise InputError(f"{node}'s {error}") from None
        elif name not in OF_ROS:
            warnings.append(f"{node} has no parameter {not_among(name, known)}")
            if not shared & {name, name.partition(".")[0]}:
                raise InputError(warnings[-1])
    return warnings


def _sections(tree: yaml.Node, section: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each section's name and keys, which rclpy does not tell."""
    for key, value in tree.value if isinstance(tree, yaml.MappingNode) else ():
        if key.value != "ros__parameters":
            yield from _sections(value, f"{section}/{str(key.value).lstrip('/')}")
        elif isinstance(value, yaml.MappingNode):
            yield section, [str(name.value) for name, _ in value.value]


def _unread(sections: Sequence[str], node: str) -> list[str]:
    marks = {section: f"_section_{index}" for index, section in enumerate(sections)}
    marked = {section: {"ros__parameters": {mark: True}} for section, mark in marks.items()}
    with NamedTemporaryFile("w") as file:
        yaml.safe_dump(marked, file)
        file.flush()
        found = read(node, ["--params-file", file.name])
    return [section for section, mark in marks.items() if mark not in found]
