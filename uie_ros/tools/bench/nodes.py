"""`uie bench` through the nodes: round trips over DDS, beside those of a bare relay."""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Image

from uie_ros.camera.grid import Rgb
from uie_ros.io.drafts import scratch_folder
from uie_ros.messages import topics
from uie_ros.messages.images import image_fields
from uie_ros.tools.bench.calls import SLOW_METHODS, SMALL, Plan, Row, peak_mb, resized
from uie_ros.tools.processes import isolated_node, node_process

SECONDS = 10
SETTLE_S = 0.7  # discovery is not mutual at once
PATIENCE_S = 2.0
CAMERA, WATERFALLS = (topics.CAMERA, topics.ENHANCED), (topics.SONAR, topics.LABELS)


class _Load(NamedTuple):
    name: str
    pictures: Sequence[Rgb]
    ends: tuple[str, str]  # the topics in and out
    rate_hz: float
    total: int


def time_nodes(plan: Plan) -> Iterator[Row]:
    with scratch_folder() as scratch, isolated_node("bench", scratch) as node:
        for executable, load, runs in _cases(plan):
            relay_ms, _ = _round_trips(node, scratch, "relay_node", {}, load._replace(ends=CAMERA))
            for run in runs:
                sonar = {"model": plan.sonar_model, "method": run}
                settings = sonar if executable == "sonar_node" else {"model": run}
                ours_ms, note = _round_trips(node, scratch, executable, settings, load)
                case = f"{executable} {load.name} at {load.rate_hz:g} Hz, {run}"
                yield Row(case, ours_ms, "a bare relay", relay_ms, note)


def _cases(plan: Plan) -> Iterator[tuple[str, _Load, Sequence[str]]]:
    for size in ("VGA", "1080p"):
        load = _Load(size, resized(plan.frames, size), CAMERA, 30, 30 * SECONDS)
        yield "enhancer_node", load, plan.models
    for size, pictures, methods in plan.sonar_cases():
        for method in methods:
            pace = (0.05, 2) if method in SLOW_METHODS else (10, 30) if size == SMALL else (1, 5)
            yield "sonar_node", _Load(size, pictures, WATERFALLS, *pace), [method]
    if "fcn" in plan.methods:
        pings, ends = [row[None] for row in pictures[0]], (topics.PINGS, topics.LABELS)
        yield "sonar_node", _Load("pings of 2048", pings, ends, 20, 20 * SECONDS), ["fcn"]


def _round_trips(
    node: Node, scratch: Path, name: str, settings: Mapping[str, Any], load: _Load
) -> tuple[float | None, str]:
    """The median in milliseconds, and what else was seen."""
    namespace, sent, trips = f"/b{uuid.uuid4().hex[:8]}", list[float](), list[float]()
    messages = [Image(**image_fields(picture)) for picture in load.pictures]
    publisher = node.create_publisher(Image, f"{namespace}/{load.ends[0]}", 10)
    subscription = node.create_subscription(
        Image,
        f"{namespace}/{load.ends[1]}",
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
        for index in range(load.total):
            message = messages[index % len(messages)]
            message.header.stamp = node.get_clock().now().to_msg()
            message.header.frame_id = str(index)
            sent.append(time.monotonic())
            publisher.publish(message)
            spin_until(started + (index + 1) / load.rate_hz, index + 1 if load.rate_hz <= 1 else -1)
        spin_until(time.monotonic() + PATIENCE_S, load.total)
        peak = peak_mb(Path(f"/proc/{child.process.pid}/status").read_text())
    node.destroy_publisher(publisher)
    node.destroy_subscription(subscription)
    note = (
        f"{len(trips)} of {load.total} came back; ready in {start_up_s:.1f} s; peak {peak:.0f} MB"
    )
    return 1000 * float(np.median(trips)) if trips else None, note
