"""Starting and stopping a node, and declaring its parameters."""

import logging
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions, install_signal_handlers

from uie_ros.errors import InputError, UieError
from uie_ros.nodes.interrupts import interrupt_deferred
from uie_ros.parameters import Parameter


def run(make_node: Callable[[], Node], work: Callable[[Any], None] = rclpy.spin) -> None:
    """Run until Ctrl-C. A fault of the user's ends the process with one line."""
    node = None
    try:
        with interrupt_deferred():
            _init()
            node = make_node()
        install_signal_handlers(SignalHandlerOptions.ALL)
        work(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except (UieError, OSError) as error:
        sys.exit(f"error: {error}")
    except Exception:
        if rclpy.ok():  # otherwise a call was cut short by the shutdown
            raise
    finally:
        # At a terminal, both the terminal and launch send Ctrl-C.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()


def _init() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rclpy has no public name for these
        cause = " ".join(str(error).split())
        raise InputError(f"check the arguments after --ros-args: {cause}") from None


class ConfiguredNode(Node):
    """A node with the given parameters, whose log also takes the package's own."""

    def __init__(self, name: str, declared: Sequence[Parameter[Any]], **options: Any) -> None:
        super().__init__(name, **options)
        self._declared = {parameter.name: parameter for parameter in declared}
        for parameter in declared:
            try:
                self.declare_parameter(parameter.name, parameter.default, _describe(parameter))
            except ParameterException as error:
                raise InputError(f"{parameter.name} must be {parameter.allowed}") from error
            self.setting(parameter)
        # Only a warning: a `/**` section may hold other nodes' parameters.
        for name in self._parameter_overrides.keys() - self._parameters.keys():
            if "." not in name:
                known = ", ".join(self._declared)
                self.get_logger().warning(f"there is no parameter '{name}': choose from {known}")
        self.add_on_set_parameters_callback(self._check_changes)
        self._log_handler = _LogHandler(self.get_logger())
        logging.getLogger("uie_ros").addHandler(self._log_handler)
        logging.getLogger("uie_ros").setLevel(logging.INFO)

    def setting(self, parameter: Parameter[Any]) -> Any:
        return parameter.check(self.get_parameter(parameter.name).value)

    def destroy_node(self) -> None:
        logging.getLogger("uie_ros").removeHandler(self._log_handler)
        super().destroy_node()

    def _check_changes(self, changes: list[Any]) -> SetParametersResult:
        try:
            for change in changes:
                if change.name in self._declared:
                    self._declared[change.name].check(change.value)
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
