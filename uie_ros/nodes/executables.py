"""The nodes' entry points. Imports take a second, during which Ctrl-C must leave no traceback."""

from contextlib import suppress
from functools import partial
from importlib import import_module


def execute(name: str) -> None:
    with suppress(KeyboardInterrupt):
        import_module(f"uie_ros.nodes.{name}").main()


enhancer_node = partial(execute, "enhancer_node")
sonar_node = partial(execute, "sonar_node")
replay_node = partial(execute, "replay_node")
