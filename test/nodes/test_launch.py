import os
import re
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
import yaml
from samples import frame, gap

from uie_ros import Enhancer, UieError
from uie_ros.io import topics
from uie_ros.io.dds import CONFIG, profile_settings
from uie_ros.io.images import write_image
from uie_ros.io.messages import picture_of
from uie_ros.io.parameter_files import NODES, check_settings
from uie_ros.live.isolation import isolated_environment


@pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")), reason="needs launch_ros"
)
def test_the_launch_file_runs_a_replay_with_the_users_settings_and_respawns(rig, tmp_path):
    write_image(tmp_path / "still.png", frame())
    settings = {
        "/**": {"ros__parameters": {"threads": 2}},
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
            children = psutil.Process(launch.pid).children()
            next(one for one in children if "enhancer_node" in " ".join(one.cmdline())).kill()
            rig.pause(0.5)
            count = len(results)
            rig.until(lambda: len(results) > count)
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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/auv/**: {ros__parameters: {strength: 7}}", "strength"),
        ("/**: {ros__parameters: {rate: 0}}\n/**: {ros__parameters: {loop: on}}", "rate"),
        ("a:\n\tb: 1", "line 2"),
        ("/**/enhancer_node: {ros__parameters: {strength: 2}}", "enhancer_node's strength"),
        ("auv: {sonar_node: {ros__parameters: {range_m: '7,5'}}}", "sonar_node's range_m"),
        ("/**: {ros__parameters: {threads: -1}}", "threads"),
        ("/**: {ros__parameters: {preview_hz: 5Hz}}", "preview_hz"),
        ("/**: {ros__parameters: {strength: '0.5'}}", "strength"),
        ("/**: {ros__parameters: {model: realtme}}", "no model 'realtme'"),
    ],
)
def test_a_parameter_file_is_checked_before_launch(tmp_path, text, cause):
    def check(path):
        for node in NODES:
            check_settings(node, path, "auv", {})

    check(CONFIG / "auv_pipeline.yaml")
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(UieError, match=cause):
        check(tmp_path / "my.yaml")


def test_words_are_read_as_ros_reads_them_and_arguments_win(tmp_path):
    values = "preview_kbit_s: 1e3, native: y, source: 2024-01-05, backend: gpu"
    (tmp_path / "my.yaml").write_text(f"/**: {{ros__parameters: {{{values}}}}}")
    for node in NODES:
        check_settings(node, tmp_path / "my.yaml", "", {"backend": "cpu"})
    with pytest.raises(UieError, match=r"^sonar_node's backend"):
        check_settings("sonar_node", CONFIG / "auv_pipeline.yaml", "", {"backend": "gpu"})


@pytest.mark.parametrize(
    "text",
    [
        "/**/detectors/*: {ros__parameters: {model: yolov8.pt}}",
        "/**/rear/enhancer_node: {ros__parameters: {strength: 7}}",
        "/**: {ros__parameters: {source: !!str 2024, threads: 0x2, bag_sonar: [2024_01_05]}}",
        "/**:\n  ros__parameters:\n    strength:\t0.5\t# half\n---\nb: {ros__parameters: {a: 1}}",
    ],
)
def test_a_file_that_the_nodes_would_take_passes(tmp_path, text):
    (tmp_path / "my.yaml").write_text(text)
    for node in NODES:
        check_settings(node, tmp_path / "my.yaml", "auv/front", {})
    with pytest.raises(UieError, match="backend"):
        check_settings("sonar_node", tmp_path / "my.yaml", "auv/front", {"backend": "gpu"})


def test_the_topside_takes_only_previews_and_contacts():
    displays = yaml.safe_load((CONFIG / "topside.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    shown = [one["Topic"]["Value"] for one in displays if "Topic" in one]
    assert shown == [topics.CAMERA_PREVIEW, topics.SONAR_PREVIEW, topics.MARKERS, topics.CONTACTS]


def test_the_package_manifest_names_every_message_package():
    root = Path(__file__).parents[2]
    source = "".join(path.read_text() for path in (root / "uie_ros").rglob("*.py"))
    declared = {one.text for one in ElementTree.parse(root / "package.xml").iterfind("exec_depend")}
    assert set(re.findall(r"from (\w+_msgs)\.", source)) <= declared
