from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sonar_samples import SHORT, assert_found, findings, labels_of, survey, with_samples

from uie_ros import UieError
from uie_ros.simulation.line import Target
from uie_ros.sonar.pings import Label, Ping, Trace
from uie_ros.sonar.stream import Findings

PINGS, TARGETS = survey()
BLIND = [replace(ping, altitude_m=None) for ping in PINGS]
STEP_M = PINGS[0].port.step_m
RNG = np.random.default_rng(0)


def places(found):
    return [(one.place.east, one.place.north) for one in found.contacts]


def altitude_errors(found):
    pairs = zip(found.pings, PINGS, strict=True)
    return np.array([[(s.altitude or 0) - true.altitude_m for s in p.sides] for p, true in pairs])


@pytest.mark.parametrize("batch", [1, 7, 100])
def test_the_batching_changes_nothing(segment, batch):
    line, found, whole = segment.line(), Findings(), findings(segment, PINGS)
    for start in range(0, len(PINGS), batch):
        found += line.push(PINGS[start : start + batch])
    found += line.finish()
    assert [one.ping.time_s for one in found.pings] == [ping.time_s for ping in PINGS]
    assert np.array_equal([p.row() for p in found.pings], [p.row() for p in whole.pings])
    assert found.contacts == whole.contacts


def test_no_ping_waits_for_more_than_fifteen_others(segment):
    line, done = segment.line(), 0
    for received, ping in enumerate(PINGS[:60], 1):
        done += len(line.push([ping]).pings)
        assert received - done <= 15


def test_a_flush_leaves_later_labels_as_they_were(segment):
    line = segment.line()
    found = line.push(PINGS[:50])
    found += line.flush()
    assert len(found.pings) == 50
    found += line.push(PINGS[50:])
    found += line.finish()
    assert np.array_equal([p.row() for p in found.pings[50:]], labels_of(segment, PINGS)[50:])


