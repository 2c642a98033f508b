"""The shipped GANs, on a reduced frame and natively."""

import numpy as np
import pytest
from samples import frame, gap, noise

from uie_ros import Enhancer
from uie_ros.camera.gan import fit_grid, reach_of, reduced_frame
from uie_ros.camera.passes.fused import apply_grid
from uie_ros.camera.thumbnail import thumbnail_of
from uie_ros.metrics import flicker, psnr
from uie_ros.runtime.bundle import open_bundle

WATERS = {"attention_gan": "green", "bcgan": "green", "lowlight_gan": "dark"}


@pytest.fixture(params=WATERS)
def name(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["reduced", "native"])
def gan(request, name):
    return Enhancer(name, "cpu", native=request.param)


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (333, 201)])
def test_any_size_comes_back_as_it_is(gan, size):
    assert gan(frame(size=size)).shape == (size[1], size[0], 3)


def test_strength_blends_and_contrast_stretches(gan, name):
    source = frame(WATERS[name], (160, 90))
    full = gan(source)
    assert psnr(full, source) < 27
    gan.strength = 0.5
    assert gap(gan(source), (full.astype(int) + source) // 2) <= 2
    gan.strength = 0
    assert gap(gan(source), source) == 0
    gan.strength, gan.contrast = 1, 1
    assert gan(source).std((0, 1)).mean() > full.std((0, 1)).mean()


def test_grey_stays_grey_and_darkness_stays_dark(gan):
    result = gan(frame(size=(160, 90))[..., [1, 1, 1]])
    assert gap(result[..., 0], result[..., 2]) <= 1
    assert gan(noise((360, 640, 3), 5, 2)).mean() < 12
    assert gan(np.zeros((40, 40, 3), np.uint8)).max() == 0


def test_video_is_steadier_than_its_stills(gan, name):
    source, rng = frame(WATERS[name], (160, 90)), np.random.default_rng(0)
    clip = [(source * rng.uniform(0.9, 1, 3)).astype(np.uint8) for _ in range(20)]
    video = [gan(one, at / 30) for at, one in enumerate(clip)]
    assert flicker(video) < 0.5 * flicker(list(map(gan, clip)))


def test_tiles_meet_without_seams(name, monkeypatch):
    gan, source = Enhancer(name, "cpu", native=True), frame(WATERS[name], (700, 410))
    source[:, 350:] //= 2  # so that no tile's own statistics are the frame's
    monkeypatch.setattr("uie_ros.camera.gan.CORE", 1024)
    whole = gan(source)
    monkeypatch.setattr("uie_ros.camera.gan.CORE", 128)
    assert gap(gan(source), whole) <= 1


def test_a_generator_looks_no_farther_than_the_margin_of_a_tile(name):
    bundle = open_bundle(name)
    torch = pytest.importorskip("torch")
    from uie_ros import networks

    generator = networks.build(name, bundle.network_settings).eval()
    torch.nn.init.normal_(generator.head.weight, std=0.01)
    tile = torch.rand(1, 3, 16, 512, requires_grad=True)
    generator(tile, torch.from_numpy(bundle.probe()[0]["whole"]))[..., 256:272].sum().backward()
    seen = tile.grad.abs().sum((0, 1, 2)).nonzero()
    assert 8 < max(256 - seen.min(), seen.max() - 271) <= reach_of(bundle)


def test_lowlight_gan_leaves_a_lamp_white():
    source = frame("dark") // 4
    source[100:200, 250:400] = 250
    assert (Enhancer("lowlight_gan", "cpu", native=True)(source) >= source).all()
    assert Enhancer("lowlight_gan", "cpu")(source)[110:190, 260:390].min() > 220


def test_native_changes_nothing_for_realtime():
    assert gap(Enhancer(native=True)(frame()), Enhancer()(frame())) == 0


@pytest.mark.parametrize("side", [32, 64, 128])
@pytest.mark.parametrize(
    ("effect", "least_db"),
    [
        (lambda x: x, 55),
        (lambda x: 0.1 + x @ np.array([[0.9, 0, 0.1], [0.3, 0.7, 0], [-0.2, 0.1, 0.6]]), 42),
        (lambda x: 6 * x / (1 + 5 * x), 38),
        (lambda x: x * np.linspace(0.6, 1.1, x.shape[1])[:, None], 33),
    ],
    ids=["none", "colour", "tone", "light"],
)
def test_a_grid_carries_an_effect_from_a_small_picture_to_a_large_one(effect, least_db, side):
    source = frame("blue")
    small = reduced_frame(source, thumbnail_of(source), side)[0]
    target = effect(small.transpose(1, 2, 0)).transpose(2, 0, 1).astype(np.float32)
    expected = (effect(source / 255).clip(0, 1) * 255).round().astype(np.uint8)
    assert psnr(apply_grid(source, fit_grid(small, target)), expected) > least_db
