import logging

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import noise

from uie_ros import Segmenter, UieError
from uie_ros.metrics import iou
from uie_ros.simulation.dive import waterfall
from uie_ros.sonar.maps.overlay import overlay
from uie_ros.sonar.methods import fcn
from uie_ros.sonar.methods.fcn import slic, vote
from uie_ros.sonar.pings import Label

PICTURE, TRUTH = waterfall(seed=11)


def assert_found(labels, truth):
    assert iou(labels == Label.HIGHLIGHT, truth == Label.HIGHLIGHT) > 0.55
    assert iou(labels == Label.SHADOW, truth == Label.SHADOW) > 0.65
    assert (labels == Label.WATER).any() == (truth == Label.WATER).any()
    assert (labels == truth).mean() > 0.98


def test_a_two_sided_waterfall_is_recognised_and_labelled(segment, caplog):
    with caplog.at_level(logging.INFO):
        assert_found(segment(PICTURE), TRUTH)
    assert "layout is both" in caplog.text


@pytest.mark.parametrize(
    ("layout", "columns"),
    [
        ("port", np.s_[:512]),
        ("starboard", np.s_[512:]),
        ("tile", np.s_[640:]),
        ("auto", np.s_[:400]),
    ],
)
def test_each_layout(layout, columns):
    assert_found(Segmenter(layout=layout)(PICTURE[:, columns]), TRUTH[:, columns])


def test_the_side_of_a_one_sided_picture_is_never_guessed(segment):
    assert not (segment(PICTURE[:, 512:]) == Label.WATER).any()


def test_the_transmit_pulse_is_water(segment):
    with_pulse = PICTURE.copy()
    with_pulse[:, 504:520] = 255
    assert_found(segment(with_pulse), TRUTH)


@pytest.mark.parametrize(("kind", "scale"), [(np.uint16, 16), (np.float32, 1e-3), (np.int32, 3)])
def test_the_scale_of_the_samples_does_not_matter(segment, kind, scale):
    assert (segment(PICTURE.astype(kind) * kind(scale)) == segment(PICTURE)).mean() > 0.9999


def test_missing_samples_do_not_spread(segment):
    holed = PICTURE.astype(float)
    holed[::37, ::41] = np.nan
    holed[5, 5] = np.inf
    assert_found(segment(holed), TRUTH)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([(0, 0), (255, 0), (80, 30), (0, 60)]),
    st.sampled_from(["auto", "both", "port", "starboard", "tile"]),
)
@pytest.mark.filterwarnings("error")
def test_any_size_gets_a_mask_of_that_size(segment, height, width, look, layout):
    segment.layout = layout
    labels = segment(noise((height, width), *look))
    assert (labels.shape, labels.dtype) == ((height, width), np.uint8)
    assert labels.max() <= Label.WATER


def test_tiles_leave_no_seams(segment, monkeypatch):
    long = np.tile(PICTURE[:, 600:], (4, 3))
    tiled = segment(long)
    monkeypatch.setattr(fcn, "LARGEST", 2048)
    assert (tiled != segment(long)).sum() <= 5


def test_superpixels_follow_an_edge_and_sway_only_unsure_pixels():
    picture = np.tile((np.arange(24) >= 10).astype(np.float32) * 2, (24, 1))
    segments = slic(picture, 3)
    assert not set(segments[:, :10].flat) & set(segments[:, 10:].flat)
    highlight = np.full((24, 24), 0.9, np.float32)
    highlight[6, 6], highlight[18, 18] = 0.45, 0.01
    voted = vote(np.stack([1 - highlight, highlight]), segments).argmax(0)
    assert (voted[6, 6], voted[18, 18]) == (1, 0)


def test_the_vote_is_in_the_default_path(segment):
    runner, echoes = segment.backend.runners["sonar"], PICTURE[:, 640:] / np.float32(80)
    voted, plain = (fcn.Fcn(runner, segment.bundle, vote=on)(echoes) for on in (True, False))
    assert not np.array_equal(voted, plain)
    assert np.array_equal(segment._label(echoes), voted)


def test_the_overlay_tints_all_but_seabed():
    tinted = np.ptp(overlay(PICTURE, TRUTH), axis=2) > 0
    assert (tinted == (TRUTH != Label.SEABED)).all()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([[1]], "array"),
        (np.zeros((4, 4, 2)), "grey"),
        (np.zeros((0, 4)), "empty"),
    ],
)
def test_a_wrong_array_is_refused_by_name(segment, bad, cause):
    with pytest.raises(UieError, match=cause):
        segment(bad)


@pytest.mark.parametrize("offset_db", [0, -90])
@pytest.mark.parametrize("columns", [np.s_[:], np.s_[640:]], ids=["both", "tile"])
def test_decibels_are_recognised(segment, offset_db, columns):
    assert_found(segment(20 * np.log10(PICTURE[:, columns] + 1.0) + offset_db), TRUTH[:, columns])


@pytest.mark.parametrize("colours", ["JET", "TURBO", "HOT", "VIRIDIS", "copper"])
def test_a_screenshot_in_false_colour_gives_the_same_labels(segment, colours):
    if colours == "copper":
        bgr = (PICTURE[..., None] * [0.5, 0.78, 1.25]).clip(0, 255).astype(np.uint8)
    else:
        bgr = cv2.applyColorMap(PICTURE, getattr(cv2, f"COLORMAP_{colours}"))
    assert (segment(bgr[..., ::-1]) == segment(PICTURE)).mean() > 0.998
    saved = cv2.imdecode(cv2.imencode(".jpg", bgr)[1], cv2.IMREAD_COLOR)
    assert_found(segment(saved[..., ::-1]), TRUTH)


@pytest.mark.parametrize("factor", [0, 0.3])
def test_padding_and_a_drop_in_gain_are_no_shadow(segment, factor):
    tile = PICTURE[:, 640:].astype(float)
    tile[340:] *= factor
    assert_found(segment(tile.astype(np.uint8)), TRUTH[:, 640:])
