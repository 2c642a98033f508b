"""Each defining piece of the three papers, against a value worked out by hand."""

import math

import numpy as np
import pytest
import torch
from skimage.metrics import structural_similarity
from torch import nn

from uie_ros.networks.attention_gan import AttentionGenerator
from uie_ros.networks.bcgan import ResidualDenseBlock, boosted
from uie_ros.networks.blocks import red_attenuation
from uie_ros.networks.gan import patch_critic
from uie_ros.networks.lowlight_gan import AttentionMerge, SAdaIN
from uie_ros.simulation.water import JERLOV, WATER_CLASSES
from uie_ros.training.core import losses
from uie_ros.training.gans.attention_gan import patches
from uie_ros.training.gans.bcgan import under_water


def own(statistic):
    return statistic


def pixels(*colours):
    """One picture of one row."""
    return torch.tensor(colours).T.reshape(1, -1, 1, len(colours))


def scores(*values):
    """A batch of pictures of one value, which `nn.Identity` scores as they are."""
    return torch.tensor(values).reshape(-1, 1, 1, 1)


def filled(module, weight, bias=None):
    nn.init.constant_(module.weight, weight)
    nn.init.constant_(module.bias, bias or 0)
    return module


def test_the_attention_map():
    # D is 0.1 and -0.5, so t is 1 and 0.4.
    attention = red_attenuation(pixels((0.5, 0.4, 0.2), (0.1, 0.6, 0.3)))
    assert attention.flatten().tolist() == pytest.approx([0, 0.6])


def test_the_attention_generator_gives_weights_times_input_plus_input():
    generator, picture = AttentionGenerator(4, 8, True, False), torch.rand(2, 3, 32, 32)
    filled(generator.head, 0, math.log(1.5))
    assert torch.allclose(generator(picture), 0.5 * picture + picture)


def test_the_boosting_step():
    assert boosted(torch.square, torch.tensor(2.0), torch.tensor(3.0)) == (2 + 3) ** 2 - 3


def test_a_residual_dense_block_shows_each_layer_all_before_it():
    block = ResidualDenseBlock(1, 2)
    for layer in (*block.layers, block.fuse):
        filled(layer, 1)
    # Eight channels of 1, then eight of 1 + 8; all seventeen are summed, and the input is added.
    assert block(scores(1.0)).item() == 1 + (1 + 8 * 1 + 8 * 9)


def test_the_gradient_penalty_and_the_wasserstein_losses():
    critic = filled(nn.Conv2d(2, 1, 1), 6)
    given, fake, real = (torch.full((3, 1, 2, 2), value) for value in (9.0, 0.25, 0.75))
    # The mean of four scores has a slope of 6/4 in each pixel: a length of 3. `given` is left out.
    assert losses.gradient_penalty(critic, given, fake, real).item() == pytest.approx((3 - 1) ** 2)
    fooling, judging = losses.wasserstein(critic, given, fake, real, 10)
    assert fooling.item() == pytest.approx(-6 * 9.25)
    assert judging.item() == pytest.approx(6 * (0.25 - 0.75) + 10 * 4)


def test_the_relativistic_loss():
    # Reals stand 0 and 2 ln 3 above the fakes' mean: 1/2 and 9/10. Fakes stand ln 3 below: 1/4.
    fooling, judging = losses.relativistic(nn.Identity(), scores(0.0, 0.0), scores(0, math.log(9)))
    assert judging.item() == pytest.approx((0.5**2 + 0.1**2) / 2 + 0.25**2)
    assert fooling.item() == pytest.approx(0.75**2 + (0.5**2 + 0.9**2) / 2)


def test_the_least_squares_and_hinge_losses():
    fake, real = scores(0.25, -2.0), scores(0.5, 3.0)
    squares, hinges = (
        [one.item() for one in game(nn.Identity(), fake, real)]
        for game in (losses.least_squares, losses.hinge)
    )
    assert squares == [(0.75**2 + 9) / 2, (0.25 + 4) / 2 + (0.25**2 + 4) / 2]
    assert hinges == [0.875, 0.5 / 2 + 1.25 / 2]


@pytest.mark.parametrize("game", ["least_squares", "relativistic", "hinge", "wasserstein"])
def test_generator_and_critic_each_learn_from_their_own_loss_alone(game):
    fake, real = torch.rand(2, 3, 16, 16, requires_grad=True), torch.rand(2, 3, 16, 16)
    is_conditional = game == "wasserstein"
    critic = patch_critic(6 if is_conditional else 3, (4, 8))
    shown = (real, fake, real, 10) if is_conditional else (fake, real)
    reached = [
        torch.autograd.grad(loss, [fake, critic[0].weight], allow_unused=True)
        for loss in getattr(losses, game)(critic, *shown)
    ]
    assert [[g is not None for g in row] for row in reached] == [[True, False], [False, True]]


