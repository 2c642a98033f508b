"""`uie bench` through the nodes: round trips over DDS, beside those of a bare relay."""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from numpy.typing import NDArray
from rclpy.node import Node
from sensor_msgs.msg import Image

from uie_ros.io.drafts import scratch_folder
from uie_ros.messages import topics
from uie_ros.messages.images import image_fields
from uie_ros.tools.bench.calls import SLOW_METHODS, Row, peak_mb, resized, sonar_inputs
from uie_ros.tools.processes import isolated_node, node_process

SECONDS = 10
SETTLE_S = 0.7  # discovery is not mutual at once
PATIENCE_S = 2.0
CAMERA, WATERFALLS = (topics.CAMERA, topics.ENHANCED), (topics.SONAR, topics.LABELS)


@dataclass(frozen=True)
class _Load:
    name: str
    pictures: Sequence[NDArray[np.uint8]]
    rate_hz: float
    count: int


def time_nodes(
    models: Sequence[str], sonar_model: str, methods: Sequence[str], frames: list[NDArray[np.uint8]]
) -> Iterator[Row]:
    with (
        scratch_folder() as scratch,
        isolated_node("bench", scratch) as node,
    ):

        def rows(
            load: _Load, executable: str, ends: Sequence[str], runs: Mapping[str, Any]
        ) -> Iterator[Row]:
            relay_ms, _ = _round_trips(node, scratch, "relay_node", {}, CAMERA, load)
            for run, settings in runs.items():
                ours_ms, note = _round_trips(node, scratch, executable, settings, ends, load)
                case = f"{executable} {load.name} at {load.rate_hz:g} Hz, {run}"
                yield Row(case, ours_ms, "a bare relay", relay_ms, note)

        for size in ("VGA", "1080p"):
            load = _Load(size, resized(frames, size), 30, 30 * SECONDS)
            yield from rows(load, "enhancer_node", CAMERA, {one: {"model": one} for one in models})
        sonar = {one: {"model": sonar_model, "method": one} for one in methods}
        for index, (size, pictures) in enumerate(sonar_inputs().items()):
            for method in (one for one in methods if not (index and one in SLOW_METHODS)):
                is_slow = method in SLOW_METHODS
                load = _Load(
                    size, pictures, *((0.05, 2) if is_slow else (1, 5) if index else (10, 30))
                )
                yield from rows(load, "sonar_node", WATERFALLS, {method: sonar[method]})
        if "fcn" in methods:
            pings = [row[None] for row in sonar_inputs()["2048x512"][0]]
            load = _Load("pings of 2048", pings, 20, 20 * SECONDS)
            yield from rows(
                load, "sonar_node", (topics.PINGS, topics.LABELS), {"fcn": sonar["fcn"]}
            )


def _round_trips(
    node: Node,
    scratch: Path,
    name: str,
    settings: Mapping[str, Any],
    ends: Sequence[str],
    load: _Load,
) -> tuple[float | None, str]:
    """The median in milliseconds, and what else was seen."""
    namespace, sent, trips = f"/b{uuid.uuid4().hex[:8]}", list[float](), list[float]()
    messages = [Image(**image_fields(picture)) for picture in load.pictures]
    publisher = node.create_publisher(Image, f"{namespace}/{ends[0]}", 10)
    subscription = node.create_subscription(
        Image,
        f"{namespace}/{ends[1]}",
        lambda result: trips.append(time.monotonic() - sent[int(result.header.frame_id)]),
        100,
    )

    def spin_until(deadline: float, wanted: int = -1) -> None:
        while (left_s := deadline - time.monotonic()) > 0 and len(trips) != wanted:
            rclpy.spin_once(node, timeout_sec=left_s)

    launched = time.monotonic()
    with node_process(name, settings, scratch, ["-r", f"__ns:={namespace}"]) as child:
        while not (publisher.get_subscription_count() or child.has_ended()):
            rclpy.spin_once(node, timeout_sec=0.01)
        start_up_s = time.monotonic() - launched
        spin_until(started := time.monotonic() + SETTLE_S)
        for index in range(load.count):
            message = messages[index % len(messages)]
            message.header.stamp, message.header.frame_id = (
                node.get_clock().now().to_msg(),
                str(index),
            )
            sent.append(time.monotonic())
            publisher.publish(message)
            spin_until(started + (index + 1) / load.rate_hz, index + 1 if load.rate_hz <= 1 else -1)
        spin_until(time.monotonic() + PATIENCE_S, load.count)
        peak = peak_mb(Path(f"/proc/{child.process.pid}/status").read_text())
    node.destroy_publisher(publisher)
    node.destroy_subscription(subscription)
    note = (
        f"{len(trips)} of {load.count} came back; ready in {start_up_s:.1f} s; peak {peak:.0f} MB"
    )
    return 1000 * float(np.median(trips)) if trips else None, note
