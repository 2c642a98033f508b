"""`uie process`: a recording as a bag, with the results that the nodes would have published."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from uie_ros.io.exports.bag import write_bag
from uie_ros.io.formats import open_recording
from uie_ros.io.recording import Recording
from uie_ros.messages import topics
from uie_ros.messages.definitions import Record, Topic
from uie_ros.messages.frames import FrameDecoder, is_video_packet
from uie_ros.messages.images import Frame, Message, image_fields, jpeg_fields
from uie_ros.offline.batch import in_order
from uie_ros.offline.origins import ORIGIN, check_bag_output, origin_of
from uie_ros.parameters import JPEG_QUALITY, STORAGE, Settings
from uie_ros.pipeline.camera import CameraStage
from uie_ros.pipeline.sonar import OUTPUT_TYPES, Output, SonarStage
from uie_ros.progress import report
from uie_ros.runtime.threads import thread_count

BATCH_BYTES = 2**20  # small messages go to the writer together: a hand-over costs more than one
BATCH_MESSAGES = 1000
MOST_CODECS = 4
# The rolling pictures take 2 MB each, so a bag gets fewer than a viewer. They still overlap.
PICTURE_EVERY = 128  # pings

Results = Future[list[Record]]
Batch = list[Record | Results]


class Outcome(NamedTuple):
    kept: int  # of the original messages
    added: dict[str, int]  # messages, by topic
    problems: list[str]
    sonars: list[dict[str, str]]  # the topics that fed each


class _Threads(NamedTuple):
    """A step waits only for the step before, which has threads of its own, so none can jam."""

    decoding: ThreadPoolExecutor
    encoding: ThreadPoolExecutor
    video: ThreadPoolExecutor  # from here on one thread each, which keeps the work in order
    camera: ThreadPoolExecutor
    sonar: ThreadPoolExecutor
    writing: ThreadPoolExecutor
    checking: ThreadPoolExecutor


class _Camera:
    """The camera stage, with the codecs on threads beside it."""

    def __init__(self, source: Recording, topic: str, output: str, threads: _Threads) -> None:
        self.inputs, self._source, self._threads = [topic], source, threads
        self._is_raw = source.types[topic] == topics.IMAGE
        packed = output + topics.COMPRESSED, topics.COMPRESSED_IMAGE
        self._output = Topic.standard(*(output, topics.IMAGE) if self._is_raw else packed)
        self._decoder = FrameDecoder(partial(source.problems.skip, topic))
        self._stage = CameraStage(source.settings.changed(threads=1))

    def submit(self, message: Message) -> Results:
        pool = self._threads.video if is_video_packet(message.content) else self._threads.decoding
        return self._after(pool.submit(self._decoded, message))

    def finish(self) -> Results:
        return self._after(self._threads.video.submit(self._decoder.flush))

    def _after(self, decoding: Future[list[Frame]]) -> Results:
        enhancing = self._threads.camera.submit(lambda: [*map(self._stage, decoding.result())])
        return self._threads.encoding.submit(lambda: [*map(self._encoded, enhancing.result())])

    def _decoded(self, message: Message) -> list[Frame]:
        with self._source.problems.skipping(message.topic):
            return self._decoder(message.content, message.time_ns)
        return []

    def _encoded(self, frame: Frame) -> Record:
        rgb, settings = frame.picture, self._source.settings
        fields = image_fields(rgb) if self._is_raw else jpeg_fields(rgb, settings[JPEG_QUALITY])
        return self._output.record(frame.time_ns, {"header": frame.header, **fields})


class _Sonar:
    """The sonar stage, on the bag's clock. `prefix` replaces `sonar` in the outputs' names."""

    def __init__(
        self, source: Recording, inputs: dict[str, str], prefix: str, threads: _Threads
    ) -> None:
        self.inputs = {topic: name for name, topic in inputs.items()}
        self._source, self._thread, self._time_ns = source, threads.sonar, 0
        self._stage = SonarStage(source.settings.changed(threads=1), picture_every=PICTURE_EVERY)
        self._outputs = {
            name: Topic.standard(prefix + name.removeprefix("sonar"), kind)
            for name, kind in OUTPUT_TYPES.items()
        }

    def submit(self, message: Message) -> Results:
        return self._thread.submit(self._take, message)

    def finish(self) -> Results:
        return self._thread.submit(lambda: self._records(self._stage.finish()))

    def _take(self, message: Message) -> list[Record]:
        self._time_ns = message.time_ns
        outputs = self._stage.tick(now_s := message.time_ns / 1e9)
        with self._source.problems.skipping(message.topic):
            outputs += self._stage.take(self.inputs[message.topic], message.content, now_s)
        return self._records(outputs)

    def _records(self, outputs: Iterable[Output]) -> list[Record]:
        return [self._outputs[name].record(self._time_ns, fields) for name, fields in outputs]


def process_recording(
    source: Path,
    output: Path,
    settings: Settings | None = None,
    *,
    overwrite: bool = False,
    codecs: int = 0,
) -> Outcome:
    check_bag_output(output, source, overwrite=overwrite)
    with open_recording(source, settings) as recording, ExitStack() as stack:
        recording.packs_frames, codecs = True, min(thread_count(codecs), MOST_CODECS)
        originals, records, total = recording.as_bag()
        threads = _Threads(*map(ThreadPoolExecutor, (codecs, codecs, 1, 1, 1, 1, 1)))
        stages = list(_stages(recording, own := {topic.name for topic in originals}, threads))
        writer = stack.enter_context(
            write_bag(output, recording.settings[STORAGE], recording.is_compressed)
        )
        for pool in reversed(threads):  # they end before the writer does
            stack.callback(pool.shutdown, cancel_futures=True)
        origin = threads.checking.submit(origin_of, source, recording.settings)
        for topic in originals:
            writer.declare(topic)
        written: Counter[str] = Counter()

        def write(batch: Batch) -> int:
            for item in batch:
                for record in item.result() if isinstance(item, Future) else [item]:
                    writer.add(record)
                    written[record.topic.name] += 1
            return sum(not isinstance(item, Future) for item in batch)

        kept, batches = 0, _batches(recording, records, stages)
        for done in in_order(
            (threads.writing.submit(write, one) for one in batches), 2 * codecs + 2
        ):
            report(kept := kept + done, total)
        if not (added := {name: number for name, number in written.items() if name not in own}):
            raise recording.refusal("gave no results")
        writer.set_custom_data(ORIGIN, origin.result())
        sonars = [one.inputs for one in recording.sonars]
        return Outcome(kept, added, recording.problems.take(), sonars)


def _stages(recording: Recording, names: set[str], threads: _Threads) -> Iterator[_Camera | _Sonar]:
    taken = set(map(topics.without_transport, names))
    for topic in (camera.inputs[topics.CAMERA] for camera in recording.cameras):
        base = topics.without_transport(topic)
        # A node cannot know that `image` has no `image_raw` beside it to share a name with.
        is_alone = base.endswith("/image") and f"{base}_raw" not in taken
        taken.add(output := _unused(topics.enhanced_beside(base + "_raw" * is_alone), taken))
        yield _Camera(recording, topic, output, threads)
    leaves = tuple(name.removeprefix("sonar") for name in OUTPUT_TYPES)
    taken = {name.rpartition("/")[0] for name in taken if name.endswith(leaves)}
    for inputs in (sonar.inputs for sonar in recording.sonars):
        namespace = next(iter(inputs.values())).rpartition("/sonar/")[0]
        taken.add(prefix := _unused(f"{namespace}/sonar", taken))
        yield _Sonar(recording, inputs, prefix, threads)


def _unused(name: str, taken: set[str]) -> str:
    """A dive may hold the vehicle's own results, which stay as they are."""
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(one for one in names if one not in taken)


def _batches(
    recording: Recording, records: Iterable[Record], stages: Sequence[_Camera | _Sonar]
) -> Iterator[Batch]:
    """The original messages, each followed by the promise of its results."""
    batch: Batch = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.cdr)
        if takers := [stage for stage in stages if record.topic.name in stage.inputs]:
            with recording.problems.skipping(record.topic.name):
                message = record.decoded()
                batch += [stage.submit(message) for stage in takers]
        is_frame = any(isinstance(stage, _Camera) for stage in takers)
        if is_frame or size > BATCH_BYTES or len(batch) > BATCH_MESSAGES:
            yield batch
            batch, size = [], 0
    yield batch + [stage.finish() for stage in stages]
