"""One sonar's way through `uie process`: `sonar_node`'s own stage, on the bag's clock."""

from collections.abc import Iterable

from uie_ros.io.bags.bag import Bag, Message, Record
from uie_ros.io.bags.roles import Sonar
from uie_ros.io.exports.bag import new_topic
from uie_ros.messages import topics
from uie_ros.messages.definitions import serialised
from uie_ros.offline.lanes import Lanes, Results
from uie_ros.offline.settings import Settings
from uie_ros.pipeline.sonar import OUTPUT_TYPES, Output, SonarStage

# The rolling pictures take 2 MB each, so a bag gets fewer than a viewer. They still overlap.
PICTURE_EVERY = 128  # pings


class SonarLane:
    """`prefix` takes the place of `sonar` in the outputs' names."""

    def __init__(
        self, bag: Bag, sonar: Sonar, prefix: str, settings: Settings, lanes: Lanes
    ) -> None:
        self.inputs = {topic: name for name, topic in sonar.items()}
        self._bag, self._lane = bag, lanes.sonar
        self._stage = SonarStage(settings.segmenter(1), settings.sonar, self._is_wanted)
        self._outputs = {
            name: new_topic(prefix + name.removeprefix("sonar"), kind)
            for name, kind in OUTPUT_TYPES.items()
        }
        self._time_ns, self._undrawn, self._draws = bag.start_ns, 0, True

    def submit(self, message: Message) -> Results:
        return self._lane.submit(self._take, message)

    def finish(self) -> Results:
        return self._lane.submit(self._finish)

    def _is_wanted(self, topic: str) -> bool:
        return self._draws or topic not in (topics.WATERFALL, topics.OVERLAY)

    def _take(self, message: Message) -> list[Record]:
        name, self._time_ns = self.inputs[message.topic], message.time_ns
        self._draws = True
        records = self._records(self._stage.tick(message.time_ns / 1e9))
        self._draws = self._stage.is_waterfall(name) or self._undrawn >= PICTURE_EVERY
        with self._bag.skipping(message.topic):
            records += self._records(self._stage.take(name, message.content, message.time_ns / 1e9))
        return records

    def _finish(self) -> list[Record]:
        self._draws = True
        return self._records(self._stage.finish())

    def _records(self, outputs: Iterable[Output]) -> list[Record]:
        records = []
        for name, fields in outputs:
            self._undrawn = 0 if name == topics.OVERLAY else self._undrawn + (name == topics.LABELS)
            topic = self._outputs[name]
            records.append(Record(topic, self._time_ns, serialised(topic.type.name, fields)))
        return records
