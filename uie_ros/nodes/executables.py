"""The nodes' entry points. Imports take a second, during which Ctrl-C must leave no traceback."""

from contextlib import suppress
from functools import partial
from importlib import import_module

from uie_ros.nodes.interrupts import interrupt_deferred


def execute(name: str) -> None:
    with suppress(KeyboardInterrupt):
        with interrupt_deferred():
            module = import_module(f"uie_ros.nodes.{name}")
        module.main()


enhancer_node = partial(execute, "enhancer_node")
sonar_node = partial(execute, "sonar_node")
replay_node = partial(execute, "replay_node")
