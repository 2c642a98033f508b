"""The camera enhancer and the sonar segmenter, with an optional replay and RViz."""

import posixpath
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
)
from launch.utilities.type_utils import coerce_to_type
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription
from uie_ros.messages import topics
from uie_ros.nodes.dds import CONFIG, profile_settings
from uie_ros.nodes.launching import (
    CAMERA,
    INPUTS,
    PIPELINE,
    REPLAY,
    RVIZ,
    SONAR,
    check_arguments,
    node_settings,
)


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=argument.default, description=argument.help)
        for name, argument in PIPELINE.items()
    ]
    # In a group, or our defaults would become those of a parent's arguments of the same names.
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=_actions)])])


def _actions(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    camera, sonar, rviz, respawn = (
        coerce_to_type(given[name], bool) for name in ("camera", "sonar", "rviz", "respawn")
    )
    switches = {CAMERA: camera, SONAR: sonar, REPLAY: given["replay"], RVIZ: rviz}
    run = [node for node, is_run in switches.items() if is_run]
    actions = [LogInfo(msg=text) for text in check_arguments(__file__, PIPELINE, given, run)]
    actions += [
        SetEnvironmentVariable(*one) for one in profile_settings(context.environment).items()
    ]
    if camera != sonar:
        given["kind"] = given["kind"] or ("camera" if camera else "sonar")
    params_file = Path(given["params_file"]).expanduser()
    namespace = posixpath.join(given.get("ros_namespace") or "", given["namespace"])
    sim_time = {name: coerce_to_type(given[name], bool) for name in ["use_sim_time"] if given[name]}
    remappings = [(argument.default, given[name]) for name, argument in INPUTS.items()]
    if given["enhanced_topic"]:
        remappings.append((topics.ENHANCED, given["enhanced_topic"]))

    def node(executable: str) -> Node:
        settings = node_settings(executable, given, params_file, namespace)
        # Typed, or launch would read the text as YAML again.
        texts = {
            k: ParameterValue(v, value_type=str) for k, v in settings.items() if type(v) is str
        }
        return Node(
            package="uie_ros",
            executable=executable,
            # Without both, the arguments would join a file's `/**` section, and lose to the next.
            name=executable,
            namespace=given["namespace"],
            parameters=[str(params_file), sim_time | settings | texts],
            remappings=remappings,
            output="screen",
            respawn=respawn and executable != REPLAY,
            respawn_delay=1.0,
        )

    actions += [node(executable) for executable in run if executable != RVIZ]
    if rviz:
        has_fix = given["replay"].lower().endswith(".xtf") or given["fix_topic"] != topics.FIX
        frame = given["fixed_frame"] or (topics.FIX_FRAME if has_fix else "odom")
        enhanced = given["enhanced_topic"] or topics.enhanced_beside(given["camera_topic"])
        actions.append(
            Node(
                package=RVIZ,
                executable=RVIZ,
                namespace=given["namespace"] or None,
                arguments=["-d", str(CONFIG / "auv_pipeline.rviz"), "-f", frame],
                parameters=[sim_time],
                remappings=[*remappings, (topics.ENHANCED, enhanced)],
            )
        )
    return actions
