import cv2
import numpy as np
import pytest
from bag_samples import video_packets
from hypothesis import given
from hypothesis import strategies as st
from samples import encoded, frame, gap, image
from sensor_msgs.msg import CompressedImage, Image

from uie_ros import UieError
from uie_ros.codecs.pixels import SteadyRgb
from uie_ros.messages.frames import FrameDecoder
from uie_ros.messages.images import ENCODINGS, image_fields, jpeg_fields, picture_of
from uie_ros.messages.topics import enhanced_beside

RGB = frame(size=(31, 17))


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "stored", "meant"),
    [("rgb8", RGB, RGB), ("bgr8", RGB[..., ::-1], RGB), ("mono8", RGB[..., 1], RGB[..., 1])],
)
def test_padded_rows_give_the_same_picture(encoding, stored, meant, padding):
    rows = np.pad(stored.reshape(17, -1), [(0, 0), (0, padding)])
    message = Image(height=17, width=31, encoding=encoding, step=rows.shape[1], data=rows.tobytes())
    assert gap(picture_of(message), meant) == 0


def test_the_payload_is_trusted_over_the_format():
    data = cv2.imencode(".png", RGB[..., ::-1])[1].tobytes()
    assert gap(picture_of(CompressedImage(format="jpeg", data=data)), RGB) == 0


def test_bytes_after_a_jpeg_do_no_harm():
    data = encoded(RGB, ".jpg", 90)
    assert picture_of(CompressedImage(data=data + b"\xff\xda\0\0")).shape == RGB.shape


def test_a_depth_map_is_no_picture():
    data = cv2.imencode(".png", np.ones((4, 4), np.uint16))[1].tobytes()
    with pytest.raises(UieError, match="depth"):
        picture_of(CompressedImage(format="16UC1; png compressed", data=data))


def test_what_is_published_reads_back():
    assert gap(picture_of(Image(**image_fields(RGB[:, ::2]))), RGB[:, ::2]) == 0
    decoded = picture_of(CompressedImage(**jpeg_fields(frame(), 95)))
    assert np.abs(decoded.astype(int) - frame()).mean() < 3


@pytest.mark.parametrize("kept", [0, 10, 2000])
def test_a_cut_off_jpeg_is_refused(kept):
    with pytest.raises(UieError, match="not a whole picture"):
        picture_of(CompressedImage(data=encoded(frame(), ".jpg", 90)[:kept]))


@given(*[st.integers(0, 6)] * 3, st.sampled_from([*ENCODINGS, "", "16UC1"]), st.binary(max_size=36))
def test_any_message_gives_a_picture_of_its_size_or_a_named_error(
    height, width, step, encoding, data
):
    message = Image(height=height, width=width, step=step, encoding=encoding, data=data)
    try:
        picture = picture_of(message)
    except UieError:
        return
    assert picture.shape[:2] == (height, width)


@given(
    st.sampled_from([".jpg", ".png", ".tif", ".bmp", ".webp", ".ppm"]),
    st.lists(st.tuples(st.integers(0, 700), st.binary(min_size=1, max_size=4)), max_size=3),
)
def test_a_damaged_file_in_a_message_gives_a_picture_or_a_named_error(suffix, changes):
    data = bytearray(encoded(RGB, suffix))
    for at, new in changes:
        data[at : at + len(new)] = new
    try:
        picture = picture_of(CompressedImage(data=bytes(data)))
    except UieError:
        assert changes
        return
    assert picture.shape == RGB.shape if not changes else picture.shape[2:] in [(), (3,)]


@pytest.mark.parametrize("source", ["/front/image_raw", "/front/image_raw/compressed"])
def test_the_enhanced_topic_stands_beside_its_input(source):
    assert enhanced_beside(source) == "/front/image_enhanced"


def test_a_dark_frame_of_a_12_bit_camera_stays_dark():
    convert = SteadyRgb()
    levels = [convert(np.full((1, 1), level, np.uint16))[0, 0, 0] for level in (1023, 4095, 1000)]
    assert levels == [255, 255, 62]


def test_a_garbled_frame_is_forgotten_and_a_proven_depth_is_kept():
    convert = SteadyRgb()

    def after(levels, width=1):
        return [convert(np.full((1, width), level, np.uint16)) for level in levels][-1][0, 0, 0]

    assert after([65535] * 3 + [1023] * 60) == 255
    assert after([4095] + [1000] * 500) == 62
    assert after([65535] * 5 + [1000] * 500) == 4
    assert after([1023], width=2) == 255


def test_a_compressed_mosaic_gives_the_raw_ones_colours():
    mosaic = RGB[..., 1]
    message = CompressedImage(format="bayer_grbg8; png compressed ", data=encoded(mosaic, ".png"))
    assert np.array_equal(picture_of(message), picture_of(image(mosaic, encoding="bayer_grbg8")))


@pytest.mark.parametrize("labels", [("h264", "h265"), ("jpeg", ""), ("hevc", "hevc"), ("", "h264")])
def test_a_video_stream_is_decoded_as_what_it_is(labels):
    decode, picture = FrameDecoder(lambda cause, count: None), frame(size=(160, 120))
    for codec, label in zip(("libx264", "libx265"), labels, strict=True):
        packets = video_packets([picture] * 6, codec, tune="zerolatency")
        frames = [
            one for _, data in packets for one in decode(CompressedImage(format=label, data=data))
        ]
        assert len(frames) >= 5
        assert np.abs(frames[-1].picture - picture.astype(int)).mean() < 4
