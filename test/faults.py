"""What goes wrong with a camera's messages, and a subscriber that stops reading."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from samples import frame, image

STALLING = """
import os, signal, sys, time, rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
rclpy.init()
node = rclpy.create_node("stalling")
def stall(_):
    os.kill(os.getpid(), signal.SIGSTOP) if sys.argv[1] else time.sleep(1e6)
for topic in sys.argv[2:]:
    kind, qos = (CompressedImage, qos_profile_sensor_data) if "preview" in topic else (Image, 10)
    node.create_subscription(kind, topic, stall, qos)
rclpy.spin(node)
"""


def bad_frames(size):
    whole = image(frame(size=size))
    garbage = np.random.default_rng(0).bytes(999)
    return [
        image(frame(size=size), data=whole.data[: len(whole.data) // 2]),
        image(frame(size=size), data=garbage),
        image(frame(size=size), encoding="\N{FISH}"),
        image(frame(size=size), width=2**31, height=2**31),
        image(frame(size=size), step=1),
    ]


def odd_frames(size):
    """Usable, but each unlike the last in size, encoding or stamp."""
    rgb = frame(size=size)
    deep = (rgb[..., 1].astype(">u2") << 4).view(np.uint8)
    return [
        image(rgb, 0),
        image(rgb, 0),
        image(frame(size=(33, 21)), 2_000_000_000),
        image(rgb[..., 1], 5, encoding="bayer_grbg8"),
        image(deep, 5, encoding="mono16", width=size[0], is_bigendian=1),
        image(frame(size=(1, 1)), 4),
    ]


@contextmanager
def stalling_subscriber(*topics, whole=True):
    """At its first message its whole process freezes, or its callback. It is killed at the end."""
    with subprocess.Popen([sys.executable, "-c", STALLING, "whole" * whole, *topics]) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGKILL)