def test_sadain():
    layer = SAdaIN(1, 1, 32)
    filled(layer.code[2], 0, 2)
    filled(layer.scale, 1.5)
    filled(layer.shift, 2, 1)
    # 1 and 5 normalise to -1 and 1. A code of 2 gives a scale of 3 and a shift of 5.
    result = layer(pixels((1.0,), (5.0,)), torch.rand(1, 3, 32, 32), own)
    assert result.flatten().tolist() == pytest.approx([2, 8], abs=1e-4)


def test_the_attention_merge():
    merge = AttentionMerge(1)
    filled(merge.places, 2)
    filled(merge.channels[0], 1)
    filled(merge.channels[2], math.log(3) / 12)
    # 3 times 2 x 0.5 is 3; squeezed into four channels it excites ln 3, whose sigmoid is 3/4.
    assert merge(scores(3.0), scores(0.5), own).item() == pytest.approx(2.25)


def test_the_self_colour_loss():
    dark = pixels((0.1, 0.05, 0.0))  # standardised: (1, 0, -1)
    for signed, cosine in [((1.0, 0, -1), 1), ((-1.0, 0, 1), -1), ((1.0, 1, 0), 0.5)]:
        result = (pixels(signed) + 1) / 2
        assert losses.self_colour(result, dark).item() == pytest.approx(1 - cosine, abs=1e-5)


def test_the_self_colour_loss_compares_the_steps_between_pixels():
    dark, result = pixels((0.0, 0, 0), (0.1, 0.1, 0.1)), pixels((0.0, 0, 0), (1.0, 0, 0))
    added = losses.self_colour(result, dark, 0.5) - losses.self_colour(result, dark)
    assert added.item() == pytest.approx(0.5 * (1 - 1 / math.sqrt(3)))


def test_total_variation():
    assert losses.total_variation(torch.tensor([[[[0.0, 1], [3, 1]]]])).item() == 1 + 2 + 3 + 0


def test_a_colour_map_invents_nothing_and_a_blotch_does():
    source = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    mapped = 0.2 + 1.5 * source.flip(1)
    assert losses.invention(mapped, source).item() < 0.002
    mapped[:, :, :16] += 0.2
    assert losses.invention(mapped, source).item() == pytest.approx(0.1, abs=0.002)


def test_window_ssim_is_ssim_with_the_papers_constants():
    first, second = torch.rand(2, 1, 1, 20, 30, generator=torch.Generator().manual_seed(0))
    constants = {"K1": math.sqrt(0.02), "K2": math.sqrt(0.03), "use_sample_covariance": False}
    planes = first[0, 0].numpy(), second[0, 0].numpy()
    expected = structural_similarity(*planes, win_size=11, data_range=1, **constants)
    found = losses.window_ssim(first, second, 11, 0.02, 0.03).item()
    assert found == pytest.approx(expected, abs=1e-4)


def test_six_patches_come_from_the_same_places_of_input_and_result():
    source = torch.rand(2, 3, 256, 256)
    sources, results = patches(source, source + 1)
    assert sources.shape == (12, 3, 32, 32)
    assert torch.equal(results, sources + 1)


def test_the_local_critic_of_lowlight_gan_sees_94_pixels():
    picture = torch.rand(1, 3, 256, 256, requires_grad=True)
    patch_critic(3, [4] * 5, 1)(picture)[0, 0, 4, 4].backward()
    assert picture.grad.abs().sum((0, 1, 2)).count_nonzero() == 94


def test_each_water_type_is_in_one_of_six_classes_and_hides_what_is_far():
    assert len(WATER_CLASSES) == 6
    assert sorted(water for waters in WATER_CLASSES for water in waters) == sorted(JERLOV)
    scene = np.zeros((2, 2, 3), np.uint8)
    scene[1] = 255
    disparity = np.zeros_like(scene)
    disparity[:, 0] = 255
    for waters in WATER_CLASSES:
        seen, reference = under_water(np.random.default_rng(0), scene, disparity, waters)
        near, far = (seen[1].astype(int) - seen[0]).sum(1)
        assert 0 < far < near < 765
        assert (reference == scene).all()
