from fractions import Fraction

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from bag_samples import video_packets
from samples import frame, gap, noise

from uie_ros import UieError
from uie_ros.io.atomic import staged
from uie_ros.io.images import list_images, read_rgb, write_image
from uie_ros.io.recordings import Recording, kind_of
from uie_ros.io.tables import write_csv
from uie_ros.io.video import VideoReader
from uie_ros.io.video_writer import write_video

RGB = frame(size=(64, 40))


def clip(path, times, picture=RGB):
    with write_video(path, Fraction(10)) as writer:
        for time_s in times:
            writer.write(time_s, picture)
    return path


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("deep.TIF", RGB[..., ::-1].astype(np.uint16) * 257),
        ("twelve bits.png", (RGB[..., ::-1] * (4095 / 255)).round().astype(np.uint16)),
        ("levels.tif", RGB[..., ::-1].astype(np.float32)),
        ("alpha 水.png", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA)),
        ("float.tiff", RGB[..., ::-1].astype(np.float32) / 255),
    ],
)
def test_other_ways_to_save_a_picture_read_alike(tmp_path, name, stored):
    options = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if "tif" in name.lower() else []
    (tmp_path / name).write_bytes(cv2.imencode(name[name.index(".") :], stored, options)[1])
    assert gap(read_rgb(tmp_path / name), RGB) == 0


def test_a_turned_photograph_is_read_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(RGB)).save(
        tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0
    )
    assert gap(read_rgb(tmp_path / "a.jpg"), RGB) < 6


def test_a_folder_is_in_natural_order_without_stray_files(tmp_path):
    for name in ("frame10.png", "Frame2.JPG", "notes.txt", "._frame1.png"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["Frame2.JPG", "frame10.png"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with staged(tmp_path / "result") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "result").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".MOV"])
def test_a_video_keeps_uneven_times_and_its_colours(tmp_path, suffix):
    times = [0, 0.1, 0.15, 0.7, 0.8]
    colour = np.full((41, 63, 3), (20, 170, 120), np.uint8)
    read = list(VideoReader(clip(tmp_path / f"a{suffix}", times, colour)))
    assert [time_s for time_s, _ in read] == pytest.approx(times, abs=2e-3)
    assert gap(read[-1][1][:41, :63], colour) <= 3


@pytest.mark.parametrize(("codec", "name"), [("aac", "in.mp4"), ("pcm_s16le", "in.mkv")])
def test_the_sound_is_kept(tmp_path, codec, name):
    with av.open(str(tmp_path / name), "w") as source:
        pictures = source.add_stream("mpeg4", 10, width=64, height=40)
        sound = source.add_stream(codec, 44100)
        tone = av.AudioFrame.from_ndarray(np.ones((1, 88200), np.int16), "s16", "stereo")
        tone.sample_rate, tone.pts = 44100, 0
        source.mux([*pictures.encode(av.VideoFrame.from_ndarray(RGB)), *pictures.encode(None)])
        source.mux([*sound.encode(tone), *sound.encode(None)])
    with write_video(tmp_path / "out.mp4", Fraction(10), tmp_path / name) as writer:
        writer.write(0, RGB)
    with av.open(str(tmp_path / "out.mp4")) as result:
        seconds = sum(part.samples / part.sample_rate for part in result.decode(audio=0))
    assert seconds == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(("codec", "start"), [("aac", b"\xff\xf1"), ("mp2", b"\xff\xfd")])
def test_damaged_sound_is_skipped_and_counted(tmp_path, caplog, codec, start):
    with av.open(str(path := tmp_path / "in.ts"), "w") as source:
        pictures = source.add_stream("mpeg4", 10, width=64, height=40)
        sound = source.add_stream(codec, 48000)
        tone = av.AudioFrame.from_ndarray(noise((1, 96000), 0, 99).astype("i2"), "s16", "stereo")
        tone.sample_rate, tone.pts = 48000, 0
        source.mux([*pictures.encode(av.VideoFrame.from_ndarray(RGB)), *pictures.encode(None)])
        source.mux([*sound.encode(tone), *sound.encode(None)])
    data = path.read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle] + data[middle:].replace(start, b"\0\0", 3))
    with write_video(tmp_path / "out.mp4", Fraction(10), path) as writer:
        writer.write(0, RGB)
    with av.open(str(tmp_path / "out.mp4")) as result:
        assert sum(part.samples for part in result.decode(audio=0)) > 36000
    assert "damaged pieces of sound" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.264", "libx264"), ("a.H265", "libx265")])
def test_a_bare_stream_is_a_video(tmp_path, name, codec):
    packets = video_packets([noise((64, 64, 3), 128, 9)] * 3, codec)
    (tmp_path / name).write_bytes(b"".join(data for _, data in packets))
    assert len(list(Recording([tmp_path / name], 1))) == 3


def test_a_folder_is_written_through_a_link(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to("disk")
    with staged(tmp_path / "link") as draft:
        (draft / "result").mkdir(parents=True)
    assert (tmp_path / "disk/result").exists()


def test_sources_follow_each_other_and_a_bad_picture_is_skipped(tmp_path, caplog):
    write_image(tmp_path / "stills/1.png", RGB)
    (tmp_path / "stills/2.png").write_text("no picture")
    recording = Recording([tmp_path / "stills", clip(tmp_path / "a.mp4", [0, 0.1])], still_hz=2)
    assert [time_s for time_s, _ in recording] == pytest.approx([0, 0.5, 0.6])
    assert "2.png" in caplog.text


def test_grey_stills_are_sonar(tmp_path):
    write_image(tmp_path / "set/input/a.png", RGB[..., [1, 1, 1]])
    write_image(tmp_path / "b.png", RGB)
    assert [kind_of(tmp_path / name) for name in ("set", "b.png")] == ["sonar", "camera"]


def test_a_cut_off_video_is_no_success(tmp_path):
    with write_video(tmp_path / "a.mkv", Fraction(10)) as writer:
        for index in range(60):
            writer.write(index / 10, noise((40, 64, 3), 128, 50, index))
    whole = (tmp_path / "a.mkv").read_bytes()
    assert len(list(VideoReader(tmp_path / "a.mkv"))) == 60
    (tmp_path / "a.mkv").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(UieError, match="cut off"):
        list(VideoReader(tmp_path / "a.mkv"))


def test_wide_pixels_stay_wide(tmp_path):
    with write_video(tmp_path / "a.mp4", Fraction(10), pixel_aspect=Fraction(4, 3)) as writer:
        writer.write(0, RGB)
    assert VideoReader(tmp_path / "a.mp4").pixel_aspect == Fraction(4, 3)


def test_a_file_that_is_no_video_is_named(tmp_path):
    (tmp_path / "a.mp4").write_text("no video")
    with pytest.raises(UieError, match=r"a\.mp4"):
        VideoReader(tmp_path / "a.mp4")


def test_text_in_a_table_is_never_a_formula(tmp_path):
    write_csv(tmp_path / "a.csv", ["name", "x"], [["=1+1", -2.5], ["\t@水", float("nan")]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig") == "name,x\n'=1+1,-2.5\n'\t@水,\n"
