"""The camera enhancer and the sonar segmenter, with an optional replay and RViz."""

import posixpath
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable
from launch.utilities.type_utils import coerce_to_type
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from uie_ros.io import topics
from uie_ros.io.dds import CONFIG, profile_settings
from uie_ros.io.parameter_files import check_settings

INPUTS = {
    "camera_topic": (topics.CAMERA, "The camera's Image topic; its /compressed is found too."),
    "sonar_topic": (topics.SONAR, "The side-scan's waterfall Image topic."),
    "port_topic": (topics.PORT, "The port side's pings."),
    "starboard_topic": (topics.STARBOARD, "The starboard side's pings."),
    "pings_topic": (topics.PINGS, "Pings that hold both sides."),
    "range_topic": (topics.RANGE, "The slant range of pings that do not tell it."),
    "altitude_topic": (topics.ALTITUDE, "The altimeter."),
    "odom_topic": (topics.ODOMETRY, "The vehicle's Odometry."),
    "fix_topic": (topics.FIX, "Its NavSatFix, where there is no odometry."),
    "imu_topic": (topics.IMU, "The Imu that gives the fix a heading."),
}
ARGUMENTS = {
    **INPUTS,
    "camera": ("true", "Run enhancer_node."),
    "sonar": ("true", "Run sonar_node."),
    "model": ("", "The camera model or bundle. Empty: the parameter file's."),
    "sonar_model": ("", "The sonar model or bundle. Empty: the parameter file's."),
    "backend": ("", "auto, tensorrt, cuda or cpu. Empty: the parameter file's."),
    "params_file": (str(CONFIG / "auv_pipeline.yaml"), "The nodes' parameters."),
    "namespace": ("", "The namespace of the nodes and of relative topics."),
    "use_sim_time": ("false", "Follow /clock."),
    "respawn": ("true", "Start a processing node again if it ends."),
    "replay": ("", "A bag, video, XTF file, picture or folder to play on the input topics."),
    "rviz": ("false", "Show the pipeline in RViz."),
    "fixed_frame": ("", "RViz's frame. Empty: odom, or sonar_enu with an XTF or a fix_topic."),
}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_actions)])


def _actions(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    camera, sonar, rviz, sim_time, respawn = (
        coerce_to_type(given[name], bool)
        for name in ("camera", "sonar", "rviz", "use_sim_time", "respawn")
    )
    params_file = Path(given["params_file"]).expanduser()
    namespace = posixpath.join(given.get("ros_namespace") or "", given["namespace"])
    inputs = [(topic, given[name]) for name, (topic, _) in INPUTS.items()]

    def node(executable: str, **texts: str) -> Node:
        texts = {key: text for key, text in texts.items() if text}
        check_settings(executable, params_file, namespace, texts)
        # Typed, or a folder named 2024 would become a number.
        chosen = {key: ParameterValue(text, value_type=str) for key, text in texts.items()}
        return Node(
            package="uie_ros",
            executable=executable,
            # Without both, the arguments would join a file's `/**` section, and lose to the next.
            name=executable,
            namespace=given["namespace"],
            parameters=[str(params_file), {"use_sim_time": sim_time, **chosen}],
            remappings=inputs,
            output="screen",
            respawn=respawn and executable != "replay_node",
            respawn_delay=1.0,
        )

    settings = profile_settings(context.environment)
    actions: list[Any] = [SetEnvironmentVariable(*setting) for setting in settings.items()]
    if camera:
        actions.append(node("enhancer_node", model=given["model"], backend=given["backend"]))
    if sonar:
        actions.append(node("sonar_node", model=given["sonar_model"], backend=given["backend"]))
    if given["replay"]:
        kind = "" if camera == sonar else "camera" if camera else "sonar"
        actions.append(node("replay_node", source=given["replay"], kind=kind))
    if rviz:
        has_fix = given["replay"].lower().endswith(".xtf") or given["fix_topic"] != topics.FIX
        frame = given["fixed_frame"] or (topics.FIX_FRAME if has_fix else "odom")
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=given["namespace"] or None,
                arguments=["-d", str(CONFIG / "auv_pipeline.rviz"), "-f", frame],
                parameters=[{"use_sim_time": sim_time}],
                remappings=[
                    *inputs,
                    (topics.ENHANCED, topics.enhanced_beside(given["camera_topic"])),
                ],
            )
        )
    return actions
