import resource
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest
from bag_samples import video_packets
from samples import frame, gap, noise
from sensor_msgs.msg import CompressedImage

from uie_ros import UieError
from uie_ros.codecs.video import Filters
from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import is_image
from uie_ros.io.video import VideoReader, is_video
from uie_ros.messages.frames import FrameDecoder

RGB = frame(size=(64, 40))
GREEN = np.full((40, 64, 3), (20, 170, 120), np.uint8)
MS = Fraction(1, 1000)


def clip(path, times, picture=RGB):
    with write_video(path, Fraction(10)) as writer:
        for time_s in times:
            writer.write(time_s, picture)
    return path


def record(
    path, picture=RGB, codec="libx264", *, form=None, start_s=0, count=50, more=None, **settings
):
    """At 25 Hz. `more` adds to the container, and returns the packets of the tracks it adds."""
    still = av.VideoFrame.from_ndarray(picture) if isinstance(picture, np.ndarray) else picture
    with av.open(str(path), "w", form) as output:
        stream = output.add_stream(codec, 25, width=still.width, height=still.height, **settings)
        packets = more(output) or [] if more else []
        for index in range(count):
            still.pts, still.time_base = start_s * 25 + index, Fraction(1, 25)
            packets += stream.encode(still)
        packets += stream.encode(None)
        output.mux(sorted(packets, key=lambda each: each.dts * float(each.time_base)))
    return path


def beep(output, codec="aac", layout="mono", rate=48000, start_s=0, **tags):
    """Two seconds, of which the second is loud."""
    stream = output.add_stream(codec, rate, layout=layout)
    stream.metadata.update(tags)
    wave = np.sin(np.arange(2 * rate) / 10, dtype="f4") * (np.arange(2 * rate) >= rate) / 2
    sound = av.AudioFrame.from_ndarray(
        np.tile(wave, (av.AudioLayout(layout).nb_channels, 1)), "fltp", layout
    )
    sound.sample_rate, sound.pts, sound.time_base = rate, start_s * rate, Fraction(1, rate)
    return [*stream.encode(sound), *stream.encode(None)]


def copy(source, suffix=".mp4"):
    reader = VideoReader(source)
    with write_video(
        path := source.with_name(f"{source.name} copy{suffix}"), reader.rate, reader
    ) as writer:
        for time_s, rgb in reader:
            writer.write(time_s, rgb)
    return path


def first(path):
    return next(iter(VideoReader(path)))[1]


def flat(form, *levels):
    """A frame with one level in each plane."""
    still = av.VideoFrame(64, 40, form)
    for plane, level in zip(still.planes, levels, strict=True):
        np.frombuffer(plane, "u1" if still.format.components[0].bits == 8 else "u2")[:] = level
    return still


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
    with write_video(tmp_path / "out.mp4", Fraction(10), VideoReader(tmp_path / name)) as writer:
        writer.write(0, RGB)
    with av.open(str(tmp_path / "out.mp4")) as result:
        seconds = sum(part.samples / part.sample_rate for part in result.decode(audio=0))
    assert seconds == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(("codec", "start"), [("aac", b"\xff\xf1"), ("mp2", b"\xff\xfd")])
def test_damaged_sound_is_skipped_and_named(tmp_path, caplog, codec, start):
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
    with write_video(tmp_path / "out.mp4", Fraction(10), VideoReader(path)) as writer:
        writer.write(0, RGB)
    with av.open(str(tmp_path / "out.mp4")) as result:
        assert sum(part.samples for part in result.decode(audio=0)) > 36000
    assert "damaged pieces of track 1 (audio)" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.264", "libx264"), ("a.H265", "libx265")])
def test_a_bare_stream_is_a_video(tmp_path, name, codec):
    packets = video_packets([noise((64, 64, 3), 128, 9)] * 3, codec)
    (tmp_path / name).write_bytes(b"".join(data for _, data in packets))
    assert len(list(VideoReader(tmp_path / name))) == 3


def test_a_cut_off_video_is_no_success(tmp_path):
    with write_video(tmp_path / "a.mkv", Fraction(10)) as writer:
        for index in range(60):
            writer.write(index / 10, noise((40, 64, 3), 128, 50, index))
    whole = (tmp_path / "a.mkv").read_bytes()
    assert len(list(VideoReader(tmp_path / "a.mkv"))) == 60
    (tmp_path / "a.mkv").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(UieError, match="cut off"):
        list(VideoReader(tmp_path / "a.mkv"))


