"""Listening to a node's input and output, and pairing them by stamp."""

import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import Image

from uie_ros.io.images import as_rgb
from uie_ros.io.messages import picture_of, seconds_of
from uie_ros.live.pictures import Picture

UNPAIRED = 60  # messages kept while their partner may still come


class Watch:
    def __init__(
        self, node: Node, before: str, after: str, show: Callable[[float, Picture, Picture], None]
    ) -> None:
        self.inputs = self.pairs = 0
        self._counts_pairs = True
        self._before, self._after, self._show = before, after, show
        self._waiting: OrderedDict[tuple[str, float], Image] = OrderedDict()
        self._first_at = self._last_at = 0.0
        for topic in (before, after):
            node.create_subscription(Image, topic, partial(self._on_image, topic), UNPAIRED)

    @property
    def rate_hz(self) -> float:
        return (self.pairs - 1) / (self._last_at - self._first_at) if self.pairs > 1 else 0.0

    def count_rows(self, node: Node, topic: str, sent: int) -> None:
        """Count these results in place of the pairs, which then only serve to be shown."""
        self.inputs, self._counts_pairs = sent, False
        node.create_subscription(Image, topic, lambda _: self._count(), 1000)

    def _count(self) -> None:
        self._last_at = time.monotonic()
        self._first_at = self._first_at or self._last_at
        self.pairs += 1

    def _on_image(self, topic: str, message: Image) -> None:
        self.inputs += self._counts_pairs and topic == self._before
        stamp = seconds_of(message.header)
        partner = self._waiting.pop(
            (self._after if topic == self._before else self._before, stamp), None
        )
        if partner is None:
            self._waiting[topic, stamp] = message
            if len(self._waiting) > UNPAIRED:
                self._waiting.popitem(last=False)
            return
        if self._counts_pairs:
            self._count()
        before, after = (message, partner) if topic == self._before else (partner, message)
        self._show(stamp, as_rgb(picture_of(before)), as_rgb(picture_of(after)))
