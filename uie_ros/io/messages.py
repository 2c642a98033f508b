"""Pictures in ROS messages. Fields are read by name, so any library's message classes will do."""

import array
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.images import decode_image, encode_image

# Each encoding's channels, and whether blue comes first. OpenCV's own type is by custom BGR.
ENCODINGS = {
    "rgb8": (3, False),
    "bgr8": (3, True),
    "8UC3": (3, True),
    "mono8": (1, False),
    "8UC1": (1, False),
}


def picture_of(message: Any) -> NDArray[Any]:
    """Grey or RGB, from an Image or a CompressedImage. It may share the message's memory."""
    if not hasattr(message, "encoding"):
        if "compressedDepth" in message.format or message.format.startswith(("16UC1", "32FC1")):
            raise InputError(f"the format '{message.format}' is a depth map, not a picture")
        return decode_image(message.data)  # the rest of the format is often wrong
    if message.encoding not in ENCODINGS:
        raise InputError(f"the encoding '{message.encoding}' is not one of {', '.join(ENCODINGS)}")
    channels, blue_first = ENCODINGS[message.encoding]
    height, width, size = message.height, message.width, len(message.data)
    step = message.step or width * channels
    if not height or not width or step < width * channels or size != height * step:
        raise InputError(
            f"{size} bytes do not make a {width}x{height} {message.encoding} image with step {step}"
        )
    rows = np.frombuffer(message.data, np.uint8).reshape(height, step)[:, : width * channels]
    picture = rows if channels == 1 else rows.reshape(height, width, channels)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if blue_first else picture


def image_fields(picture: NDArray[np.uint8]) -> dict[str, Any]:
    """All of an Image but its header."""
    height, width = picture.shape[:2]
    encoding = "mono8" if picture.ndim == 2 else "rgb8"
    data = _octets(np.ascontiguousarray(picture))
    return dict(height=height, width=width, encoding=encoding, step=len(data) // height, data=data)  # noqa: C408


def jpeg_fields(rgb: NDArray[np.uint8], quality: int) -> dict[str, Any]:
    """All of a CompressedImage but its header, in image_transport's wording."""
    data = _octets(encode_image(rgb, ".jpg", quality))
    return {"format": "rgb8; jpeg compressed bgr8", "data": data}


def seconds_of(header: Any) -> float:
    return header.stamp.sec + header.stamp.nanosec / 1e9


def _octets(buffer: Any) -> "array.array[int]":
    """Humble checks any other sequence byte by byte, which takes over a second a frame."""
    data = array.array("B")
    data.frombytes(memoryview(buffer).cast("B"))
    return data
