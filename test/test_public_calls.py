"""The libraries whose insides change often are reached into in one place each, or not at all."""

import ast
import re
from pathlib import Path

import uie_ros

PUBLIC = re.compile(
    r"numba|typer|rosbags\.(highlevel|interfaces|rosbag1|rosbag2|typesys)|rclpy(\.(?!impl)[a-z]\w*)?"
)


def test_only_the_known_places_import_private_modules():
    root, found = Path(uie_ros.__file__).parent, set()
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                theirs = [name for name in names if re.match("numba|typer|rosbags|rclpy", name)]
                if not all(map(PUBLIC.fullmatch, theirs)):
                    found.add(str(path.relative_to(root)))
    assert found == {"kernels.py", "io/exports/bag.py"}