@pytest.mark.parametrize(
    "store",
    [
        lambda samples: (samples / 60).clip(0, 255).astype(np.uint8),
        lambda samples: samples * 1e-7,
        lambda samples: samples.astype(np.float32) ** 1.5,
        lambda samples: 20 * np.log10(samples + 1.0),
        lambda samples: 20 * np.log10(samples + 1.0) - 120,
        lambda samples: (23 * np.log(samples + 1.0)).astype(np.uint8),
        lambda samples: (samples // 2 * RNG.choice([-1, 1], len(samples))).astype(np.int16),
        lambda samples: np.where(RNG.random(len(samples)) < 0.02, np.nan, samples),
    ],
    ids=["8-bit", "float", "steep", "dB", "negative dB", "8-bit log", "bipolar", "NaN"],
)
def test_any_scale_gives_the_same_objects(segment, store):
    found = findings(segment, with_samples(BLIND, store))
    assert_found(places(found), TARGETS)
    assert np.percentile(np.abs(altitude_errors(found)), 95) < 0.2


def test_the_bottom_is_tracked_past_the_pulse_and_fish(segment):
    def with_fish(samples):
        return np.where(abs(np.arange(len(samples)) - 60) < 10, 9000, samples).astype(np.uint16)

    found = findings(segment, with_samples(BLIND, with_fish, np.s_[40:120]))
    assert np.abs(altitude_errors(found)).max() < 0.3
    assert_found(places(found), TARGETS)


def test_the_altimeter_stands_in_where_no_water_column_shows(segment):
    def filled(samples):
        return np.r_[samples[110:220][::-1], samples[110:]]

    pings = with_samples(SHORT.run(np.random.default_rng(3), []), filled)
    found = [side.altitude for ping in findings(segment, pings).pings for side in ping.sides]
    errors = np.array(found, float) - np.repeat([ping.altitude_m for ping in pings], 2)
    assert (np.abs(errors) < 0.1).mean() > 0.95


def test_an_altimeter_that_is_far_off_is_overruled(segment):
    found = findings(segment, [replace(ping, altitude_m=0.5) for ping in PINGS])
    assert np.abs(altitude_errors(found)).max() < 0.2


@pytest.mark.parametrize("dry", [np.s_[:30], np.s_[150:180]], ids=["on deck", "broaching"])
def test_a_transducer_out_of_the_water_marks_nothing(segment, dry):
    def ringing(samples):
        decay = 60000 * np.exp(-np.arange(len(samples)) / 12)
        return ((decay + 100) * RNG.rayleigh(0.5, len(samples))).clip(0, 65535).astype(np.uint16)

    found = findings(segment, with_samples(BLIND, ringing, dry))
    assert_found(places(found), TARGETS)
    assert np.isin([ping.row() for ping in found.pings[dry]], (1, 2)).mean() < 0.002
    assert np.abs(altitude_errors(found)[dry.stop + 6 :]).max() < 0.2


def test_pings_of_noise_alone_are_water(segment):
    def noise(samples):
        return RNG.gamma(4, 40, len(samples)).astype(np.uint16)

    assert (labels_of(segment, with_samples(PINGS, noise, np.s_[140:180]))[141:180] == 3).all()


def test_a_long_shadow_does_not_bias_the_gain(segment):
    def shaded(samples):
        return np.where(abs(np.arange(len(samples)) - 330) < 40, samples // 10, samples)

    found = findings(segment, with_samples(PINGS, shaded, np.s_[70:190]))
    labels = np.array([ping.sides[1].labels[300:360] for ping in found.pings])
    assert (labels[74:186] == Label.SHADOW).mean() > 0.98
    assert (labels[194:] == Label.SEABED).all()


@pytest.mark.parametrize("factor", [0.25, 3])
def test_a_change_of_gain_is_no_shadow_and_no_target(segment, factor):
    louder = with_samples(PINGS, lambda s: (s * factor).clip(0, 65535).astype("u2"), np.s_[120:])
    assert (labels_of(segment, louder) == labels_of(segment, PINGS)).mean() > 0.995


@pytest.mark.parametrize("first", [30, 82])
@pytest.mark.parametrize(
    ("change", "fields"),
    [
        (lambda samples: samples[:360], {}),
        (lambda samples: np.r_[samples, samples[-100:][::-1]], {}),
        (lambda samples: samples[::2], {"step_m": 2 * STEP_M}),
        (lambda samples: samples.repeat(5), {"step_m": STEP_M / 5}),
        (lambda samples: samples[40:], {"first": 40}),
    ],
    ids=["shorter", "longer", "coarser", "finer", "gated"],
)
def test_the_range_may_change_mid_line(segment, change, fields, first):
    pings = with_samples(PINGS, change, np.s_[first:], **fields)
    found = findings(segment, pings)
    assert [len(p.row()) for p in found.pings] == [2 * len(p.port.samples) for p in pings]
    assert_found(places(found), TARGETS)


def test_lost_pings_leave_objects_whole(segment):
    assert_found(
        places(findings(segment, with_samples(PINGS, lambda s: 0 * s, np.s_[3::9]))), TARGETS
    )


def test_a_silent_side_leaves_the_other_as_it_was(segment):
    pings = [replace(p, port=None) if 20 < at < 150 else p for at, p in enumerate(PINGS)]
    labels = labels_of(segment, pings)
    assert np.array_equal(labels[:, 400:], labels_of(segment, PINGS)[:, 400:])
    assert not labels[21:150, :400].any()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.integers(1, 90),
            st.sampled_from([0, 1, 1e30, np.nan, -np.inf]),
            st.sampled_from([None, 0.05, 900]),
            st.integers(1, 20),
        ),
        max_size=5,
    )
)
@pytest.mark.filterwarnings("error")
def test_any_pings_get_labels_of_their_size(segment, runs):
    pings = [
        Ping(0, None, Trace(RNG.rayleigh(1, size) * level, step_m), altitude_m=1)
        for size, level, step_m, count in runs
        for _ in range(count)
    ]
    sides = [one.sides[1] for one in findings(segment, pings).pings]
    assert [len(side.labels) for side in sides] == [len(p.starboard.samples) for p in pings]
    assert all(side.labels.max() <= Label.WATER for side in sides)


@pytest.mark.parametrize("fields", [(np.ones(2**17 + 1),), (np.ones(9), np.nan), (np.ones(9), -1)])
def test_an_impossible_trace_is_refused(fields):
    with pytest.raises(UieError, match="a ping's"):
        Trace(*fields)


def test_a_long_object_keeps_its_size_and_leaves_no_trace(segment):
    line = replace(SHORT, pings=760, course_rad=0)
    wall = Target(12, 36, 48, 2, 1.5)
    (contact,) = findings(segment, line.run(np.random.default_rng(3), [wall])).contacts
    assert (contact.length_m, contact.width_m, contact.height_m) == pytest.approx((48, 2, 1.5), 0.3)


def test_one_very_coarse_ping_does_no_harm(segment):
    pings = with_samples(PINGS, lambda s: s[::40], np.s_[82:83], step_m=40 * STEP_M)
    assert len(findings(segment, pings).pings) == len(PINGS)


@pytest.mark.parametrize("failing_call", [5, 6])
def test_after_a_failure_each_ping_still_gets_its_own_labels(segment, monkeypatch, failing_call):
    label, calls, found, failures = type(segment._label).__call__, count(), Findings(), 0

    def failing(*arguments):
        if next(calls) == failing_call:
            raise RuntimeError("the GPU fell off the bus")
        return label(*arguments)

    monkeypatch.setattr(type(segment._label), "__call__", failing)
    line = segment.line()
    for ping in PINGS:
        try:
            found += line.push([ping])
        except RuntimeError:
            failures += 1
    found += line.finish()
    assert (failures, line.waiting_since_s, found.pings[-1].ping) == (1, np.inf, PINGS[-1])
    assert all(
        side.trace is trace
        for one in found.pings
        for side, trace in zip(one.sides, one.ping.traces, strict=True)
    )
