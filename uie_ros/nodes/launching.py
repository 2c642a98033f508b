"""The launch arguments, and a check of them: launch would respawn for ever a node that refuses."""

import json
import os
import posixpath
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import rclpy

from uie_ros.errors import InputError, UieError
from uie_ros.messages import topics
from uie_ros.nodes import parameter_files
from uie_ros.nodes.dds import CONFIG, isolated_environment
from uie_ros.parameters import MODEL, NODES, SONAR_MODEL, TextList, not_among
from uie_ros.runtime.backends import require_driver
from uie_ros.runtime.bundle import open_bundle

CAMERA, SONAR, REPLAY, RVIZ = "enhancer_node", "sonar_node", "replay_node", "rviz2"


class Argument(NamedTuple):
    default: str
    help: str
    readers: tuple[str, ...] = ()  # the nodes that it is for; none means launch itself


CAMERA_TOPIC = Argument(
    topics.CAMERA, "The camera's topic; its /compressed is found too.", (CAMERA, REPLAY, RVIZ)
)
ENHANCED_TOPIC = Argument("", "The enhanced frames. Empty: beside the camera's.", (CAMERA, RVIZ))
INPUTS = {
    "camera_topic": CAMERA_TOPIC,
    **{
        name: Argument(topic, meaning, (SONAR, REPLAY))
        for name, topic, meaning in (
            ("sonar_topic", topics.SONAR, "The side-scan's waterfall Image topic."),
            ("port_topic", topics.PORT, "The port side's pings."),
            ("starboard_topic", topics.STARBOARD, "The starboard side's pings."),
            ("pings_topic", topics.PINGS, "Pings that hold both sides."),
            ("range_topic", topics.RANGE, "The slant range of pings that do not tell it."),
            ("altitude_topic", topics.ALTITUDE, "The altimeter."),
            ("odom_topic", topics.ODOMETRY, "The vehicle's Odometry."),
            ("fix_topic", topics.FIX, "Its NavSatFix, where there is no odometry."),
            ("imu_topic", topics.IMU, "The Imu that gives the fix a heading."),
        )
    },
}
PIPELINE = {
    **INPUTS,
    "enhanced_topic": ENHANCED_TOPIC,
    "camera": Argument("true", "Run enhancer_node."),
    "sonar": Argument("true", "Run sonar_node."),
    "params_file": Argument(str(CONFIG / "auv_pipeline.yaml"), "The nodes' parameters."),
    "namespace": Argument("", "The namespace of the nodes and of relative topics."),
    "use_sim_time": Argument("", "Follow /clock. Empty: the parameter file's, or false."),
    "respawn": Argument("true", "Start a processing node again if it ends.", (CAMERA, SONAR)),
    "rviz": Argument("false", "Show the pipeline in RViz."),
    "fixed_frame": Argument("", "RViz's frame. Empty: odom, or sonar_enu with a fix.", (RVIZ,)),
    **{
        one.key: Argument("", one.help, tuple(n for n in NODES if one in NODES[n]))
        for declared in NODES.values()
        for one in declared
    },
}
TOPSIDE = {
    "camera_topic": Argument(topics.CAMERA, "The camera's topic, as given on the vehicle."),
    "namespace": Argument("", "The vehicle's nodes' namespace."),
    "fixed_frame": Argument("odom", "The contacts' frame: odom, or sonar_enu with a fix."),
}


def check_arguments(
    launch_file: str, known: Mapping[str, Argument], given: Mapping[str, Any], run: Collection[str]
) -> list[str]:
    """Refuses those that nothing would use. Under a parent file, whose own configurations cannot
    be told from ours, it returns warnings of those that look like ours."""
    is_top = any(
        Path(word).resolve() == Path(launch_file).resolve()
        or (word == Path(launch_file).name and "uie_ros" in sys.argv)
        for word in sys.argv
    )
    faults = list(_unused(known, given, run, likeness=0 if is_top else 0.85))
    if faults and is_top:
        raise InputError("; ".join(faults))
    return faults


def _unused(
    known: Mapping[str, Argument], given: Mapping[str, Any], run: Collection[str], likeness: float
) -> Iterator[str]:
    for name, value in given.items():
        if name in known:
            default, _, readers = known[name]
            if value not in ("", default) and readers and not set(readers) & set(run):
                yield f"{name} is for {' or '.join(readers)}, which is not run"
        elif not name.startswith("launch-") and get_close_matches(name, known, 1, likeness):
            yield f"there is no launch argument {not_among(name, known)}"


def node_settings(node: str, given: Mapping[str, str], params_file: Path, namespace: str) -> Any:
    """The node's parameters among the arguments, typed, once the node is known to take them.

    ROS reads parameters only into a node, so another process makes one, on loopback.
    """
    if not params_file.is_file():
        raise InputError(f"params_file {params_file} does not exist: check the path")
    texts = {one.name: text for one in NODES[node] if (text := given.get(one.key))}
    command = [sys.executable, "-m", __name__, node, json.dumps(texts), "--ros-args"]
    command += ["-r", f"__ns:=/{namespace.strip('/')}", "--params-file", str(params_file)]
    seen: dict[str, str] = {}
    for name, (usual, _, readers) in (INPUTS | {"enhanced_topic": ENHANCED_TOPIC}).items():
        topic = given.get(name, usual)
        if node in readers and topic and (topic != usual or node == CAMERA):
            command += ["-r", f"{usual or topics.ENHANCED}:={topic}"]
            if (first := seen.setdefault(posixpath.join("/", namespace, topic), name)) != name:
                raise InputError(f"{first} and {name} are both {topic}: give each its own")
    with TemporaryDirectory() as logs:
        alone = isolated_environment(os.environ, Path(logs)) | {"ROS_SECURITY_ENABLE": "false"}
        done = subprocess.run(command, env=alone, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise InputError(cause or f"ROS crashes on {params_file}")
    return json.loads(done.stdout.splitlines()[-1])


def _typed(node: str, texts: dict[str, str]) -> dict[str, Any]:
    try:
        rclpy.init()
    except Exception as error:
        raise parameter_files.refusal(error) from None
    values: dict[str, Any] = dict(texts)
    for one in NODES[node]:
        text = texts.get(one.name, "")
        is_list = isinstance(one, TextList) and text.startswith("[") and text.endswith("]")
        # Text stays text, or a folder named 2024 would become a number.
        if text and (is_list or not isinstance(one.default, str)):
            values[one.name] = parameter_files.read(node, ["-p", f"_value:={text}"])["_value"]
    parameter_files.check(node, sys.argv, values)
    if node != REPLAY:
        kind, model = ("camera", MODEL) if node == CAMERA else ("sonar", SONAR_MODEL)
        given = parameter_files.read(node) | values
        open_bundle(given.get("model", model.default), kind)
        if given.get("backend") in ("cuda", "tensorrt"):
            require_driver()
    return values


if __name__ == "__main__":
    try:
        print(json.dumps(_typed(sys.argv[1], json.loads(sys.argv[2]))))
    except UieError as error:
        sys.exit(str(error))
