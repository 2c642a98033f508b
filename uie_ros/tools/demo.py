"""`uie demo`: recordings played through the real nodes, on this machine only."""

import logging
import tempfile
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image

from uie_ros.codecs.pixels import as_rgb
from uie_ros.errors import InputError, UieError
from uie_ros.io.bags.files import is_bag
from uie_ros.io.drafts import check_outputs
from uie_ros.io.recordings import Recording, kind_of
from uie_ros.io.sonar_sources import is_xtf
from uie_ros.messages import topics
from uie_ros.messages.images import picture_of, seconds_of
from uie_ros.offline.batch import Report, unreported
from uie_ros.simulation.dive import write_dive
from uie_ros.tools.before_after import Picture, as_last_picture, as_sheet, as_video
from uie_ros.tools.processes import NodeProcess, isolated_node, node_process

QUIET_S = 2.0  # after the replay, with no result, before the rest counts as dropped
UNPAIRED = 60  # messages kept while their partner may still come

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    kind: str
    path: Path
    sent: int
    received: int
    rate_hz: float
    backend: str
    frame_ms: float  # the node's own time for one frame


@dataclass(frozen=True)
class _Stage:
    node: str
    before: str
    after: str
    still_hz: float
    file: str
    record: Callable[[Path, int], Any]


STAGES = {
    "camera": _Stage("enhancer_node", topics.CAMERA, topics.ENHANCED, 2.0, "camera.mp4", as_video),
    "pings": _Stage(
        "sonar_node", topics.WATERFALL, topics.OVERLAY, 1.0, "pings.png", as_last_picture
    ),
    "sonar": _Stage("sonar_node", topics.SONAR, topics.OVERLAY, 10.0, "sonar.png", as_sheet),
}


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


def run_demo(
    files: Sequence[Path], kind: str, folder: Path, backend: str, report: Report = unreported
) -> list[Outcome]:
    """Play `files`, or a generated dive if there are none, and write the results to `folder`."""
    with tempfile.TemporaryDirectory(prefix="uie_demo") as name, ExitStack() as running:
        scratch = Path(name)
        if not files:
            logger.info("generating a dive")
            files, kind = write_dive(scratch), "auto"
        sources: dict[str, list[Path]] = {}
        lengths: Counter[str] = Counter()
        inputs: list[Path] = []
        for file in files:
            for stage_name, length in _lengths(file, kind, inputs).items():
                sources.setdefault(stage_name, []).append(file)
                lengths[stage_name] += length
        if {"pings", "sonar"} <= sources.keys():
            raise InputError("give recordings of pings or waterfall pictures, not both")
        outputs = {kind: folder / f"before_after_{STAGES[kind].file}" for kind in sources}
        check_outputs(outputs.values(), inputs, overwrite=True)

        node = running.enter_context(isolated_node("demo", scratch))
        health = _follow_diagnostics(node)
        watches, workers = {}, []
        logger.info("starting the nodes; the first start compiles their kernels")
        for kind, length in lengths.items():
            stage = STAGES[kind]
            show = running.enter_context(stage.record(outputs[kind], length))
            watches[kind] = Watch(node, stage.before, stage.after, show)
            if kind == "pings":
                watches[kind].count_rows(node, topics.LABELS, length)
            worker = node_process(stage.node, {"backend": backend}, scratch)
            workers.append(running.enter_context(worker))
        _spin_until(node, workers, lambda: len(health) == len(workers))

        replays = []
        for kind, paths in sources.items():
            names = [str(path.absolute()) for path in paths]
            settings = {"source": names, "kind": kind, "still_hz": STAGES[kind].still_hz}
            settings["subscribers"] = 2  # the node, and the watch on it
            if kind == "pings":
                settings = {"source": names, "kind": "sonar"}
            replay = node_process(
                "replay_node", settings, scratch, ["-r", f"__node:={kind}_replay"]
            )
            replays.append(running.enter_context(replay))
        finished = _finished(replays, list(watches.values()), lengths.total(), report)
        _spin_until(node, workers, finished)
        return [_outcome(kind, outputs[kind], watches[kind], health) for kind in sources]


def _lengths(file: Path, kind: str, inputs: list[Path]) -> dict[str, int]:
    """The frames or pings that a file holds for each stage. `inputs` takes the files it reads."""
    if is_xtf(file):
        from uie_ros.io.xtf import XtfReader

        return {"pings": XtfReader(file).length}
    if is_bag(file):
        from uie_ros.io.bags.playlist import bag_lengths

        return bag_lengths(file, kind)
    recording = Recording([file], 1)
    inputs += recording.files
    return {kind_of(file) if kind == "auto" else kind: recording.length}


def _follow_diagnostics(node: Node) -> dict[str, dict[str, str]]:
    latest: dict[str, dict[str, str]] = {}

    def keep(message: DiagnosticArray) -> None:
        for status in message.status:
            latest[status.name.lstrip("/")] = {pair.key: pair.value for pair in status.values}

    node.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
    return latest


def _spin_until(node: Node, workers: list[NodeProcess], done: Callable[[], bool]) -> None:
    while not done():
        if any(worker.has_ended() for worker in workers):
            raise UieError("a node stopped before the end")
        rclpy.spin_once(node, timeout_sec=0.05)


def _finished(
    replays: list[NodeProcess], watches: list[Watch], total: int, report: Report
) -> Callable[[], bool]:
    pairs, active_at = 0, time.monotonic()

    def finished() -> bool:
        nonlocal pairs, active_at
        playing = [replay for replay in replays if not replay.has_ended()]
        before, pairs = pairs, sum(watch.pairs for watch in watches)
        if playing or pairs > before:
            active_at = time.monotonic()
        report(pairs, total)
        return time.monotonic() - active_at > QUIET_S

    return finished


def _outcome(kind: str, path: Path, watch: Watch, health: dict[str, dict[str, str]]) -> Outcome:
    if not watch.pairs:
        raise UieError(f"{STAGES[kind].node} gave no result: run `uie doctor`")
    facts = health[STAGES[kind].node]
    frame_ms = float(facts["mean time a frame (ms)"])
    return Outcome(kind, path, watch.inputs, watch.pairs, watch.rate_hz, facts["backend"], frame_ms)
