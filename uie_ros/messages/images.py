"""Pictures in ROS messages. Fields are read by name, so any library's message classes will do."""

import array
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.codecs.pixels import as_grey
from uie_ros.codecs.stills import check_pixels, decode_image, encode_image
from uie_ros.errors import InputError

DEPTH_FORMATS = ("16UC1", "32FC1")
# BT.601 at video levels, as OpenCV has it for the other YUV forms.
YUV_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])


class Message(NamedTuple):
    topic: str
    type_name: str
    time_ns: int  # when it was recorded
    content: Any  # an object with its fields, or a dict of them


class Frame(NamedTuple):
    time_ns: int  # when it was recorded, or arrived
    header: Any  # of its message
    picture: NDArray[Any]
    stamp_s: float | None  # when it was taken; None for a picture that stands alone

    @classmethod
    def at(cls, time_s: float, picture: NDArray[Any]) -> "Frame":
        """Of a file, which has one clock and no headers."""
        return cls(round(time_s * 1e9), None, picture, time_s)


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
    """All of an Image but its header. Deeper samples than 8 bits go as one plane of floats."""
    if picture.dtype != np.uint8:
        picture = as_grey(picture).astype(np.float32, copy=False)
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


def time_fields(time_ns: int) -> dict[str, int]:
    return dict(zip(("sec", "nanosec"), divmod(time_ns, 10**9), strict=True))


def header_fields(stamp_ns: int, frame_id: str) -> dict[str, Any]:
    return {"stamp": time_fields(stamp_ns), "frame_id": frame_id}


def seconds_of(header: Any) -> float:
    return header.stamp.sec + header.stamp.nanosec / 1e9


def octets(buffer: Any) -> "array.array[int]":
    """Humble checks any other sequence byte by byte, which takes over a second a frame."""
    data = array.array("B")
    data.frombytes(memoryview(buffer).cast("B"))
    return data


class Encoding(NamedTuple):
    kind: str  # NumPy's name for one value
    values: int  # to a pixel, in the first plane
    to_rgb: int | None = None
    chroma: int = 0  # where colour has a plane of its own: how many rows share one of its rows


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
    "nv12": Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV12, 2),
    "nv21": Encoding("u1", 1, cv2.COLOR_YUV2RGB_NV21, 2),
    "nv24": Encoding("u1", 1, None, 1),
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
    check_pixels(width, height)
    kind = np.dtype((">" if image.is_bigendian else "<") + encoding.kind)
    row_size = width * encoding.values * kind.itemsize
    step = image.step or row_size
    refusal = InputError(
        f"{size} bytes do not make a {width}x{height} {name} image with step {step}"
    )
    if encoding.chroma and size == height * step:  # the driver spread both planes over `step`
        step = width
    if not height or not width or step < row_size or size < height * step:
        raise refusal
    octets, rest = np.split(np.frombuffer(image.data, np.uint8), [height * step])
    rows = octets.reshape(height, step)[:, :row_size]
    if encoding.chroma:
        colour_rows, colour_size = -(-height // encoding.chroma), 2 * -(-width // encoding.chroma)
        if len(rest) % colour_rows or len(rest) < colour_rows * colour_size:
            raise refusal
        return _of_planes(rows, rest.reshape(colour_rows, -1)[:, :colour_size], encoding.to_rgb)
    if len(rest):
        raise refusal
    values = (rows if kind.itemsize == 1 else rows.view(kind)).astype(encoding.kind, copy=False)
    picture = values if encoding.values == 1 else values.reshape(height, width, -1)
    if encoding.values == 2 and width % 2:  # the last pixel borrows the half that it lacks
        picture = np.pad(picture, [(0, 0), (0, 1), (0, 0)], "reflect")
    return picture if encoding.to_rgb is None else cv2.cvtColor(picture, encoding.to_rgb)[:, :width]


def _of_planes(light: NDArray[Any], colour: NDArray[Any], to_rgb: int | None) -> NDArray[Any]:
    height, width = light.shape
    if to_rgb is None:
        yuv = np.dstack([np.maximum(light, 16), colour.reshape(height, width, 2)])
        return cv2.transform(yuv, np.c_[YUV_TO_RGB, -YUV_TO_RGB @ (16, 128, 128)])
    even = np.pad(light, [(0, height % 2), (0, width % 2)], "edge")
    return cv2.cvtColor(np.vstack([even, colour]), to_rgb)[:height, :width]
