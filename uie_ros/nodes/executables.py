"""The nodes' entry points. Imports take a second, during which Ctrl-C must leave no traceback."""

import sys
from functools import partial
from importlib import import_module

from uie_ros.errors import explained
from uie_ros.interrupts import ending_promptly

GRACE_S = 1.5  # to tell the other nodes that it leaves


def execute(name: str) -> None:
    try:
        with ending_promptly(GRACE_S, code=0):
            import_module(f"uie_ros.nodes.{name}").main()
    except Exception as error:
        if cause := explained(error):
            sys.exit(f"error: {cause}")
        raise


enhancer_node = partial(execute, "enhancer_node")
sonar_node = partial(execute, "sonar_node")
replay_node = partial(execute, "replay_node")
