"""`uie demo`: recordings played through the real nodes, on this machine only."""

import logging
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

from uie_ros.camera.grid import Rgb
from uie_ros.codecs.pixels import as_rgb
from uie_ros.errors import InputError, UieError
from uie_ros.evaluation.before_after import as_last_picture, as_sheet, as_video
from uie_ros.io.drafts import check_outputs, scratch_folder
from uie_ros.io.formats import each_recording
from uie_ros.messages import topics
from uie_ros.messages.images import echoes_of, seconds_of
from uie_ros.parameters import BACKEND, Settings
from uie_ros.progress import report
from uie_ros.simulation.dive import write_dive
from uie_ros.sonar.maps.overlay import displayed
from uie_ros.tools.processes import NodeProcess, isolated_node, node_process

QUIET_S = 2.0  # after the replay, with no result, before the rest counts as dropped
SONAR_QUIET_S = 20.0  # the sonar drops nothing, so what it lacks is still on its way
UNPAIRED = 60  # messages kept while their partner may still come

logger = logging.getLogger(__name__)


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
        self, node: Node, before: str, after: str, show: Callable[[float, Rgb, Rgb], None]
    ) -> None:
        self.inputs = self.pairs = 0
        self._counts_pairs = True
        self._before, self.after, self._show = before, after, show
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
            (self.after if topic == self._before else self._before, stamp), None
        )
        if partner is None:
            self._waiting[topic, stamp] = message
            if len(self._waiting) > UNPAIRED:
                self._waiting.popitem(last=False)
            return
        if self._counts_pairs:
            self._count()
        before, after = (message, partner) if topic == self._before else (partner, message)
        shown = displayed(echoes_of(before)) if self._before == topics.SONAR else echoes_of(before)
        self._show(stamp, as_rgb(shown), as_rgb(echoes_of(after)))


def run_demo(files: Sequence[Path], folder: Path, settings: Settings) -> list[str]:
    """Play `files`, or a generated dive if there are none, and write the results to `folder`."""
    with scratch_folder() as scratch, ExitStack() as running:
        if not files:
            logger.info("generating a dive")
            files, settings = write_dive(scratch), settings.changed(kind="auto")
        sources: dict[str, list[Path]] = {}
        lengths: Counter[str] = Counter()
        inputs: list[Path] = []
        for recording in (one for file in files for one in each_recording(file, settings)):
            sonar = "pings" if recording.lines or recording.has_topics else "sonar"
            for kind, streams in (("camera", recording.cameras), (sonar, recording.sonars)):
                if streams:
                    sources.setdefault(kind, []).append(recording.path)
                    lengths[kind] += streams[0].length
                    inputs += getattr(streams[0], "files", None) or [recording.path]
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
            worker = node_process(stage.node, {"backend": settings[BACKEND]}, scratch)
            workers.append(running.enter_context(worker))
        _spin_until(node, workers, lambda: len(health) == len(workers))

        replays = []
        for kind, paths in sources.items():
            names = [str(path.absolute()) for path in paths]
            told: dict[str, Any] = {
                "source": names,
                "kind": "camera" if kind == "camera" else "sonar",
            }
            if kind != "pings":  # its subscribers are the node, and the watch on it
                told |= {"still_hz": STAGES[kind].still_hz, "subscribers": 2}
            replay = node_process("replay_node", told, scratch, ["-r", f"__node:={kind}_replay"])
            replays.append(running.enter_context(replay))
        finished = _finished(replays, list(watches.values()), lengths.total())
        _spin_until(node, workers, finished)
        return [_outcome(kind, outputs[kind], watches[kind], health) for kind in sources]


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


def _finished(replays: list[NodeProcess], watches: list[Watch], total: int) -> Callable[[], bool]:
    pairs, active_at = 0, time.monotonic()

    def finished() -> bool:
        nonlocal pairs, active_at
        playing = [replay for replay in replays if not replay.has_ended()]
        before, pairs = pairs, sum(watch.pairs for watch in watches)
        if playing or pairs > before:
            active_at = time.monotonic()
        report(pairs, total)
        is_owed = any(one.pairs < one.inputs and one.after != topics.ENHANCED for one in watches)
        return time.monotonic() - active_at > (SONAR_QUIET_S if is_owed else QUIET_S)

    return finished


def _outcome(kind: str, path: Path, watch: Watch, health: dict[str, dict[str, str]]) -> str:
    if not watch.pairs:
        raise UieError(f"{STAGES[kind].node} gave no result: run `uie doctor`")
    facts = health[STAGES[kind].node]
    rate = f", at {watch.rate_hz:.1f} Hz" if watch.rate_hz else ""
    return (
        f"{kind}: {watch.pairs} of {watch.inputs} frames came back{rate}; the node took "
        f"{facts['mean time a frame (ms)']} ms a frame on {facts['backend']}\n  {path.absolute()}"
    )
