import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import encoded, frame, gap, noise

from uie_ros import Enhancer, UieError
from uie_ros.camera.bars import Bars, find_bars
from uie_ros.camera.thumbnail import thumbnail_of
from uie_ros.codecs.stills import decode_image


def cast(picture):
    means = picture.mean((0, 1))
    return np.ptp(means) / means.mean()


def grain(picture):
    return (picture.astype(float) - cv2.GaussianBlur(picture, (5, 5), 0)).std()


@pytest.mark.parametrize("water", ["blue", "green", "dark"])
def test_the_cast_goes_and_the_contrast_rises(enhance, water):
    before = frame(water)
    after = enhance(before)
    assert cast(after) < 0.5 * cast(before)
    assert after[..., 1].std() > 1.2 * before[..., 1].std()
    assert gap(before, frame(water)) == 0


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 90), st.integers(1, 90), st.integers(0, 255), st.sampled_from([0, 3, 80]))
@pytest.mark.filterwarnings("error")
def test_any_frame_comes_back_in_its_shape(enhance, height, width, mean, deviation):
    picture = noise((height, width, 3), mean, deviation)
    enhance.contrast = mean % 2
    result = enhance(picture, stamp=width / 100)
    assert (result.shape, result.dtype) == (picture.shape, np.uint8)
    assert not np.shares_memory(result, picture)


def test_views_and_read_only_arrays_give_the_same_picture(enhance):
    view = frame()[::-1, ::2, ::-1]
    frozen = view.copy()
    frozen.flags.writeable = False
    assert gap(enhance(view), enhance(frozen)) == 0


def test_threads_may_share_an_enhancer_for_stills(enhance):
    frames = [frame(water, (1280, 720)) for water in ("blue", "green", "dark")] * 3
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(enhance, frames))
    assert max(gap(one, enhance(alone)) for one, alone in zip(together, frames, strict=True)) == 0


def test_strength_blends_from_the_input_to_the_result(enhance):
    full = enhance(frame())
    enhance.strength = 0.25
    assert gap(enhance(frame()), np.round(0.75 * frame() + 0.25 * full)) <= 1
    enhance.strength, enhance.contrast = 0, 1
    assert gap(enhance(frame(), stamp=0), frame()) == 0


def test_full_contrast_spreads_each_channel_over_the_range(enhance):
    own = enhance(frame())
    enhance.contrast = 1
    full = enhance(frame())
    low, high = np.percentile(full, [1, 99], axis=(0, 1))
    assert low.max() < 12
    assert high.min() > 243
    enhance.contrast = 0.5
    assert abs(enhance(frame()).std() - (own.std() + full.std()) / 2) < 1.5


@pytest.mark.parametrize("contrast", [0, 1])
@pytest.mark.parametrize(("mean", "deviation"), [(5, 2), (2, 1), (10, 4), (18, 3), (0, 0), (6, 0)])
def test_noise_alone_stays_dark(enhance, contrast, mean, deviation):
    enhance.contrast = contrast
    assert enhance(noise((480, 640, 3), mean, deviation)).mean() < mean + 5


