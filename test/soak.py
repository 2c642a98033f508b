"""Both nodes under load and faults: `python test/soak.py [MINUTES]`. docs/speed.md quotes it."""

import itertools
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import rclpy
from faults import bad_frames, odd_frames, stalling_subscriber
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from samples import image, image_content
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from sonar_samples import survey

from uie_ros.messages import topics
from uie_ros.simulation.dive import camera_frames
from uie_ros.tools.processes import isolated_node, node_process

SIZE, FAULT_EVERY_S = (1280, 720), 20
PREVIEWS = (topics.CAMERA_PREVIEW, topics.SONAR_PREVIEW)
STALLS = {
    "frozen subscriber": ((topics.ENHANCED, topics.OVERLAY, *PREVIEWS), True),
    "frozen preview subscriber": (PREVIEWS, True),
    "stuck preview subscriber": (PREVIEWS, False),
}
FAULTS = ("none", "garbage", "changes", "new publisher", "burst", *STALLS, "range")


class Tally:
    def __init__(self, node, topic, kind, qos):
        self.count = self.bytes = self.longest_gap_s = self.last_s = 0
        node.create_subscription(kind, topic, self.take, qos, raw=True)

    def take(self, data):
        now = time.monotonic()
        self.longest_gap_s, self.last_s = max(self.longest_gap_s, now - (self.last_s or now)), now
        self.count, self.bytes = self.count + 1, self.bytes + len(data)


class Mission:
    def __init__(self, node):
        self.node, self.frames_sent, self.pings_sent = node, 0, 0
        self.frames = [image(frame) for frame in camera_frames(6, SIZE)]
        pings = survey(pings=400, samples=1024, range_m=40, rate_hz=20)[0]
        self.rows = [np.r_[p.port.samples[::-1], p.starboard.samples].astype("f4") for p in pings]
        self.camera = node.create_publisher(Image, topics.CAMERA, 5)
        self.sonar = node.create_publisher(Image, topics.PINGS, 1000)
        self.odometry = node.create_publisher(Odometry, topics.ODOMETRY, 100)
        self.policies = itertools.cycle([ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE])
        self.faulty = {"garbage": bad_frames(SIZE), "changes": odd_frames(SIZE)}
        self.stall, self.every = ExitStack(), 1

    def send_frame(self):
        message = self.frames[self.frames_sent // 90 % len(self.frames)]
        message.header.stamp = self.node.get_clock().now().to_msg()
        self.camera.publish(message)
        self.frames_sent += 1

    def send_ping(self):
        ping, place = (
            Image(**image_content(self.rows[self.pings_sent % 400][None, :: self.every])),
            Odometry(),
        )
        ping.header.stamp = place.header.stamp = self.node.get_clock().now().to_msg()
        place.pose.pose.position.x = 0.075 * self.pings_sent
        self.odometry.publish(place)
        self.sonar.publish(ping)
        self.pings_sent += 1

    def inject(self, fault):
        self.stall.close()
        if fault in ("garbage", "changes"):
            for message in self.faulty[fault]:
                self.camera.publish(message)
                time.sleep(0.02)
            self.sonar.publish(Image(height=1, width=9, encoding="mono8", data=b"cut"))
        elif fault == "new publisher":
            self.node.destroy_publisher(self.camera)
            qos = QoSProfile(depth=5, reliability=next(self.policies))
            self.camera = self.node.create_publisher(Image, topics.CAMERA, qos)
        elif fault == "burst":
            for _ in range(50):
                self.camera.publish(self.frames[0])
                self.send_ping()
        elif fault == "range":
            self.every = 3 - self.every
        elif fault in STALLS:
            heard, whole = STALLS[fault]
            self.stall.enter_context(stalling_subscriber(*heard, whole=whole))


def soak(minutes, node, children):
    mission, faults, memory = Mission(node), itertools.cycle(FAULTS), []
    kinds = {
        topics.ENHANCED: (Image, 5),
        topics.LABELS: (Image, 1000),
        topics.CONTACTS: (PointCloud2, 100),
    }
    kinds |= dict.fromkeys(PREVIEWS, (CompressedImage, qos_profile_sensor_data))
    tallies = {topic: Tally(node, topic, *kind) for topic, kind in kinds.items()}
    while not (mission.camera.get_subscription_count() and mission.sonar.get_subscription_count()):
        rclpy.spin_once(node, timeout_sec=0.1)
    time.sleep(2)

    def weigh():
        # Each node's own memory, then with the libraries and the shared memory that it has touched.
        sizes = [psutil.Process(one.process.pid).memory_info() for one in children]
        memory.append([mb / 2**20 for one in sizes for mb in (one.rss - one.shared, one.rss)])
        print(f"minute {len(memory)}: {np.round(memory[-1])} MB", flush=True)

    spans = []  # each fault, with the time and the frames so far

    def inject():
        spans.append((fault := next(faults), time.monotonic(), tallies[topics.ENHANCED].count))
        mission.inject(fault)

    timers = [
        node.create_timer(1 / 30, mission.send_frame),
        node.create_timer(1 / 20, mission.send_ping),
        node.create_timer(FAULT_EVERY_S, inject),
        node.create_timer(60, weigh),
    ]
    with mission.stall:
        while len(memory) < minutes and not any(child.has_ended() for child in children):
            rclpy.spin_once(node, timeout_sec=0.1)
    for timer in timers:
        timer.cancel()
    gaps = {topic: tally.longest_gap_s for topic, tally in tallies.items()}
    end = time.monotonic() + 3
    while time.monotonic() < end:
        rclpy.spin_once(node, timeout_sec=0.1)
    for topic, sent in (
        (topics.ENHANCED, mission.frames_sent),
        (topics.LABELS, mission.pings_sent),
    ):
        print(f"{topic}: {tallies[topic].count} of {sent}; longest gap {gaps[topic]:.2f} s")
    for fault in FAULTS:
        during = [np.subtract(b[1:], a[1:]) for a, b in itertools.pairwise(spans) if a[0] == fault]
        if during:
            seconds, frames = np.sum(during, 0)
            print(f"  {fault}: {frames / seconds:.1f} Hz")
    print(f"contact messages: {tallies[topics.CONTACTS].count}")
    megabits = sum(tallies[one].bytes for one in PREVIEWS) / 125_000
    print(f"previews: {megabits / 60 / minutes:.2f} Mbit/s")
    if minutes > 5:
        for end in (np.min, np.max):
            print(f"{end.__name__} over minute 5's: {np.round(end(memory[4:], 0) / memory[4], 3)}")


if __name__ == "__main__":
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rig = stack.enter_context(isolated_node("soak", scratch))
        nodes = {"enhancer_node": {}, "sonar_node": {"range_m": 40}}
        started = [stack.enter_context(node_process(*one, scratch)) for one in nodes.items()]
        soak(int(sys.argv[1]) if sys.argv[1:] else 30, rig, started)
