"""Pictures in ROS messages. Fields are read by name, so any library's message classes will do."""

import array
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.encodings import ENCODINGS, MEASUREMENTS, decode_raw
from uie_ros.io.images import decode_image, encode_image

DEPTH_FORMATS = ("16UC1", "32FC1")


def picture_of(message: Any) -> NDArray[Any]:
    """A camera's grey or RGB, from an Image or a CompressedImage."""
    name = message.encoding if hasattr(message, "encoding") else message.format
    if name in MEASUREMENTS or name.startswith(DEPTH_FORMATS) or "compressedDepth" in name:
        raise InputError(f"the format '{name}' is a depth map, not a picture")
    picture = echoes_of(message)
    # image_transport compresses a mosaic as it is, and names its pattern first.
    pattern = name.partition(";")[0].strip()
    to_rgb = ENCODINGS[pattern].to_rgb if pattern in ENCODINGS and "bayer" in pattern else None
    return cv2.cvtColor(picture, to_rgb) if to_rgb and picture.ndim == 2 else picture


def echoes_of(message: Any) -> NDArray[Any]:
    """The same from a sonar, in samples of any kind. It may share the message's memory."""
    # A CompressedImage's format is often wrong.
    return decode_raw(message) if hasattr(message, "encoding") else decode_image(message.data)


def image_fields(picture: NDArray[Any]) -> dict[str, Any]:
    """All of an Image but its header, from 8-bit grey or RGB, or from float32."""
    return image_layout(picture) | {"data": octets(np.ascontiguousarray(picture))}


def image_layout(picture: NDArray[Any]) -> dict[str, Any]:
    height, width = picture.shape[:2]
    encoding = (
        "rgb8" if picture.ndim == 3 else {"uint8": "mono8", "float32": "32FC1"}[picture.dtype.name]
    )
    return {"height": height, "width": width, "encoding": encoding, "step": picture[0].nbytes}


def jpeg_fields(rgb: NDArray[np.uint8], quality: int) -> dict[str, Any]:
    """All of a CompressedImage but its header, in image_transport's wording."""
    data = octets(encode_image(rgb, ".jpg", quality))
    return {"format": "rgb8; jpeg compressed bgr8", "data": data}


def seconds_of(header: Any) -> float:
    return header.stamp.sec + header.stamp.nanosec / 1e9


def octets(buffer: Any) -> "array.array[int]":
    """Humble checks any other sequence byte by byte, which takes over a second a frame."""
    data = array.array("B")
    data.frombytes(memoryview(buffer).cast("B"))
    return data