def test_a_dark_noisy_frame_is_smoothed_as_it_is_lifted(enhance):
    dark = cv2.add(frame("dark") // 2, noise((360, 640, 3), 4, 2))
    result = enhance(dark)
    gain = result[..., 1].mean() / dark[..., 1].mean()
    assert gain > 3
    assert grain(result) < 0.6 * gain * grain(dark)


@pytest.mark.parametrize("radius", [4, 12, 40])
@pytest.mark.parametrize("share", [1, 3])
def test_a_lamp_in_a_dark_frame_stays_bright(enhance, radius, share):
    lit = cv2.circle(frame("dark") // share, (320, 180), radius, (215, 215, 215), -1)
    assert enhance(lit)[180, 320].min() > 170


@pytest.mark.parametrize("contrast", [0, 1])
@pytest.mark.parametrize("water", ["blue", "dark"])
def test_grey_stays_grey(enhance, water, contrast):
    enhance.contrast = contrast
    enhance(frame(water), stamp=0)
    grey = frame(water)[..., [1, 1, 1]]
    assert np.ptp(enhance(grey), axis=2).max() == 0
    assert np.ptp(enhance(grey, stamp=0.03), axis=2).max() == 0


@pytest.mark.parametrize("black", [0, 16])
@pytest.mark.parametrize("bars", [((60, 60), (0, 0)), ((0, 0), (107, 107)), ((0, 31), (40, 9))])
def test_black_bars_neither_sway_the_picture_nor_change(enhance, bars, black):
    def framed(picture):
        return np.pad(picture, [*bars, (0, 0)], constant_values=black)

    assert gap(enhance(framed(frame("green"))), framed(enhance(frame("green")))) == 0


@pytest.mark.parametrize("quality", [60, 85])
@pytest.mark.parametrize("water", ["blue", "green"])
def test_bars_are_found_after_compression(water, quality):
    framed = np.pad(frame(water), [(44, 44), (84, 84), (0, 0)])
    found = find_bars(decode_image(encoded(framed, ".jpg", quality)), Bars())
    assert found == pytest.approx((44, 44, 84, 84), abs=1)


def test_bars_stand_while_the_pictures_edge_goes_dark():
    framed = np.pad(frame(), [(0, 0), (80, 80), (0, 0)])
    known = find_bars(framed, Bars())
    framed[:, :200] = 0
    assert find_bars(framed, known) == known == (0, 0, 80, 80)
    assert find_bars(frame(size=(800, 360)), known) == Bars()


def test_darkness_with_something_in_it_is_no_bar():
    scene = frame()
    scene[:80, 250:] = 0
    assert find_bars(scene, Bars()) == Bars()


@pytest.mark.parametrize("contrast", [0, 1])
@pytest.mark.parametrize("water", ["blue", "green", "dark"])
@pytest.mark.parametrize("ink", [(255, 255, 255), (255, 140, 0), (190, 190, 190)])
def test_burnt_in_text_does_not_sway_the_colours(enhance, water, ink, contrast):
    enhance.contrast = contrast
    clean = frame(water, (1280, 720))
    marked = clean.copy()
    for row in (40, 700):
        cv2.putText(marked, "DEPTH 41.3 m  HDG 278  12:04:51", (20, row), 0, 1.1, ink, 2)
    shift = enhance(marked)[100:620].mean((0, 1)) - enhance(clean)[100:620].mean((0, 1))
    assert np.abs(shift).max() < 4


def test_open_water_has_no_bands_and_no_grid_at_4k(enhance):
    depth = np.linspace(0, 1, 2160)[:, None, None]
    water = (np.array([10, 130, 200]) - depth * [8, 80, 90]).round().astype(np.uint8)
    result = enhance(water.repeat(3840, 1)).astype(int)
    assert np.abs(np.diff(result, axis=1)).max() <= 1
    assert np.abs(np.diff(result, axis=0)).max() <= 4
    assert (result[..., 0] < result[..., 2]).all()  # and blue does not turn red


def test_the_thumbnail_measures_noise_and_not_edges():
    stripes = np.where(np.arange(640) // 83 % 2, 60, 160).astype(np.uint8)[:, None]
    noisy = stripes + noise((480, 640, 3), 20, 4)
    assert thumbnail_of(noisy).noise * 255 == pytest.approx(4, rel=0.2)


@pytest.mark.parametrize(
    "bad",
    [
        None,
        np.zeros((4, 4), "u1"),
        np.zeros((4, 4, 4), "u1"),
        np.zeros((4, 4, 3)),
        np.zeros((0, 4, 3), "u1"),
    ],
)
def test_a_wrong_array_is_refused_by_name(enhance, bad):
    with pytest.raises(UieError, match="a frame must be"):
        enhance(bad)


def test_a_frame_past_the_limit_is_refused(enhance):
    with pytest.raises(UieError, match="pixels"):
        enhance(np.broadcast_to(np.uint8(0), (20000, 20000, 3)))


@pytest.mark.parametrize(
    "options",
    [
        {"strength": 1.5},
        {"contrast": float("nan")},
        {"backend": "gpu"},
        {"threads": 1.5},
        {"model": "x"},
    ],
)
def test_a_wrong_option_is_refused_by_name(options):
    with pytest.raises(UieError, match=next(iter(options))):
        Enhancer(**options)


def test_inference_imports_no_heavy_framework():
    program = """
import sys, numpy, uie_ros
uie_ros.Enhancer()(numpy.zeros((9, 9, 3), "u1"), 0)
segment = uie_ros.Segmenter()
segment(numpy.zeros((9, 9), "u1"))
allowed = {"torch"} if segment.backend.name == "cuda" else set()
sys.exit(" ".join({"torch", "rclpy", "matplotlib"} - allowed & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
