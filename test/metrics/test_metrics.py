import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import frame, noise
from scipy import ndimage, stats

from uie_ros import UieError, metrics
from uie_ros.io.pictures import list_images, read_rgb


def plain_uiqm(rgb):
    """The published definition, a block at a time."""
    levels = rgb.astype(float)
    red, green, blue = np.moveaxis(levels, 2, 0)
    opponents = [(red - green).ravel(), ((red + green) / 2 - blue).ravel()]
    means = [stats.trim_mean(one, 0.1) for one in opponents]
    variance = sum(np.mean((one - mean) ** 2) for one, mean in zip(opponents, means, strict=True))
    colourfulness = -0.0268 * np.hypot(*means) + 0.1586 * np.sqrt(variance)

    def ranges(plane):
        for y in range(0, plane.shape[0] - 9, 10):
            for x in range(0, plane.shape[1] - 9, 10):
                block = plane[y : y + 10, x : x + 10]
                yield block.min(), block.max()

    sharpness = 0
    for weight, channel in zip((0.299, 0.587, 0.144), (red, green, blue), strict=True):
        edges = np.hypot(ndimage.sobel(channel, 0), ndimage.sobel(channel, 1))
        edges *= 255 / (edges.max() or 1) * channel
        sharpness += (
            weight * 2 * np.mean([np.log(high / low) if low else 0 for low, high in ranges(edges)])
        )
    ratios = [(high - low) / (high + low or 1) for low, high in ranges(levels)]
    contrast = -np.mean([ratio * np.log(ratio) if ratio else 0 for ratio in ratios])
    return 0.0282 * colourfulness + 0.2953 * sharpness + 3.5753 * contrast


pictures = st.builds(
    noise,
    st.tuples(st.integers(10, 45), st.integers(10, 45), st.just(3)),
    st.sampled_from([0, 30, 128, 255]),
    st.sampled_from([0, 1, 40, 200]),
    st.integers(0, 99),
)


@given(pictures)
def test_uiqm_is_the_plain_loops(rgb):
    assert metrics.uiqm(rgb) == pytest.approx(plain_uiqm(rgb), abs=1e-5)


def test_psnr_ssim_and_iou_by_hand():
    dark, light = (np.full((8, 8, 3), level, np.uint8) for level in (100, 110))
    assert metrics.psnr(dark, light) == pytest.approx(20 * np.log10(25.5))
    assert metrics.ssim(dark, light) == pytest.approx((22000 + 6.5025) / (22100 + 6.5025))
    assert metrics.iou(np.array([255, 255, 0], np.uint8), np.array([False, True, True])) == 1 / 3


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("1", (0.27146, 4.40288, 0.23910, 2.16268, 0.51392)),
        ("10", (3.08199, 6.97485, 0.31066, 3.25728, 0.50524)),
        ("20", (3.78350, 4.91494, 0.02292, 1.64003, 0.57325)),
    ],
)
def test_underwater_scores_are_the_published_codes(data, name, expected):
    rgb = read_rgb(data / f"underwater/u45/{name}.png")
    measures = (metrics.uicm, metrics.uism, metrics.uiconm, metrics.uiqm, metrics.uciqe)
    assert [measure(rgb) for measure in measures] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dicm/01.jpg", 3.2256),
        ("dicm/06.jpg", 4.2607),
        ("lol/test/input/1.png", 6.4367),
        ("dicm", 4.255),
    ],
)
def test_niqe_is_lives(data, name, expected):
    model = data / "niqe/modelparameters.mat"
    scores = [metrics.niqe(read_rgb(path), model) for path in list_images(data / "air" / name)]
    assert np.mean(scores) == pytest.approx(expected, abs=0.02)


def test_uciqe_of_black_and_white_by_hand():
    rgb = np.zeros((10, 10, 3), np.uint8)
    rgb[5:] = 255
    chroma = np.hypot(128, 128)
    saturation = (1 + chroma / np.hypot(chroma, 255)) / 2
    assert metrics.uciqe(rgb) == pytest.approx(0.2745 + 0.2576 * saturation, abs=5e-4)


def test_entropy_counts_bits():
    ramp = np.dstack([np.arange(256, dtype=np.uint8).reshape(16, 16)] * 3)
    assert [metrics.entropy(one) for one in (ramp, ramp // 64, ramp * 0)] == [8, 2, 0]


def test_kappa_and_accuracy_by_hand_without_unscored_pixels():
    truth = np.repeat([0, 0, 1, 1, 255], [20, 5, 10, 15, 30])
    found = np.repeat([0, 1, 0, 1, 2], [20, 5, 10, 15, 30])
    assert metrics.accuracy(found, truth) == pytest.approx(0.7)
    assert metrics.kappa(found, truth) == pytest.approx(0.4)
    assert metrics.kappa(truth * 0, truth * 0) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.uiqm(frame().astype(float)), "uint8"),
        (lambda: metrics.uciqe(frame()[..., 0]), "H x W x 3"),
        (lambda: metrics.uiqm(frame()[:9]), "10x10"),
        (lambda: metrics.ssim(frame(), frame()[1:]), "one size"),
        (lambda: metrics.kappa(np.zeros(3), np.zeros(4)), "one size"),
        (lambda: metrics.psnr(frame() / 255, frame() / 255 + 0.05), "uint8"),
        (lambda: metrics.psnr(frame(), frame()[1:]), "one size"),
        (lambda: metrics.psnr(frame()[:0], frame()[:0]), "1x1"),
        (lambda: metrics.flicker([frame(), frame()]), "three frames"),
        (lambda: metrics.flicker([frame() * np.nan] * 3), "uint8"),
        (lambda: metrics.flicker(None), "sequence"),
        (lambda: metrics.flicker(np.array(3)), "sequence"),
        (lambda: metrics.niqe(frame(), None), "modelparameters"),
        (lambda: metrics.feature_matches(frame()[..., 0], frame()), "H x W x 3"),
        (lambda: metrics.feature_matches(frame()[:1], frame()[:1]), "2x2"),
        (lambda: metrics.iou(np.ones((3, 1), bool), np.ones((1, 3), bool)), "one size"),
        (lambda: metrics.iou(np.arange(3), np.arange(3)), "one class"),
        (lambda: metrics.accuracy(np.full(3, 0.9), np.zeros(3)), "whole numbers"),
        (lambda: metrics.kappa(np.full(3, np.nan), np.zeros(3)), "whole numbers"),
        (lambda: metrics.kappa([0], [0]), "NumPy array"),
        (lambda: metrics.niqe(frame(), __file__), "modelparameters"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(UieError, match=cause):
        call()
