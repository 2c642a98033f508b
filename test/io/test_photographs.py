from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from samples import frame, gap

from uie_ros import UieError
from uie_ros.io.pictures import read_rgb
from uie_ros.io.video import VideoReader
from uie_ros.offline.enhance import enhance_path
from uie_ros.parameters import Settings

RGB = frame(size=(320, 200))
GPS, EXIF, Tag = ExifTags.IFD.GPSInfo, ExifTags.IFD.Exif, ExifTags.Base


@pytest.mark.parametrize(
    ("given", "made"),
    [("JPG", "jpg"), ("jpg", "png"), ("jpg", "tif"), ("tif", "jpg"), ("jpeg", "webp")],
)
def test_a_copy_is_upright_and_keeps_when_and_where(enhance, tmp_path, given, made):
    tags = Image.Exif()
    tags[Tag.Orientation], tags[Tag.Model] = 6, "HERO"
    tags[EXIF] = {Tag.DateTimeOriginal: "2024:05:06 07:08:09"}
    tags[GPS] = {1: "N", 2: (48.0, 26.0, 12.5)}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    source, copy = tmp_path / f"riff 礁.{given}", tmp_path / f"b.{made}"
    Image.fromarray(np.rot90(RGB)).save(source, exif=tags.tobytes(), icc_profile=profile)
    enhance_path(source, copy, Settings())
    with Image.open(copy) as result:
        kept = result.getexif()
        assert (result.size, kept.get(Tag.Orientation, 1)) == ((320, 200), 1)
        assert (kept[Tag.Model], result.info["icc_profile"]) == ("HERO", profile)
        assert kept.get_ifd(EXIF)[Tag.DateTimeOriginal] == "2024:05:06 07:08:09"
        assert kept.get_ifd(GPS)[2] == (48, 26, 12.5)
    assert np.abs(read_rgb(copy) - enhance(read_rgb(source)).astype(int)).mean() < 4


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_kept(enhance, tmp_path, mode):
    options = {"transparency": 0} if mode == "P" else {}
    picture = Image.fromarray(np.dstack([RGB, RGB[..., 1]]))
    picture = picture.convert("RGB").quantize() if mode == "P" else picture.convert(mode)
    picture.save(tmp_path / "a.png", **options)
    enhance_path(tmp_path / "a.png", tmp_path / "b.png", Settings())
    before, after = (np.array(Image.open(tmp_path / f"{n}.png").convert("RGBA")) for n in "ab")
    assert gap(after[..., 3], before[..., 3]) == 0
    assert gap(after[..., :3], enhance(before[..., :3])) == 0


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"progressive": True}),
        ("RGB", {"subsampling": 0, "optimize": True}),
        ("RGB", {"subsampling": 1, "restart_marker_rows": 1}),
        ("RGB", {"keep_rgb": True}),
        ("L", {"progressive": True}),
        ("CMYK", {}),
    ],
)
def test_a_jpeg_with_a_piece_missing_is_refused_and_a_padded_one_is_not(tmp_path, mode, options):
    picture = Image.fromarray(RGB[:197, :315]).convert(mode)
    picture.save(path := tmp_path / "a.jpg", quality=95, **options)
    whole = path.read_bytes()
    path.write_bytes(whole[:-2] + bytes(40) + whole[-2:] + b"a maker's trailer")
    assert np.abs(read_rgb(path) - np.array(picture.convert("RGB"), int)).mean() < 4
    path.write_bytes(whole[: len(whole) // 2] + whole[len(whole) // 2 + 512 :])
    with pytest.raises(UieError, match=r"a\.jpg"):
        read_rgb(path)


def test_ten_bit_h265_becomes_h264_of_the_same_length(enhance, tmp_path):
    with av.open(str(tmp_path / "a.MOV"), "w") as source:
        options = {"x265-params": "log-level=none", "crf": "10"}
        stream = source.add_stream("libx265", 25, options, width=320, height=200)
        stream.codec_context.pix_fmt = "yuv420p10le"
        for _ in range(5):
            source.mux(stream.encode(av.VideoFrame.from_ndarray(RGB)))
        source.mux(stream.encode(None))
    enhance_path(tmp_path / "a.MOV", tmp_path / "b.mp4", Settings())
    with av.open(str(tmp_path / "b.mp4")) as result:
        stream = result.streams.video[0]
        assert (stream.name, stream.codec_context.pix_fmt, result.duration) == (
            "h264",
            "yuv420p",
            200_000,
        )
    reader = VideoReader(tmp_path / "b.mp4")
    assert reader.rate == Fraction(25)
    assert np.abs(list(reader)[-1][1] - enhance(RGB).astype(int)).mean() < 8
