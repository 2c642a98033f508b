"""AprilTags in murk and darkness: the enhancer must help to find them, and not move them."""

import cv2
import numpy as np
import pytest

from uie_ros.simulation.dive import paint_reef
from uie_ros.simulation.water import capture, submerge, transmission

pytestmark = pytest.mark.skipif(
    not hasattr(getattr(cv2, "aruco", None), "ArucoDetector"), reason="needs OpenCV 4.7"
)
FINE = 4  # rendered this much larger, for true sub-pixel edges
# A known limit: smoothing a noisy frame rounds the corners that cornerSubPix looks at.
SMOOTHING_COST_PX = 0.02
# Water type, range in metres, exposure, and noise in grey levels.
CONDITIONS = {
    "haze": ("II", 6, 1.0, 1.0),
    "murk": ("3", 10, 1.0, 1.5),
    "thick murk": ("5", 8, 1.0, 1.5),
    "dusk": ("II", 3, 0.15, 2.0),
    "night": ("II", 3, 0.05, 1.5),
}


@pytest.fixture(scope="module")
def tags():
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)


@pytest.fixture(scope="module")
def scenes(tags):
    rng = np.random.default_rng(1)
    reef = paint_reef(rng, 640)[:480]
    return [render(rng, reef.copy(), tags) for _ in range(8)]


def render(rng, scene, tags):
    truth = {}
    for number in range(12):
        tag = np.pad(cv2.aruco.generateImageMarker(tags, number, 160), 30, constant_values=255)
        turn = cv2.getRotationMatrix2D(
            (109.5, 109.5), rng.uniform(0, 90), FINE * rng.uniform(0.3, 0.5)
        )
        turn[:, 2] += 80 * FINE - 110 + rng.uniform(-8, 8, 2)
        layers = np.dstack([0.05 + 0.8 * tag / 255, np.ones(tag.shape)]).astype(np.float32)
        drawn = cv2.warpAffine(layers, turn, (160 * FINE, 160 * FINE))
        paint, cover = cv2.split(cv2.resize(drawn, (160, 160), interpolation=cv2.INTER_AREA))
        top, left = 160 * (number // 4), 160 * (number % 4)
        cell = scene[top : top + 160, left : left + 160]
        cell[:] = cell * (1 - cover[..., None]) + paint[..., None]
        corners = np.array([[29.5, 29.5, 1], [189.5, 29.5, 1], [189.5, 189.5, 1], [29.5, 189.5, 1]])
        truth[number] = (corners @ turn.T + 0.5) / FINE - 0.5 + (left, top)
    return cv2.GaussianBlur(scene, (0, 0), 0.8), truth


def corner_errors(picture, truth, tags, refined):
    options = cv2.aruco.DetectorParameters()
    if refined:
        options.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    corners, numbers, _ = cv2.aruco.ArucoDetector(tags, options).detectMarkers(grey)
    found = zip([] if numbers is None else numbers.ravel(), corners, strict=True)
    return {n: np.linalg.norm(one[0] - truth[n], axis=1).mean() for n, one in found if n in truth}


@pytest.mark.parametrize("refined", [False, True])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_as_many_tags_are_found_and_as_exactly(enhance, scenes, tags, condition, refined, figure):
    water, range_m, exposure, deviation = CONDITIONS[condition]
    rng = np.random.default_rng(0)
    counts, shared = np.zeros(2), []
    for scene, truth in scenes:
        light = submerge(
            scene, range_m, water, 0.55 * transmission(water, 3) / transmission(water, 3).max()
        )
        raw = capture(light * np.float32(exposure), rng, deviation)
        before, after = (corner_errors(one, truth, tags, refined) for one in (raw, enhance(raw)))
        counts += len(before), len(after)
        shared += [(before[number], after[number]) for number in before.keys() & after.keys()]
    name = condition + ", sub-pixel" * refined
    assert figure(f"{name}: tags, raw", counts[0]) <= figure(f"{name}: tags, enhanced", counts[1])
    if shared:
        raw_px, enhanced_px = np.mean(shared, 0)
        figure(f"{name}: corner error, raw", raw_px)
        figure(f"{name}: corner error, enhanced", enhanced_px)
        assert enhanced_px <= raw_px + (SMOOTHING_COST_PX if refined else 0)
