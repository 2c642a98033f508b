"""How far a command has got. Like a log, it is told from anywhere, and shown if anyone listens."""

from collections.abc import Callable

listeners: list[Callable[[int, int | None], None]] = []


def report(done: int, total: int | None = None) -> None:
    """`total` may be an estimate."""
    for listener in listeners:
        listener(done, total and max(done, total))
