"""The shipped GANs on public data. Each one's page in docs/ quotes these figures."""

import cv2
import numpy as np
import pytest

from uie_ros import Enhancer
from uie_ros.io.pictures import list_images, read_rgb
from uie_ros.io.video import VideoReader
from uie_ros.metrics import flicker, niqe, psnr, ssim, uciqe, uiqm
from uie_ros.training.train import choose


def pictures(folder, size=None):
    found = [read_rgb(path) for path in list_images(folder)]
    return [cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in found] if size else found


def mean(metric, *columns):
    return np.mean(list(map(metric, *columns)))


@pytest.mark.parametrize(
    ("name", "folder", "size", "least_db"),
    [
        ("attention_gan", "underwater/lsui/test", (256, 256), 1.5),
        ("bcgan", "underwater/lsui/test", (256, 256), 2.5),
        ("lowlight_gan", "air/lol/test", None, 8),
    ],
)
def test_real_pairs(name, folder, size, least_db, data, figure):
    frames, references = (pictures(data / folder / part, size) for part in ("input", "reference"))
    results = list(map(Enhancer(name, "cpu"), frames))
    figure(f"{name} SSIM", mean(ssim, results, references))
    score = figure(f"{name} PSNR", mean(psnr, results, references))
    assert score >= mean(psnr, frames, references) + least_db


@pytest.mark.parametrize("name", ["attention_gan", "bcgan"])
def test_u45(name, data, figure):
    frames = pictures(data / "underwater/u45")
    results = list(map(Enhancer(name, "cpu"), frames))
    for metric in (uiqm, uciqe):
        assert figure(f"{name} u45 {metric.__name__}", mean(metric, results)) > mean(metric, frames)


def test_bcgan_on_scenes_left_out_of_training(data, figure):
    kind, settings, sources, start = choose(
        "bcgan", [str(data / "air/middlebury")], {}, "bcgan", False, {}
    )
    recipe = kind(sources, settings)
    recipe.start_from(start)
    assert figure("bcgan synthetic PSNR", recipe.eval().validate()["synthetic_psnr"]) >= 23


def test_dicm_looks_more_natural(data, figure):
    frames, enhance = pictures(data / "air/dicm"), Enhancer("lowlight_gan", "cpu")
    (pristine,) = (data / "niqe").glob("*.mat")
    before, after = (
        mean(lambda one: niqe(one, pristine), some) for some in (frames, map(enhance, frames))
    )
    assert figure("lowlight_gan dicm NIQE", after) < before


@pytest.mark.parametrize("name", ["attention_gan", "bcgan", "lowlight_gan"])
def test_video_is_steady(name, data, figure):
    clip, enhance = list(VideoReader(data / "underwater/video/green_water.mp4")), Enhancer(name)
    results = [enhance(frame, stamp) for stamp, frame in clip]
    steadiness = flicker(results) / flicker([frame for _, frame in clip])
    assert figure(f"{name} flicker over the input's", steadiness) <= 1
