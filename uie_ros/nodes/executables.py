"""The nodes' entry points. Imports take a second, during which Ctrl-C must leave no traceback."""

from functools import partial
from importlib import import_module

from uie_ros.interrupts import ending_promptly

GRACE_S = 1.5  # to tell the other nodes that it leaves


def execute(name: str) -> None:
    with ending_promptly(GRACE_S, code=0):
        import_module(f"uie_ros.nodes.{name}").main()


enhancer_node = partial(execute, "enhancer_node")
sonar_node = partial(execute, "sonar_node")
replay_node = partial(execute, "replay_node")
