import os
import re
import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
import yaml
from samples import frame, gap

from uie_ros import Enhancer, UieError
from uie_ros.io.pictures import write_image
from uie_ros.messages import topics
from uie_ros.messages.images import picture_of, seconds_of
from uie_ros.nodes.dds import CONFIG, isolated_environment, profile_settings
from uie_ros.nodes.launching import PIPELINE, check_arguments, node_settings
from uie_ros.parameters import NODES

LAUNCH = ["ros2", "launch", "uie_ros", "auv_pipeline.launch.py"]
PARENT = """<launch>
  <arg name="vehicle" default="auv"/> <arg name="contast" default="1"/>
  <set_parameter name="robot_name" value="auv"/>
  <include file="$(find-pkg-share uie_ros)/launch/auv_pipeline.launch.py">
    <arg name="camera" value="false"/> <arg name="sonar" value="false"/>
    <arg name="replay" value="[{0}, {0}]"/> <arg name="subscribers" value="0"/>
  </include>
  <arg name="rate" default="50"/> <log message="rate is $(var rate)"/>
</launch>"""
needs_launch = pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")), reason="needs launch_ros"
)


@needs_launch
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
        "enhanced_topic": "clear",
        "contrast": 0.5,
        "params_file": tmp_path / "my.yaml",
        "replay": tmp_path / "still.png",
    }
    results = rig.listen("clear")
    with subprocess.Popen([*LAUNCH, *(f"{k}:={v}" for k, v in arguments.items())]) as launch:
        try:
            rig.until(lambda: results and "sonar_node" in rig.node.get_node_names())
            children = psutil.Process(launch.pid).children()
            next(one for one in children if "enhancer_node" in " ".join(one.cmdline())).kill()
            killed_s = time.time() + 0.5  # launch waits a second before it starts another
            rig.until(lambda: seconds_of(results[-1].header) > killed_s)
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0
    assert gap(picture_of(results[0]), Enhancer(strength=0.5, contrast=0.5)(frame())) <= 1


@needs_launch
@pytest.mark.parametrize("name", ["auv_pipeline", "topside"])
def test_launch_refuses_a_misspelt_argument(name):
    command = [*LAUNCH[:-1], f"{name}.launch.py", "camera_topik:=/a"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "did you mean camera_topic" in done.stdout) == (1, True)


@needs_launch
def test_a_parent_launch_file_keeps_its_own_configurations(tmp_path):
    write_image(tmp_path / "still.png", frame())
    (tmp_path / "parent.launch.xml").write_text(PARENT.format(tmp_path / "still.png"))
    command = [*LAUNCH[:2], tmp_path / "parent.launch.xml", "vehicle:=rov"]
    said = subprocess.check_output(command, text=True, timeout=120)
    for words in ("rate is 50", "did you mean contrast", "finished cleanly"):
        assert words in said


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"contast": "0.5"}, "did you mean contrast"),
        ({"vehicle": "auv"}, "no launch argument 'vehicle'"),
        ({"range_m": "30"}, "range_m is for sonar_node, which is not run"),
        ({"loop": "true"}, "replay_node"),
        ({"fixed_frame": "map"}, "rviz2"),
        ({"port_topic": "/port"}, "sonar_node"),
    ],
)
def test_an_argument_that_nothing_uses_is_refused_unless_it_may_be_a_parents(
    monkeypatch, given, cause
):
    given = {"threads": "1", "sonar_topic": topics.SONAR, "launch-prefix": "gdb", **given}
    monkeypatch.setattr(sys, "argv", ["ros2", "launch", "vehicle", LAUNCH[-1]])
    warnings = check_arguments(f"/share/{LAUNCH[-1]}", PIPELINE, given, ["enhancer_node"])
    assert [cause in one for one in warnings] == ([] if "vehicle" in given else [True])
    monkeypatch.setattr(sys, "argv", LAUNCH)
    with pytest.raises(UieError, match=cause):
        check_arguments(f"/share/{LAUNCH[-1]}", PIPELINE, given, ["enhancer_node"])


@pytest.mark.parametrize("node", NODES)
def test_every_parameter_is_a_launch_argument(node):
    wanted = {one.name: "2024" if one.default == "" else one.default for one in NODES[node]}
    given = {one.key: str(wanted[one.name]) for one in NODES[node]}
    assert all(node in PIPELINE[name].readers for name in given)
    assert node_settings(node, given, CONFIG / "auv_pipeline.yaml", "") == wanted


