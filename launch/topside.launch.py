"""RViz alone, on the previews and contacts. It pulls no full-size picture over the tether."""

from typing import Any

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription
from uie_ros.messages import topics
from uie_ros.nodes.dds import CONFIG
from uie_ros.nodes.launching import TOPSIDE, check_arguments


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=argument.default, description=argument.help)
        for name, argument in TOPSIDE.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_rviz)])


def _rviz(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    preview = topics.enhanced_beside(given["camera_topic"], topics.CAMERA_PREVIEW)
    names = topics.CAMERA_PREVIEW, preview
    return [
        *(LogInfo(msg=text) for text in check_arguments(__file__, TOPSIDE, given, ())),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"] or None,
            arguments=["-d", str(CONFIG / "topside.rviz"), "-f", given["fixed_frame"]],
            # Versions of image_transport differ in which of the two names they remap.
            remappings=[names, tuple(name.removesuffix(topics.COMPRESSED) for name in names)],
        ),
    ]
