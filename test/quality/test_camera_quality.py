"""The shipped camera model on public data. docs/camera.md quotes these figures."""

import cv2
import numpy as np
import pytest
from samples import noise

from uie_ros.evaluation.camera import clahe
from uie_ros.io.pictures import list_images, read_rgb
from uie_ros.io.video import VideoReader
from uie_ros.metrics import feature_matches, flicker, psnr, ssim
from uie_ros.training.camera.realtime import RealtimeRecipe
from uie_ros.training.core.datasets import load_split


def pictures(folder, size=None):
    found = [read_rgb(path) for path in list_images(folder)]
    return [cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in found] if size else found


def mean_score(metric, results, references):
    return np.mean([metric(*pair) for pair in zip(results, references, strict=True)])


def stretch(picture):
    low, high = np.percentile(picture, [1, 99], axis=(0, 1))
    return ((picture - low) / np.maximum(high - low, 1) * 255).clip(0, 255).round().astype(np.uint8)


@pytest.fixture(scope="module")
def lsui(data):
    return [pictures(data / "underwater/lsui/test" / p, (256, 256)) for p in ("input", "reference")]


@pytest.fixture(scope="module")
def green_water(data):
    return list(VideoReader(data / "underwater/video/green_water.mp4"))


def test_lsui(enhance, lsui, figure):
    results = [enhance(frame) for frame in lsui[0]]
    assert figure("lsui/test PSNR", mean_score(psnr, results, lsui[1])) >= 26.2
    assert figure("lsui/test SSIM", mean_score(ssim, results, lsui[1])) >= 0.90


def test_full_contrast_gives_the_stretched_look(enhance, lsui, figure):
    references = [stretch(one) for one in lsui[1]]
    scores = {}
    for enhance.contrast in (0, 1):
        score = mean_score(psnr, map(enhance, lsui[0]), references)
        scores[enhance.contrast] = figure(f"stretched lsui, contrast {enhance.contrast}", score)
    plain = figure(
        "stretched lsui, plain stretch", mean_score(psnr, map(stretch, lsui[0]), references)
    )
    assert scores[1] > max(scores[0], plain) + 1


def test_lol(enhance, data, figure):
    frames, references = (pictures(data / "air/lol/test" / p) for p in ("input", "reference"))
    results = [enhance(frame) for frame in frames]
    assert figure("lol/test PSNR", mean_score(psnr, results, references)) >= 20.0
    assert figure("lol/test SSIM", mean_score(ssim, results, references)) >= 0.78


def test_lamp_lit_frames_neither_burn_nor_lift_black_water(enhance, data, figure):
    frames = np.array(pictures(data / "underwater/oceandark"))
    results = np.array([enhance(frame) for frame in frames])
    peaks, result_peaks = (np.maximum.reduce(list(np.moveaxis(x, 3, 0))) for x in (frames, results))
    before = figure("oceandark % burnt, input", 100 * (peaks >= 250).mean())
    after = figure("oceandark % burnt, output", 100 * (result_peaks >= 250).mean())
    black = figure("oceandark black water", results[peaks < 10].mean())
    assert after <= before + 1
    assert black <= 20


def test_noise_alone(enhance, figure):
    assert figure("noise of mean 5", enhance(noise((720, 1280, 3), 5, 2)).mean()) <= 12


def test_clear_scenes_left_out_of_training_stay_as_they_are(enhance, data, figure):
    share = RealtimeRecipe.defaults.validation_share
    _, held_out = load_split([data / "air/middlebury/rgb"], (), share, by_scene=True)
    scores = [min(psnr(enhance(scene), scene), 60) for (scene,) in held_out]
    figure("middlebury worst PSNR", min(scores))
    assert figure("middlebury PSNR", np.mean(scores)) >= 30


def test_video_is_steady_and_easier_to_track(enhance, green_water, figure):
    frames = [frame for _, frame in green_water]
    results = [enhance(frame, stamp) for stamp, frame in green_water]

    def matches(clip):
        return np.median([feature_matches(clip[at], clip[at + 5]) for at in range(0, 1195, 5)])

    steadiness = figure("flicker over the input's", flicker(results) / flicker(frames))
    gain = figure("ORB matches over CLAHE's", matches(results) / matches(list(map(clahe, frames))))
    assert steadiness <= 1.0
    assert gain >= 1.2
