"""sensor_msgs' picture encodings."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError


class Encoding(NamedTuple):
    kind: str  # NumPy's name for one value
    values: int  # to a pixel, in the first plane
    to_rgb: int | None = None
    planes: float = 1  # rows of data to a row of the picture


def _family(name: str, values: int, to_rgb: int | None = None) -> dict[str, Encoding]:
    return {f"{name}{8 * size}": Encoding(f"u{size}", values, to_rgb) for size in (1, 2)}


ENCODINGS = {
    **_family("rgb", 3),
    **_family("bgr", 3, cv2.COLOR_BGR2RGB),
    **_family("rgba", 4, cv2.COLOR_RGBA2RGB),
    **_family("bgra", 4, cv2.COLOR_BGRA2RGB),
    **_family("mono", 1),
    # ROS names a mosaic by its first row, and OpenCV by its second row's middle.
    **_family("bayer_rggb", 1, cv2.COLOR_BayerBG2RGB),
    **_family("bayer_bggr", 1, cv2.COLOR_BayerRG2RGB),
    **_family("bayer_gbrg", 1, cv2.COLOR_BayerGR2RGB),
    **_family("bayer_grbg", 1, cv2.COLOR_BayerGB2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), Encoding("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Encoding("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV12, 1.5),
    "nv21": Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV21, 1.5),
    # OpenCV's own types are by custom BGR.
    "8UC1": Encoding("u1", 1),
    "8UC3": Encoding("u1", 3, cv2.COLOR_BGR2RGB),
    "8UC4": Encoding("u1", 4, cv2.COLOR_BGRA2RGB),
}
# From a camera these are depth maps; from a sonar, echoes.
MEASUREMENTS = {
    "16UC1": Encoding("u2", 1),
    "16SC1": Encoding("i2", 1),
    "32SC1": Encoding("i4", 1),
    "32FC1": Encoding("f4", 1),
    "64FC1": Encoding("f8", 1),
}


def decode_raw(image: Any) -> NDArray[Any]:
    """Grey or RGB from an Image, at its own depth. It may share the message's memory."""
    name, height, width, size = image.encoding, image.height, image.width, len(image.data)
    if not (encoding := ENCODINGS.get(name) or MEASUREMENTS.get(name)):
        raise InputError(f"the encoding '{name}' is not one of {', '.join(ENCODINGS)}")
    kind = np.dtype((">" if image.is_bigendian else "<") + encoding.kind)
    row_size, rows = width * encoding.values * kind.itemsize, int(height * encoding.planes)
    step = image.step or row_size
    refusal = f"{size} bytes do not make a {width}x{height} {name} image with step {step}"
    if not height or not width or step < row_size or size != rows * step:
        raise InputError(refusal)
    octets = np.frombuffer(image.data, np.uint8).reshape(rows, step)[:, :row_size]
    values = octets.view(kind).astype(encoding.kind, copy=False)
    picture = values if encoding.values == 1 else values.reshape(rows, width, -1)
    try:
        return picture if encoding.to_rgb is None else cv2.cvtColor(picture, encoding.to_rgb)
    except cv2.error:  # odd sides, where pixels share their colour
        raise InputError(refusal) from None