def test_a_file_that_is_no_video_is_named(tmp_path):
    (tmp_path / "a.mp4").write_text("no video")
    with pytest.raises(UieError, match=r"a\.mp4"):
        VideoReader(tmp_path / "a.mp4")


@pytest.mark.parametrize("starts_s", [(0, 0, 0), (100, 5000, 7), (95442, 95444, 95446)])
def test_stamps_that_restart_jump_or_wrap_run_on_with_the_sound_in_step(tmp_path, starts_s):
    with (tmp_path / "joined.ts").open("wb") as joined:
        for start_s, rate in zip(starts_s, (48000, 32000, 48000), strict=True):

            def sound(output, start_s=start_s, rate=rate):
                return beep(output, "mp2", rate=rate, start_s=start_s)

            joined.write(record(tmp_path / "a.ts", start_s=start_s, more=sound).read_bytes())
    result = copy(tmp_path / "joined.ts")
    times = [time_s for time_s, _ in VideoReader(result)]
    assert times == pytest.approx(np.arange(150) / 25, abs=0.02)
    with av.open(str(result)) as container:
        wave = np.hstack([part.to_ndarray()[0] for part in container.decode(audio=0)])
    is_loud = np.abs(wave[: 6 * 48000].reshape(-1, 480)).max(axis=1) > 0.2
    assert np.flatnonzero(np.diff(is_loud.astype(int)) > 0) / 100 == pytest.approx(
        [1, 3, 5], abs=0.06
    )


def test_an_avi_with_b_frames_has_even_times(tmp_path):
    times = [time_s for time_s, _ in VideoReader(record(tmp_path / "a.avi", count=12))]
    assert times == pytest.approx(np.arange(12) / 25)


def test_a_frame_of_another_size_keeps_its_shape(tmp_path, caplog):
    with write_video(tmp_path / "a.mp4", Fraction(10)) as writer:
        writer.write(0, RGB)
        writer.write(0.1, np.full((80, 64, 3), 255, np.uint8))
    row = list(VideoReader(tmp_path / "a.mp4"))[1][1][20, :, 0]
    assert np.flatnonzero(row > 128).tolist() == list(range(16, 48))
    assert "64x80" in caplog.text


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_display_matrix_is_applied_and_wide_pixels_turn_along(tmp_path, turns, is_mirrored):
    def turn(output):
        output.streams[0].set_display_rotation(90 * turns, hflip=is_mirrored)

    wide = {"count": 2, "sample_aspect_ratio": Fraction(4, 3)}
    upright = np.rot90(first(record(tmp_path / "plain.mp4", **wide)), turns)
    turned = record(tmp_path / "a.mp4", more=turn, **wide)
    assert gap(first(turned), upright[:, ::-1] if is_mirrored else upright) == 0
    assert VideoReader(copy(turned)).pixel_aspect == Fraction(4, 3) ** (-1) ** turns


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
@pytest.mark.parametrize("form", ["yuv420p", "yuv444p10le"])
def test_the_matrix_and_range_are_followed(tmp_path, form, matrix, red, blue, is_full):
    r, g, b = GREEN[0, 0] / 255
    y = red * r + (1 - red - blue) * g + blue * b
    chroma = np.array([(b - y) / (1 - blue), (r - y) / (1 - red)]) / 2
    levels = [255 * y, *(128 + 255 * chroma)] if is_full else [16 + 219 * y, *(128 + 224 * chroma)]
    still = flat(form, *np.round(np.array(levels) * (4 if "10" in form else 1)))
    colour = {"pix_fmt": form, "colorspace": matrix, "color_range": 1 + is_full}
    assert gap(first(record(tmp_path / "a.mkv", still, count=1, **colour)), GREEN) <= 3


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_is_tone_mapped_in_a_file_and_in_a_topic(tmp_path, transfer):
    colour = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    still = flat("yuv420p10le", 470, 490, 460)
    path = record(tmp_path / "a.h264", still, count=1, pix_fmt="yuv420p10le", **colour)
    still.colorspace = 9
    washed_out, mapped = still.to_ndarray(format="rgb24")[0, 0], first(path)
    assert np.ptp(mapped[0, 0]) > 1.3 * np.ptp(washed_out)
    decoder = FrameDecoder(print)
    frames = decoder(CompressedImage(format="h264", data=path.read_bytes()))
    assert gap((frames + decoder.flush())[0].picture, mapped) == 0


