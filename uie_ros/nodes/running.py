"""Starting and stopping a node, and declaring its parameters."""

import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Any

import rclpy
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.logging import get_logger, get_logging_directory
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions, install_signal_handlers

from uie_ros.errors import InputError
from uie_ros.nodes import parameter_files
from uie_ros.parameters import NODES, Parameter, Settings

AT_EXIT = ExitStack()  # what the process's one node has to close, latest first


def run(make_node: Callable[[], Node], work: Callable[[Any], None] = rclpy.spin) -> None:
    """Run until Ctrl-C."""
    _init()
    with AT_EXIT:
        AT_EXIT.callback(rclpy.try_shutdown)
        node = make_node()
        install_signal_handlers(SignalHandlerOptions.ALL)  # which wake it from its wait
        work(node)


def _init() -> None:
    no_log = ""
    try:
        (folder := get_logging_directory()).mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:
        no_log = f"no log file is kept ({error}): set ROS_LOG_DIR to a folder that can be written"
    arguments = [*sys.argv, "--ros-args", "--disable-external-lib-logs"] if no_log else None
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:
        raise parameter_files.refusal(error) from None
    if no_log:
        get_logger("uie_ros").warning(no_log)


class ConfiguredNode(Node):
    """A node with its declared parameters, whose log also takes the package's own."""

    def __init__(self, name: str) -> None:
        warnings = parameter_files.check(name, sys.argv, {})
        super().__init__(name)
        AT_EXIT.callback(self.destroy_node)
        self._declared = {parameter.name: parameter for parameter in NODES[name]}
        self.settings = Settings()
        for one in NODES[name]:
            declared = self.declare_parameter(one.name, one.default, _describe(one))
            self.settings.update({one.key: declared.value})
        for warning in warnings:
            self.get_logger().warning(warning)
        self.add_on_set_parameters_callback(self._check_changes)
        logging.getLogger("uie_ros").addHandler(_LogHandler(self.get_logger()))
        logging.getLogger("uie_ros").setLevel(logging.INFO)

    def _check_changes(self, changes: list[Any]) -> SetParametersResult:
        ours = (one for one in changes if one.name in self._declared)
        try:
            self.settings.update({self._declared[one.name].key: one.value for one in ours})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _describe(parameter: Parameter[Any]) -> ParameterDescriptor:
    # Dynamic typing lets `strength:=1` stand for 1.0; `check` still holds the type.
    descriptor = ParameterDescriptor(
        description=parameter.help,
        additional_constraints=parameter.allowed,
        read_only=not parameter.live,
        dynamic_typing=True,
    )
    if parameter.bounds:
        low, high = map(type(parameter.default), parameter.bounds)
        if isinstance(parameter.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor


class _LogHandler(logging.Handler):
    def __init__(self, ros_logger: Any) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line that logs, so these cannot be one call.
        if record.levelno >= logging.WARNING:
            self._ros_logger.warning(record.getMessage())
        else:
            self._ros_logger.info(record.getMessage())
