import numpy as np
import pytest
from samples import frame, gap

from uie_ros import Enhancer
from uie_ros.messages.images import Frame
from uie_ros.metrics import flicker
from uie_ros.parameters import Settings
from uie_ros.pipeline.camera import CameraStage


def dimmed(picture, share):
    return (picture * share).round().astype(np.uint8)


def test_stills_leave_no_state(enhance):
    first = enhance(frame(), stamp=0)
    enhance(frame("green"))
    assert gap(enhance(frame(), stamp=0.03), first) == 0
    assert gap(first, enhance(frame())) == 0


@pytest.mark.parametrize("stamp", [11.01, 9.99, 10, float("nan")])
def test_a_gap_or_a_stamp_that_does_not_advance_resets(enhance, stamp):
    enhance(frame(), stamp=10)
    changed = dimmed(frame(), 0.9)
    assert gap(enhance(changed, stamp), enhance(changed)) == 0


def test_stamps_that_stand_still_give_way_to_arrival_times():
    stage, enhance = CameraStage(Settings()), Enhancer()
    times = [(0, 50, 0), (0, 50.25, 0.25), (0, 50.5, 0.5), (7, 51, 7), (7.125, 99, 7.125)]
    for index, (stamp, arrived_s, smoothed_by) in enumerate(times):
        picture = dimmed(frame(), 1 - 0.05 * index)
        result = stage(Frame(round(arrived_s * 1e9), None, picture, stamp)).picture
        assert gap(result, enhance(picture, smoothed_by)) == 0


def test_a_wavering_exposure_is_steadied(enhance):
    frames = [dimmed(frame("green"), 0.97 + 0.03 * (-1) ** index) for index in range(30)]
    results = [enhance(picture, index / 30) for index, picture in enumerate(frames)]
    assert flicker(results) < 0.6 * flicker(frames)


def test_the_lag_is_the_same_at_any_frame_rate(enhance):
    before, after = frame(), dimmed(frame(), np.array([0.8, 1, 0.9]))
    results = []
    for rate in (5, 60):
        enhance(before, stamp=0)
        results.append([enhance(after, (step + 1) / rate) for step in range(rate // 5)][-1])
    assert np.abs(np.subtract(*results, dtype=float)).mean() < 0.7
    assert gap(results[0], enhance(after)) > 0


def test_a_lamp_coming_on_never_flashes_and_settles_in_half_a_second(enhance):
    for step in range(10):
        enhance(dimmed(frame(), 0.1), step / 30)
    still = enhance(frame())
    results = [enhance(frame(), (10 + step) / 30) for step in range(15)]
    assert max(result.mean() for result in results) < still.mean() + 5
    assert gap(results[-1], still) <= 2


def test_a_thing_that_has_gone_leaves_no_ghost(enhance):
    water = np.full((360, 640, 3), (20, 110, 130), np.uint8)
    with_fish = water.copy()
    with_fish[100:130, 300:360] = 190
    enhance(with_fish, stamp=0)
    after = enhance(water, stamp=1 / 30)
    assert max(gap(after[1:], after[:-1]), gap(after[:, 1:], after[:, :-1])) <= 2
