"""Synthetic inputs that many tests share. No table or encoder of the package shapes a message."""

import array
from functools import cache

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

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
    return Image(header=header, **image_content(picture) | changes)


def image_content(picture):
    """All of an Image but its header."""
    grey = "32FC1" if picture.dtype == np.float32 else "mono8"
    return {
        "height": picture.shape[0],
        "width": picture.shape[1],
        "encoding": "rgb8" if picture.ndim == 3 else grey,
        "step": picture[0].nbytes,
        "data": array.array("B", picture.tobytes()),
    }


def encoded(picture, suffix, quality=95):
    stored = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, stored, options)[1].tobytes()


def jpeg_image(picture, quality, **fields):
    data = array.array("B", encoded(picture, ".jpg", quality))
    return CompressedImage(format="rgb8; jpeg compressed bgr8", data=data, **fields)


def filled(message, fields):
    """Sets an rclpy message's fields, from nested dicts. A field that it lacks is an error."""
    for name, value in fields.items():
        if isinstance(value, dict):
            filled(getattr(message, name), value)
        else:
            setattr(message, name, value)
    return message


def odometry_at(pose, header):
    """A level vehicle. ROS counts yaw from east to the left, and a heading runs from north."""
    half_yaw = (np.pi / 2 - pose.heading_rad) / 2
    position = {"x": float(pose.east), "y": float(pose.north), "z": float(pose.up_m or 0)}
    orientation = {"z": float(np.sin(half_yaw)), "w": float(np.cos(half_yaw))}
    place = {"position": position, "orientation": orientation}
    return filled(Odometry(), {"header": header, "pose": {"pose": place}})
