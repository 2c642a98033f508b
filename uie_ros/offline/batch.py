"""Jobs on several threads at once."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from uie_ros.errors import InputError
from uie_ros.progress import report
from uie_ros.runtime.threads import thread_count

Result = TypeVar("Result")

MOST_AT_ONCE = 4  # each holds a few copies of its picture

logger = logging.getLogger(__name__)


def for_each(paths: Sequence[Path], job: Callable[[Path], None]) -> None:
    """Several at once, since the codecs take most of the time. A bad file fails alone."""
    failures = 0
    pool = ThreadPoolExecutor(thread_count(MOST_AT_ONCE))
    try:
        for done, future in enumerate([pool.submit(job, path) for path in paths], 1):
            try:
                future.result()
            except InputError as error:
                if len(paths) == 1:
                    raise
                logger.warning("%s", error)
                failures += 1
            report(done, len(paths))
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        written = len(paths) - failures
        raise InputError(f"{failures} of {len(paths)} files failed (see above); {written} written")


def in_order(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """Their results. At most `ahead` more are started before each is taken, which bounds memory."""
    waiting: deque[Future[Result]] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)
