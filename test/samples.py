"""Synthetic inputs that many tests share."""

from functools import cache

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from uie_ros.messages.images import image_fields
from uie_ros.simulation.dive import camera_frames


@cache
def _legs():
    return dict(zip(("blue", "green", "dark"), camera_frames(3, (640, 360)), strict=True))


def frame(water="blue", size=None):
    return cv2.resize(_legs()[water], size) if size else _legs()[water].copy()


def noise(shape, mean, deviation, seed=0):
    return (
        np.random.default_rng(seed).normal(mean, deviation, shape).round().clip(0, 255).astype("u1")
    )


def gap(first, second):
    """The largest difference, in grey levels."""
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).max()


def image(picture, second=1, **changes):
    header = Header(stamp=Time(sec=second, nanosec=7), frame_id="bow")
    return Image(header=header, **image_fields(picture) | changes)