def test_deep_grey_is_read_and_alpha_is_laid_over_black(tmp_path, caplog):
    grey = record(tmp_path / "a.mkv", flat("gray16le", 25700), "ffv1", pix_fmt="gray16le")
    assert gap(first(grey), np.full_like(RGB, 100)) <= 1
    half = av.VideoFrame.from_ndarray(np.dstack([GREEN, np.full((40, 64), 128, "u1")]), "rgba")
    assert (
        gap(first(copy(record(tmp_path / "a.mov", half, "qtrle", pix_fmt="argb"))), GREEN // 2) <= 3
    )
    assert "transparency" in caplog.text


@pytest.mark.parametrize(("order", "name"), [("tff", "TOPFIRST"), ("bff", "BOTTOMFIRST")])
def test_fields_keep_their_order_and_their_colours(tmp_path, order, name):
    combed = GREEN.copy()
    combed[::2] = 200, 60, 40
    chain = (f"setfield={order}", "scale=interl=1", "format=yuv420p")
    (still,) = Filters()(av.VideoFrame.from_ndarray(combed), *chain)
    options = {"flags": "+ildct", "qmax": "2", "gop_timecode": "10:11:12:13"}
    result = copy(record(tmp_path / "VTS_01_1.VOB", still, "mpeg2video", count=5, options=options))
    assert gap(first(result), combed) < 12
    with av.open(str(result)) as container:
        assert container.streams[0].metadata["timecode"] == "10:11:12:13"
        assert Filters()(next(container.decode(video=0)), f"select=eq(interlace_type,{name})")


def furnish(output):
    output.metadata.update({"title": "Dive é", "com.apple.quicktime.make": "Apple"})
    output.streams[0].metadata.update(timecode="10:11:12:13", lens="wide")
    chapter = {"id": 1, "start": 0, "end": 2000, "time_base": MS, "metadata": {"title": "Down"}}
    output.set_chapters([chapter])
    output.add_attachment("log.txt", "text/plain", b"calm")
    text = av.Packet(b"Depth 12 m")
    text.stream = output.add_mux_stream("subrip", time_base=MS)
    text.pts, text.dts, text.duration, text.time_base = 500, 500, 700, MS
    return [
        text,
        *beep(output, "flac", language="eng"),
        *beep(output, "ac3", "5.1", language="fra"),
    ]


@pytest.mark.parametrize("suffixes", [[".mkv"], [".mp4"], [".mov"], [".mp4", ".mov", ".mkv"]])
def test_what_a_video_carries_is_kept_or_named(tmp_path, caplog, suffixes):
    path = record(tmp_path / "a.mkv", more=furnish)
    for suffix in suffixes:
        path = copy(path, suffix)
    with av.open(str(path)) as result:
        tags = result.metadata | result.streams[0].metadata
        tags = {key.lower(): value for key, value in tags.items()}
        assert (tags["title"], tags["com.apple.quicktime.make"]) == ("Dive é", "Apple")
        assert tags["timecode"] == "10:11:12:13"
        assert [each["metadata"]["title"] for each in result.chapters()] == ["Down"]
        sound = [(each.language, each.codec_context.channels) for each in result.streams.audio]
        assert sound == [("eng", 1), ("fra", 6)]
        (text,) = (each for each in result.demux(subtitles=0) if each.size > 2)
        assert b"Depth 12 m" in bytes(text)
        times = np.array([text.pts, text.duration]) * float(text.time_base)
        assert times == pytest.approx([0.5, 0.7], abs=0.06)
        is_whole = suffixes == [".mkv"]
        assert bool(result.streams.attachments) == ("lens" in tags) == is_whole
    assert ("log.txt" in caplog.text) == ("the tag LENS" in caplog.text) == (not is_whole)
    assert "pieces" not in caplog.text
    assert "data" not in caplog.text


def test_sound_whose_last_piece_has_no_stamp_is_whole(tmp_path, caplog):
    with av.open(str(path := tmp_path / "a.wmv"), "w") as output:
        pictures = output.add_stream("wmv2", 25, width=64, height=40)
        sound = output.add_stream("wmav2", 44100, layout="mono", bit_rate=64000)
        tone = av.AudioFrame.from_ndarray(np.ones((1, 44100), np.int16), "s16", "mono")
        tone.sample_rate, tone.pts = 44100, 0
        output.mux([*pictures.encode(av.VideoFrame.from_ndarray(RGB)), *pictures.encode(None)])
        output.mux([*sound.encode(tone), *sound.encode(None)])
    with av.open(str(copy(path))) as result:
        assert sum(part.samples for part in result.decode(audio=0)) == pytest.approx(
            48000, rel=0.06
        )
    assert "pieces" not in caplog.text


def test_a_second_picture_track_is_named(tmp_path, caplog):
    def second(output):
        stream = output.add_stream("mpeg4", 25, width=64, height=40)
        return [*stream.encode(av.VideoFrame.from_ndarray(GREEN)), *stream.encode(None)]

    copy(record(tmp_path / "a.mkv", more=second))
    assert "track 1 (video, mpeg4)" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("gopro.mp4", "bin_data"), ("a.ts", "klv")])
