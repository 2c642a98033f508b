"""The threads of `uie process`."""

from concurrent.futures import Future, ThreadPoolExecutor

from uie_ros.io.bags.bag import Record

Results = Future[list[Record]]


class Lanes:
    """A step waits only for the step before, which has threads of its own, so none can jam."""

    def __init__(self, codecs: int) -> None:
        self.decoding, self.encoding = (ThreadPoolExecutor(codecs) for _ in range(2))
        # One thread each, which keeps their work in order.
        self.video, self.camera, self.sonar, self.writing, self.checking = (
            ThreadPoolExecutor(1) for _ in range(5)
        )

    def close(self) -> None:
        for lane in vars(self).values():
            lane.shutdown(cancel_futures=True)
