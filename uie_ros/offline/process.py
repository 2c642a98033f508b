"""`uie process`: a copy of a bag, with the results that the nodes would have published."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

from uie_ros.io.bags.bag import Bag, Record
from uie_ros.io.bags.roles import Roles, Sonar, find_roles, refusal, without_transport
from uie_ros.io.exports.bag import BagWriter, write_bag
from uie_ros.messages.topics import enhanced_beside
from uie_ros.offline.bag_outputs import ORIGIN, check_bag_output, origin_of
from uie_ros.offline.batch import Report, unreported
from uie_ros.offline.camera_lane import CameraLane
from uie_ros.offline.lanes import Lanes, Results
from uie_ros.offline.settings import Settings
from uie_ros.offline.sonar_lane import SonarLane
from uie_ros.pipeline.sonar import OUTPUT_TYPES
from uie_ros.runtime.threads import thread_count

BATCH_BYTES = 2**20  # small messages go to the writer together: a hand-over costs more than one
BATCH_MESSAGES = 1000
MOST_CODECS = 4

Batch = list[Record | Results]
Stage = CameraLane | SonarLane


class Outcome(NamedTuple):
    kept: int  # of the original messages
    added: dict[str, int]  # messages, by topic
    problems: list[str]
    sonars: list[Sonar]  # the topics that fed each


def process_bag(
    source: Path,
    output: Path,
    settings: Settings = Settings(),  # noqa: B008
    *,
    overwrite: bool = False,
    threads: int = 0,
    report: Report = unreported,
) -> Outcome:
    check_bag_output(output, source, overwrite=overwrite)
    with ExitStack() as stack:
        bag = stack.enter_context(closing(Bag(source, settings.msg_folders)))
        roles = find_roles(bag, settings.cameras, settings.sonars)
        if not roles.cameras and not roles.sonars:
            raise refusal(bag, roles)
        lanes = Lanes(codecs := min(thread_count(threads), MOST_CODECS))
        stages = list(_stages(bag, roles, settings, lanes))
        writer = stack.enter_context(write_bag(output, settings.storage, bag.is_compressed))
        stack.callback(lanes.close)  # before the writer
        origin = lanes.checking.submit(origin_of, source, settings)
        for topic in bag.topics:
            if topic.type.is_ros:
                writer.declare(topic)
        written = _write(writer, _batches(bag, stages, report), lanes, depth=2 * codecs + 2)
        own = {topic.name for topic in bag.topics}
        added = {name: number for name, number in written.items() if name not in own}
        if not added:
            raise refusal(bag, roles, "gave no results")
        writer.set_custom_data(ORIGIN, origin.result())
        return Outcome(
            written.total() - sum(added.values()),
            added,
            roles.faults() + bag.problems(),
            roles.sonars,
        )


def _stages(bag: Bag, roles: Roles, settings: Settings, lanes: Lanes) -> Iterator[Stage]:
    taken = {without_transport(topic.name) for topic in bag.topics}
    for topic in roles.cameras:
        taken.add(output := _unused(enhanced_beside(topic), taken))
        yield CameraLane(bag, topic, output, settings.enhancer(1), settings.jpeg_quality, lanes)
    leaves = tuple(name.removeprefix("sonar") for name in OUTPUT_TYPES)
    taken = {name.rpartition("/")[0] for name in taken if name.endswith(leaves)}
    for sonar in roles.sonars:
        namespace = next(iter(sonar.values())).rpartition("/sonar/")[0]
        taken.add(prefix := _unused(f"{namespace}/sonar", taken))
        yield SonarLane(bag, sonar, prefix, settings, lanes)


def _unused(name: str, taken: set[str]) -> str:
    """A dive may hold the vehicle's own results, which stay as they are."""
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(one for one in names if one not in taken)


def _batches(bag: Bag, stages: Sequence[Stage], report: Report) -> Iterator[Batch]:
    """The original messages, each followed by the promise of its results."""
    takers = {topic: [one for one in stages if topic.name in one.inputs] for topic in bag.topics}
    frames = {name for one in stages if isinstance(one, CameraLane) for name in one.inputs}
    batch: Batch = []
    size = 0
    for done, record in enumerate(bag.records(), 1):
        batch.append(record)
        size += len(record.cdr)
        if takers[record.topic]:
            with bag.skipping(record.topic.name):
                message = record.decoded()
                batch += [stage.submit(message) for stage in takers[record.topic]]
        if record.topic.name in frames or size > BATCH_BYTES or len(batch) > BATCH_MESSAGES:
            yield batch
            batch, size = [], 0
            report(done, bag.count)
    yield batch + [stage.finish() for stage in stages]


def _write(writer: BagWriter, batches: Iterable[Batch], lanes: Lanes, depth: int) -> Counter[str]:
    """Reading runs at most `depth` batches ahead of writing, which bounds the memory."""
    written: Counter[str] = Counter()

    def write(batch: Batch) -> None:
        for item in batch:
            for record in item.result() if isinstance(item, Future) else [item]:
                writer.add(record)
                written[record.topic.name] += 1

    waiting: deque[Future[None]] = deque()
    for batch in batches:
        waiting.append(lanes.writing.submit(write, batch))
        if len(waiting) > depth:
            waiting.popleft().result()
    for future in waiting:
        future.result()
    return written
