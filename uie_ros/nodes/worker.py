"""A bounded queue, and the thread that works through it."""

import logging
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from uie_ros.errors import explained

OVERTAKEN = "overtaken by newer input"
MOST_CAUSES = 32

logger = logging.getLogger(__name__)


class Worker:
    """When too many of a kind wait, the oldest of that kind goes. No message can end the thread."""

    def __init__(self, process: Callable[[Any], None]) -> None:
        self.received = self.processed = 0
        self.busy_s = self.latency_s = 0.0  # totals; the latter from each arrival
        self._busy_since: float | None = None
        self._process = process
        self._queue: deque[Any] = deque()
        self._waiting: Counter[str] = Counter()
        self._chore: Callable[[], None] | None = None
        self._drops: Counter[str] = Counter()
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, message: Any, depth: int = 1, kind: str = "") -> None:
        with self._changed:
            self.received += 1
            if self._waiting[kind] >= depth:
                self._take(next(at for at, job in enumerate(self._queue) if job[0] == kind))
                self.drop(OVERTAKEN)
            self._queue.append((kind, message, time.monotonic()))
            self._waiting[kind] += 1
            self._changed.notify()

    def when_idle(self, chore: Callable[[], None]) -> None:
        """Have the thread call `chore` once, when no message waits."""
        with self._changed:
            self._chore = chore
            self._changed.notify()

    def waiting(self) -> int:
        return len(self._queue)

    def busy_for_s(self) -> float:
        """With the message in hand."""
        return time.monotonic() - since if (since := self._busy_since) else 0

    def drops(self) -> dict[str, int]:
        with self._changed:
            return dict(self._drops)

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _take(self, index: int) -> tuple[Any, float]:
        kind, message, arrived = self._queue[index]
        del self._queue[index]
        self._waiting[kind] -= 1
        return message, arrived

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._chore or self._stopping)
                if self._stopping:
                    return
                chore, self._chore = None if self._queue else self._chore, None
                message, arrived = (None, 0.0) if chore else self._take(0)
            started = self._busy_since = time.monotonic()
            try:
                chore() if chore else self._process(message)
            except Exception as error:
                self.drop(explained(error) or repr(error))
            else:
                if not chore:
                    self.busy_s += time.monotonic() - started
                    self.latency_s += time.monotonic() - arrived
                    self.processed += 1
            self._busy_since = None

    def drop(self, cause: str, count: int = 1) -> None:
        kind = re.sub(r"\b\d[\dx]*\b", "N", cause)  # sizes differ from one bad frame to the next
        with self._changed:
            if kind not in self._drops and len(self._drops) >= MOST_CAUSES:
                kind = "other causes"
            if kind not in self._drops and not self._stopping:
                logger.warning("dropped a frame: %s. /diagnostics counts any more like it", cause)
            self._drops[kind] += count
