import os
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from samples import frame, gap

from uie_ros import Enhancer, parameters
from uie_ros.io import topics
from uie_ros.io.dds import CONFIG, profile_settings
from uie_ros.io.images import write_image
from uie_ros.io.messages import picture_of
from uie_ros.live.isolation import isolated_environment

NODES = {
    "enhancer_node": parameters.ENHANCER_NODE,
    "sonar_node": parameters.SONAR_NODE,
    "replay_node": parameters.REPLAY_NODE,
}


@pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")), reason="needs launch_ros"
)
def test_the_launch_file_runs_a_replay_with_the_users_settings(rig, tmp_path):
    write_image(tmp_path / "still.png", frame())
    settings = {
        "/**/enhancer_node": {"ros__parameters": {"strength": 0.5, "backend": "tensorrt"}},
        "/**/replay_node": {"ros__parameters": {"loop": True}},
    }
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(settings))
    arguments = {
        "namespace": rig.namespace,
        "camera_topic": "front/image_raw",
        "backend": "cpu",
        "params_file": tmp_path / "my.yaml",
        "replay": tmp_path / "still.png",
    }
    command = ["ros2", "launch", "uie_ros", "auv_pipeline.launch.py"]
    results = rig.listen("front/image_enhanced")
    with subprocess.Popen([*command, *(f"{k}:={v}" for k, v in arguments.items())]) as launch:
        try:
            rig.until(lambda: results and "sonar_node" in rig.node.get_node_names())
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0
    assert gap(picture_of(results[0]), Enhancer(strength=0.5)(frame())) <= 1


def table_row(parameter):
    default = f"`{str(parameter.default).lower()}`" if parameter.default != "" else ""
    live = " Changes live." if parameter.live else ""
    return f"| `{parameter.name}` | {default} | {parameter.allowed} | {parameter.help}{live} |"


@pytest.mark.parametrize("node", NODES)
def test_the_parameter_file_and_the_docs_hold_every_default(node):
    stored = yaml.safe_load((CONFIG / "auv_pipeline.yaml").read_text())[f"/**/{node}"]
    assert stored["ros__parameters"] == {p.name: p.default for p in NODES[node] if p.default != ""}
    docs = (Path(__file__).parents[2] / "docs/nodes.md").read_text()
    assert [p.name for p in NODES[node] if table_row(p) not in docs] == []


def test_rviz_shows_the_pipelines_topics():
    config = yaml.safe_load((CONFIG / "auv_pipeline.rviz").read_text())
    displays = config["Visualization Manager"]["Displays"]
    assert [one["Topic"]["Value"] for one in displays if "Topic" in one] == [
        topics.CAMERA,
        topics.ENHANCED,
        topics.OVERLAY,
        topics.MARKERS,
        topics.CONTACTS,
    ]
    docks = bytes.fromhex(config["Window Geometry"]["QMainWindow State"])
    assert all(one["Name"].encode("utf-16-be") in docks for one in displays[:3])


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_the_demo_leaves_a_vehicles_network_alone(tmp_path, distro):
    vehicle = {
        "ROS_DISTRO": distro,
        "ROS_DOMAIN_ID": os.environ["ROS_DOMAIN_ID"],
        "ROS_DISCOVERY_SERVER": "auv:11811",
        "ROS_STATIC_PEERS": "auv",
        "FASTRTPS_DEFAULT_PROFILES_FILE": "auv.xml",
    }
    assert profile_settings(vehicle) == {}
    isolated = isolated_environment(vehicle, tmp_path)
    assert not [value for value in isolated.values() if value.startswith("auv")]
    assert isolated["ROS_DOMAIN_ID"] not in ("0", vehicle["ROS_DOMAIN_ID"])
    assert isolated.get("ROS_LOCALHOST_ONLY") == ("1" if distro == "humble" else None)
    assert set(profile_settings(isolated).values()) == {str(CONFIG / "fastdds_loopback.xml")}
    assert set(profile_settings({}).values()) == {str(CONFIG / "fastdds.xml")}
