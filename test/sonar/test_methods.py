import numpy as np
import pytest
import torch
from sonar_samples import labels_of, survey

from uie_ros import Segmenter
from uie_ros.metrics import iou
from uie_ros.sonar.methods.clustering import named
from uie_ros.sonar.methods.per_image import commonest, network

TRUTH = np.zeros((64, 64), np.uint8)
TRUTH[16:48, 8:24], TRUTH[16:48, 24:48] = 1, 2
SPECKLE = np.random.default_rng(0).gamma(30, 1 / 30, TRUTH.shape)
PICTURE = (np.array([70, 190, 10])[TRUTH] * SPECKLE).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("method", ["per_image", "fcm", "mrf"])
def test_each_method_names_a_plain_scene_and_repeats_itself(method):
    labels = Segmenter(method)(PICTURE)
    assert min(iou(labels == label, label == TRUTH) for label in range(3)) > 0.75
    torch.rand(3)
    assert np.array_equal(Segmenter(method)(PICTURE), labels)


@pytest.mark.parametrize("method", ["per_image", "fcm", "mrf"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (5, 2), (12, 12)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_flat_picture_of_any_size_is_seabed(method, shape):
    assert not Segmenter(method)(np.full(shape, 80, np.uint8)).any()


def test_the_field_is_smoother_than_the_clusters_that_it_starts_from():
    noisy = PICTURE * np.random.default_rng(1).gamma(4, 1 / 4, TRUTH.shape)
    fcm, mrf = (np.count_nonzero(np.diff(Segmenter(name)(noisy))) for name in ("fcm", "mrf"))
    assert mrf < 0.8 * fcm


def test_a_baseline_labels_every_ping():
    assert labels_of(Segmenter("fcm"), survey()[0]).shape == (200, 800)


def test_a_superpixel_takes_its_commonest_label():
    labels, superpixels = torch.tensor([[4, 4, 1], [1, 2, 1]]), torch.tensor([[0, 0, 0], [1, 1, 1]])
    assert commonest(labels, superpixels).tolist() == [[4, 4, 4], [1, 1, 1]]


def test_the_published_network_has_three_layers_with_xaviers_spread():
    weights = [one.weight for one in network() if isinstance(one, torch.nn.Conv2d)]
    assert len(weights) == 3
    assert weights[1].var().item() == pytest.approx(2 / (2 * 64 * 9), rel=0.05)


def test_clusters_are_named_against_the_background():
    echoes = np.array([[0.2, 0.85, 1.1, 1.3, 3.0]], np.float32)
    assert named(np.array([[7, 3, 0, 1, 2]]), echoes).tolist() == [[2, 0, 0, 0, 1]]
