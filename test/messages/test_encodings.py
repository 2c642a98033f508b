"""The decoder against cv_bridge: Debian's python3-cv-bridge, under the system's Python."""

import json
import subprocess

import numpy as np
import pytest
from samples import frame, gap
from sensor_msgs.msg import Image

from uie_ros.codecs.pixels import as_rgb
from uie_ros.messages.images import ENCODINGS, image_fields, jpeg_fields, picture_of

PYTHON = ["/usr/bin/python3", "-I", "-c"]
ORACLE = """
import json, sys, cv_bridge
from sensor_msgs.msg import CompressedImage, Image
bridge, results = cv_bridge.CvBridge(), []
for fields, wanted in json.load(sys.stdin):
    fields["data"] = bytes.fromhex(fields["data"])
    try:
        if "format" in fields:
            picture = bridge.compressed_imgmsg_to_cv2(CompressedImage(**fields), wanted)
        else:
            picture = bridge.imgmsg_to_cv2(Image(**fields), wanted)
        results.append(picture.tolist())
    except cv_bridge.CvBridgeError:
        results.append(None)
json.dump(results, sys.stdout)
"""
RGB = frame(size=(32, 18))


@pytest.fixture(scope="module")
def bridge():
    try:
        subprocess.run([*PYTHON, "import cv_bridge, sensor_msgs"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs Debian's python3-cv-bridge and python3-sensor-msgs")

    def convert(cases):
        text = json.dumps(
            [(fields | {"data": bytes(fields["data"]).hex()}, to) for fields, to in cases]
        )
        done = subprocess.run(
            [*PYTHON, ORACLE], input=text, text=True, capture_output=True, check=True
        )
        return [None if one is None else np.array(one) for one in json.loads(done.stdout)]

    return convert


def random_image(name, height, width, padding, is_bigendian):
    encoding = ENCODINGS[name]
    step = width * encoding.values * np.dtype(encoding.kind).itemsize + padding
    data = np.random.default_rng(0).bytes(height * step)
    return {
        "encoding": name,
        "height": height,
        "width": width,
        "step": step,
        "is_bigendian": is_bigendian,
        "data": data,
    }


def without_padding(fields, padding):
    """cv_bridge's Python takes padding only in whole pixels."""
    rows = np.frombuffer(fields["data"], np.uint8).reshape(fields["height"], -1)
    step = fields["step"] - padding
    return fields | {"step": step, "data": rows[:, :step].tobytes()}


def test_each_encoding_that_cv_bridge_reads_gives_its_picture(bridge):
    forms = [(8, 10, 0, 0), (7, 10, 5, 1), (7, 9, 4, 0)]
    cases = [
        (random_image(name, *form), form[2])
        for name, encoding in ENCODINGS.items()
        for form in forms
        if not encoding.chroma and not (encoding.values == 2 and form[1] % 2)
    ]
    theirs = bridge([(without_padding(*case), "rgb8") for case in cases])
    compared = set()
    for (fields, _), expected in zip(cases, theirs, strict=True):
        if expected is not None:
            compared.add(fields["encoding"])
            assert gap(as_rgb(picture_of(Image(**fields))), expected) <= 1, fields["encoding"]
    assert compared >= {
        name for name in ENCODINGS if name.startswith(("rgb", "bgr", "mono", "bayer"))
    } | {"yuv422"}


def test_cv_bridge_reads_all_that_is_published(bridge):
    colour, grey, jpeg = bridge(
        [
            (image_fields(RGB), "rgb8"),
            (image_fields(RGB[..., 0]), "mono8"),
            (jpeg_fields(RGB, 100), "rgb8"),
        ]
    )
    assert (gap(colour, RGB), gap(grey, RGB[..., 0])) == (0, 0)
    assert np.abs(jpeg - RGB).mean() < 4


@pytest.mark.parametrize("size", [(18, 32), (17, 31)])
@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("name", ["nv12", "nv21", "nv24", "uyvy", "yuv422_yuy2"])
def test_each_yuv_form_gives_its_colour(name, padding, size):
    """BT.601 at video levels has the orange (230, 120, 30) as Y 139, U 72 and V 183."""
    height, width = size
    pair = [183, 72] if name == "nv21" else [72, 183]

    def rows(count, values, length):
        return np.pad(np.resize(np.uint8(values), length), (0, padding)).tobytes() * count

    if name.startswith("nv"):
        shared = 1 if name == "nv24" else 2
        data = rows(height, [139], width) + rows(
            -(-height // shared), pair, 2 * -(-width // shared)
        )
    else:
        data = rows(
            height, [72, 139, 183, 139] if name == "uyvy" else [139, 72, 139, 183], 2 * width
        )
    step = width * (1 if name.startswith("nv") else 2) + padding
    picture = picture_of(Image(encoding=name, height=height, width=width, step=step, data=data))
    assert gap(picture, np.full((*size, 3), (230, 120, 30))) <= 1