def test_a_data_track_is_kept_or_named(tmp_path, caplog, name, codec):
    def telemetry(output):
        packet = av.Packet(b"DEVC" * 4)
        packet.stream = output.add_data_stream(codec)
        packet.pts, packet.dts, packet.duration, packet.time_base = 0, 0, 1000, MS
        return [packet]

    with av.open(str(copy(record(tmp_path / name, more=telemetry), ".mov"))) as result:
        data = [bytes(each) for each in result.demux() if each.size and each.stream.type == "data"]
    assert (data, "klv" in caplog.text) == (
        ([], True) if codec == "klv" else ([b"DEVC" * 4], False)
    )


def test_tags_need_not_be_utf8(tmp_path):
    path = record(tmp_path / "a.avi", more=lambda output: output.metadata.update(title="Jose"))
    path.write_bytes(path.read_bytes().replace(b"Jose", b"Jos\xe9"))
    assert len(list(VideoReader(copy(path)))) == 50


@pytest.mark.parametrize("name", ["clip", "clip.txt", "clip.png"])
@pytest.mark.parametrize(
    ("form", "codec"), [("mp4", "libx264"), ("yuv4mpegpipe", "rawvideo"), ("mjpeg", "mjpeg")]
)
def test_a_video_is_known_by_its_content(tmp_path, name, form, codec):
    path = record(tmp_path / name, RGB, codec, form=form, count=5, color_range=2)
    assert is_video(path)
    assert form == "mjpeg" or not is_image(path)
    assert len(list(VideoReader(path))) == 5


def test_xmp_is_named(tmp_path, caplog):
    xmp = bytes.fromhex("be7acfcb97a942e89c71999491e3afac") + b"<x:xmpmeta/>"
    with (path := record(tmp_path / "a.mp4", count=5)).open("ab") as file:
        file.write((8 + len(xmp)).to_bytes(4, "big") + b"uuid" + xmp)
    copy(path)
    assert "the tag xmp" in caplog.text


def test_other_files_are_no_videos_and_a_playlist_is_not_followed(tmp_path):
    stream = record(tmp_path / "a.h264").read_bytes()
    assert is_video(tmp_path / "a.h264")
    (others := tmp_path / "others.mp4").mkdir()
    record(others / ".a.ts")
    for name, data in {
        "notes.txt": b"Dive notes\n" * 5000,
        "empty": b"",
        "._a.mp4": b"\0\5\x16\7",
        "a.mcap": b"\x89MCAP0\r\n" + stream,
        "list": b"ffconcat version 1.0\nfile .a.ts\n",
        "list.m3u8": b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n.a.ts\n#EXT-X-ENDLIST\n",
    }.items():
        (others / name).write_bytes(data)
    for suffix in ("png", "jpg", "gif", "tif", "webp"):
        PIL.Image.fromarray(RGB).save(others / f"%d.{suffix}")
    with av.open(str(others / "a.m4a"), "w") as output:
        output.mux(beep(output))
    assert [path.name for path in (others, *others.iterdir()) if is_video(path)] == [".a.ts"]


def test_a_video_without_its_index_is_called_cut_off(tmp_path):
    path = record(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:500])
    assert is_video(path)
    with pytest.raises(UieError, match="cut off"):
        VideoReader(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("share", [0.1, 0.999])
def test_a_full_disk_gives_one_error_and_no_file(tmp_path, name, share):
    def write():
        with write_video(tmp_path / name, Fraction(10)) as writer:
            for index in range(30):
                writer.write(index / 10, noise((120, 160, 3), 128, 50, index))

    write()
    size, limits = (tmp_path / name).stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    (tmp_path / name).unlink()
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(size * share), limits[1]))
    try:
        with pytest.raises(UieError, match=f"cannot write .*{name}: File too large"):
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_leaves_nothing(tmp_path):
    def times():
        yield from range(60)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        clip(tmp_path / "a.mp4", times())
    assert not list(tmp_path.iterdir())
