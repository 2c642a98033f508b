"""The sonar stage: side-scan in, and labels, pictures and contacts out."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

from uie_ros import parameters
from uie_ros.messages import topics
from uie_ros.messages.contacts import ContactMessages
from uie_ros.messages.feed import PingFeed
from uie_ros.messages.images import echoes_of, image_fields
from uie_ros.parameters import Settings
from uie_ros.sonar.contacts import Contact
from uie_ros.sonar.maps.overlay import RollingWaterfall, displayed, overlay
from uie_ros.sonar.segmenter import Segmented, Segmenter
from uie_ros.sonar.stream import LONGEST_GAP_S, Findings, SurveyLine

OUTPUT_TYPES = {
    **dict.fromkeys((topics.LABELS, topics.WATERFALL, topics.OVERLAY), topics.IMAGE),
    topics.CONTACTS: "sensor_msgs/msg/PointCloud2",
    topics.MARKERS: "visualization_msgs/msg/MarkerArray",
}
# When the input pauses, pings that have waited this long are labelled without their successors.
LONGEST_WAIT_S = 0.85
SHORTEST_PAUSE_S = 0.15
PICTURE_EVERY = 16  # pings

# A topic and its message's fields: numbers, text, dicts, lists, and the input's own header.
Output = tuple[str, dict[str, Any]]


class SonarStage:
    """It `take`s messages as they come, and gives the fields of its results. What a file holds
    whole goes to `examine` or a `new_line`.

    `is_wanted` says whether a picture topic is worth drawing. `now_s` is any steady clock.
    """

    def __init__(
        self,
        settings: Settings,
        is_wanted: Callable[[str], bool] = lambda topic: True,
        *,
        picture_every: int = PICTURE_EVERY,
        wait: bool = True,
    ) -> None:
        self._settings, self._is_wanted, self._picture_every = settings, is_wanted, picture_every
        self.segmenter = Segmenter(
            settings[parameters.METHOD],
            settings[parameters.SONAR_MODEL],
            settings[parameters.BACKEND],
            scale=settings[parameters.SCALE],
            threads=settings[parameters.THREADS],
            wait=wait,
        )
        self.new_line = self.segmenter.line
        self._rolling, self._contacts = RollingWaterfall(), ContactMessages()
        self._ids, self._undrawn = count(1), 0
        self._header: Any = None
        self._heard_s, self._pause_s, self._is_open = math.inf, 0.0, False
        self._is_flushed = False

    @cached_property
    def feed(self) -> PingFeed:
        return PingFeed(self._settings)

    @cached_property
    def _line(self) -> SurveyLine:
        return self.new_line(self.feed.navigation.locate, self.feed.navigation.is_awaited)

    def examine(self, waterfall: Any) -> Segmented:
        self.segmenter.layout = self._settings[parameters.LAYOUT]  # which pings have no use for
        return self.segmenter.examine(waterfall)

    def take(self, topic: str, message: Any, now_s: float) -> list[Output]:
        """`topic` is one of `topics.SONAR_INPUTS` or `topics.NAVIGATION`."""
        if topic == topics.SONAR and not self._settings[parameters.RESENT]:
            return list(self._of_picture(message))
        pings = self.feed.take(topic, message, now_s)
        if topic in topics.NAVIGATION:
            return []
        self._pause_s = max(min(now_s - self._heard_s, 5), 0.8 * self._pause_s)
        self._heard_s, self._is_open, self._is_flushed = now_s, True, False
        pings = [replace(ping, arrived_s=now_s) for ping in pings]
        return self._of_findings(self._line.push(pings), self._picture_every)

    def is_due(self, now_s: float) -> bool:
        """Whether `tick` may have something to give."""
        silence_s = now_s - self._heard_s
        if not self._is_open or silence_s < max(SHORTEST_PAUSE_S, 2.5 * self._pause_s):
            return False
        if self._is_flushed:
            return silence_s > LONGEST_GAP_S
        return silence_s > LONGEST_WAIT_S or now_s - self._line.waiting_since_s > LONGEST_WAIT_S

    def tick(self, now_s: float) -> list[Output]:
        """What has waited long enough, while no pings come."""
        if not self.is_due(now_s):
            return []
        if now_s - self._heard_s > LONGEST_GAP_S:
            return self.finish()
        self._is_flushed = True
        return self._drained(self._line.flush)

    def finish(self) -> list[Output]:
        self._is_open = False
        return self._drained(self._line.finish)

    def _of_picture(self, message: Any) -> Iterator[Output]:
        self._header = message.header
        segmented = self.examine(echoes_of(message))
        yield self._image(topics.LABELS, segmented.labels)
        yield from self._pictures(lambda: (displayed(segmented.samples), segmented.labels))
        yield from self._of_contacts(segmented.contacts())

    def _drained(self, end: Callable[[], Findings]) -> list[Output]:
        found = self._line.push(self.feed.release())
        found += end()
        return self._of_findings(found, 1)

    def _of_findings(self, found: Findings, picture_every: int) -> list[Output]:
        outputs = []
        for labelled in found.pings:
            self._header = labelled.ping.header
            self._rolling.add(labelled)
            outputs.append(self._image(topics.LABELS, labelled.row()[None]))
        self._undrawn += len(found.pings)
        if self._undrawn >= picture_every:
            outputs += self._pictures(self._rolling.pictures)
            self._undrawn = 0
        return [*outputs, *self._of_contacts(found.contacts)]

    def _pictures(self, draw: Callable[[], tuple[Any, Any]]) -> Iterator[Output]:
        if self._is_wanted(topics.WATERFALL) or self._is_wanted(topics.OVERLAY):
            grey, labels = draw()
            yield self._image(topics.WATERFALL, grey)
            if self._is_wanted(topics.OVERLAY):
                yield self._image(topics.OVERLAY, overlay(grey, labels))

    def _of_contacts(self, contacts: list[Contact]) -> Iterator[Output]:
        numbered = [replace(contact, id=next(self._ids)) for contact in contacts]
        for cloud in self._contacts.clouds(numbered, self._header):
            yield topics.CONTACTS, cloud
        for markers in self._contacts.markers(numbered, self._header):
            yield topics.MARKERS, markers

    def _image(self, topic: str, picture: Any) -> Output:
        return topic, {"header": self._header, **image_fields(picture)}