@pytest.mark.parametrize(
    ("node", "given", "cause"),
    [
        ("enhancer_node", {"enhanced_topic": "/auv/camera/image_raw"}, "are both /auv/camera"),
        ("sonar_node", {"port_topic": "/sss", "starboard_topic": "/sss"}, "are both /sss"),
        ("enhancer_node", {"camera_topic": "front cam"}, "ROS refuses"),
        ("enhancer_node", {"backend": "cuda"}, "NVIDIA"),
    ],
)
def test_what_a_node_would_refuse_at_each_respawn_is_refused_once(monkeypatch, node, given, cause):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(UieError, match=cause):
        node_settings(node, given, CONFIG / "auv_pipeline.yaml", "auv")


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
        ("/auv/**: {ros__parameters: {strength: 7}}", "enhancer_node's strength"),
        ("/**: {ros__parameters: {threads: -1}}\n/**: {ros__parameters: {native: on}}", "threads"),
        ("a:\n\tb: 1", r"my\.yaml.*line"),
        ("auv: {enhancer_node: {ros__parameters: {contrast: '0,5'}}}", "contrast"),
        ("/**: {ros__parameters: {strength: '0.5'}}", "strength"),
        ("/**: {ros__parameters: {model: realtme}}", "no model 'realtme'"),
        ("/**/enhancer_node:\n  ros_parameters:\n    contrast: 1\n", "line 3.*two underscores"),
        ("/**/enhancer_node:\n  ros__parameters:\n    # contrast: 1\n", "a parameter in it"),
        ("/**/enhancer_node: {ros__parameters: {strenght: 1}}", "did you mean strength"),
        ("/**/enhancer_node: {ros__parameters: {preview: {hz: 1}}}", "did you mean preview_hz"),
    ],
)
def test_a_parameter_file_is_checked_before_launch(tmp_path, text, cause):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(UieError, match=cause):
        node_settings("enhancer_node", {}, tmp_path / "my.yaml", "auv")


def test_words_are_read_as_ros_reads_them_and_arguments_win(tmp_path):
    path = tmp_path / "my.yaml"
    path.write_text("/**: {ros__parameters: {native: y, source: 2024-01-05, backend: gpu}}")
    given = {"backend": "cpu", "preview_kbit_s": "1e3", "bag_sonar": "[/a, /b]"}
    assert node_settings("enhancer_node", given, path, "")["preview_kbit_s"] == 1000
    assert node_settings("replay_node", given, path, "") == {"bag_sonar": ["/a", "/b"]}
    with pytest.raises(UieError, match=r"^sonar_node's backend"):
        node_settings("sonar_node", {"backend": "gpu"}, CONFIG / "auv_pipeline.yaml", "")


def test_a_file_that_is_shared_with_other_nodes_works_and_what_is_unread_is_named(rig, tmp_path):
    (path := tmp_path / "my.yaml").write_text(
        "/**/detectors/*: {ros__parameters: {model: yolov8.pt}}\n"
        "/**/rear/enhancer_node: {ros__parameters: {strength: 7}}\n"
        "/**/enhancer: {ros__parameters: {strength: 0.3}}\n"
        "/**/sonar_node: {ros__parameters: {range_m: 30}}\n"
        "/**: {ros__parameters: {mode: !!str 2024, threads: 0x2, frames: [], pid: {p: 1}}}\n"
        "---\n/**/enhancer_node:\n  ros__parameters:\n    strength:\t0.5\t# half\n"
    )
    assert node_settings("enhancer_node", {}, path, "auv/front") == {}
    node = rig.start("enhancer_node", words=["--params-file", path])
    rig.until(rig.health)
    log = node.log.read_text()
    assert "does not read /**/detectors/*, /**/rear/enhancer_node, /**/enhancer: " in log
    assert "no parameter 'mode'" in log


def test_a_misspelt_parameter_on_the_command_line_is_refused(rig):
    node = rig.start("enhancer_node", words=["-p", "contast:=0.5"])
    with pytest.raises(UieError, match="did you mean contrast"):
        rig.until(node.has_ended)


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
