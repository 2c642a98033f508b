from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nav_msgs.msg import Odometry
from samples import image
from sensor_msgs.msg import Imu, NavSatFix, Range
from std_msgs.msg import Float32, String

from uie_ros import UieError
from uie_ros.messages import topics
from uie_ros.messages.feed import Pairer, PingFeed
from uie_ros.messages.navigation import Navigation
from uie_ros.messages.pings import SAMPLE_KINDS, traces_of
from uie_ros.parameters import Settings
from uie_ros.sonar.pings import Ping, Trace

ONES = Trace(np.ones(4))


def raw(data, dtype=0, count=0, rate=0.0, speed=0.0, sample0=0, beams=1, is_bigendian=False):
    pixels = Fields(data=data, dtype=dtype, beam_count=beams, is_bigendian=is_bigendian)
    info = Fields(sound_speed=speed)
    return Fields(
        image=pixels, ping_info=info, sample_rate=rate, samples_per_beam=count, sample0=sample0
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", range(10))
def test_each_sample_kind_and_byte_order(dtype, order):
    data = np.array([1, 2, 100], order + SAMPLE_KINDS[dtype]).tobytes()
    trace = traces_of(raw(data, dtype, 3, 14800, 1480, 7, is_bigendian=order == ">"), "port")[
        "port"
    ]
    assert (trace.samples.tolist(), trace.step_m, trace.first) == ([1, 2, 100], 0.05, 7)


def test_a_driver_that_leaves_the_scale_at_zero_gives_none():
    assert traces_of(raw(bytes(8), 3, beams=0), "port")["port"].step_m is None


@pytest.mark.parametrize(
    ("message", "side", "cause"),
    [
        (raw(bytes(7), 3), "port", "7 bytes"),
        (raw(bytes(8), 3, count=5), "port", "5 samples"),
        (raw(bytes(8), 10), "port", "dtype"),
        (raw(bytes(8), beams=2), "port", "beams"),
        (raw(bytes(8), rate=np.nan), "port", "range"),
        (raw(b""), "port", "no samples"),
        (raw(bytes(8)), None, "sonar/port"),
        (Fields(pwr_results=[1], num_results=2), "port", "1 of its 2"),
        (Fields(pwr_results=[1], min_pwr_db=np.nan, max_pwr_db=1), "port", "decibels"),
        (String(), None, "String is not"),
    ],
)
def test_a_ping_that_does_not_add_up_is_refused(message, side, cause):
    with pytest.raises(UieError, match=cause):
        traces_of(message, side)


@pytest.mark.parametrize("name", ["pwr_results", "pwr_data"])
def test_an_omniscan_profile_is_scaled_between_its_bounds(name):
    bounds = {"min_pwr_db": 20, "max_pwr_db": 60, "start_mm": 500, "length_mm": 300}
    message = Fields(**{name: [0, 32768, 65535]}, **bounds, transducer_heading_deg=-90)
    trace = traces_of(message, None)["port"]
    assert [*trace.samples, trace.step_m, trace.first] == pytest.approx(
        [10, 100, 1000, 0.1, 5], 1e-3
    )


FLOATS = st.floats(width=32) | st.floats(1, 1500)
WHOLES = st.integers(0, 2**32 - 1) | st.just(0)
LEVELS = st.lists(st.integers(0, 65535), max_size=4)
PINGS = st.one_of(
    st.builds(raw, st.binary(max_size=16), st.integers(0, 10), st.just(0), FLOATS, FLOATS, WHOLES),
    st.builds(Fields, port_channel=LEVELS, starboard_channel=LEVELS, max_duration=FLOATS),
    st.builds(
        Fields,
        pwr_results=LEVELS,
        min_pwr_db=st.floats(-400, 0),
        max_pwr_db=FLOATS,
        start_mm=WHOLES,
        length_mm=WHOLES,
    ),
)


@settings(max_examples=300)
@given(PINGS)
def test_any_ping_gives_samples_on_a_real_scale_or_a_named_error(message):
    try:
        traces = traces_of(message, "port").values()
    except UieError:
        return
    for trace in traces:
        assert 0 < (trace.first + len(trace.samples)) * trace.step < np.inf
        assert hasattr(message, "image") or np.isfinite(trace.samples).all()


def test_smarcs_duration_is_there_and_back():
    message = Fields(port_channel=[1] * 100, starboard_channel=[], max_duration=0.04)
    assert {side: t.step_m for side, t in traces_of(message, None).items()} == {"port": 0.3}


@given(
    st.lists(st.sampled_from(["both", "port", "starboard"]), max_size=30),
    st.floats(-0.02, 0.02),
    st.randoms(),
)
def test_sides_are_paired_by_stamp_in_whatever_order_they_arrive(sent, skew_s, random):
    sent = ["both"] * 6 + sent
    port = [Ping(at / 10, ONES) for at, sides in enumerate(sent) if sides != "starboard"]
    starboard = [
        Ping(at / 10 + skew_s, None, ONES) for at, sides in enumerate(sent) if sides != "port"
    ]
    pairer, pings = Pairer(), []
    while queues := [queue for queue in (port, starboard) if queue]:
        pings += pairer.push(random.choice(queues).pop(0), 0)
    pings += pairer.release()
    assert [
        {(1, 1): "both", (1, 0): "port", (0, 1): "starboard"}[bool(p.port), bool(p.starboard)]
        for p in pings
    ] == sent


def test_a_silent_side_holds_the_other_up_only_once():
    pairer = Pairer()
    counts = [len(pairer.push(Ping(at / 10, ONES), at / 10 + 1e-3 * at)) for at in range(10)]
    assert counts == [0] * 5 + [5] + [1] * 4
    assert pairer.push(Ping(0.9, None, ONES), 1) == [Ping(0.9, ONES, ONES)]


def test_a_resent_waterfall_gives_each_ping_once_even_if_images_are_lost():
    feed, taken = PingFeed(Settings(range_m=30, resent=True)), []
    for second, newest in enumerate([2, 3, 3, 6, 12]):
        rows = np.arange(newest, newest - 8, -1).clip(0)[:, None] * np.ones(6)
        taken += feed.take(topics.SONAR, image(rows.astype(np.float32), second), 0)
    assert [(p.port.samples[0], p.starboard.step_m) for p in taken] == [
        (n, 10) for n in range(1, 13)
    ]


def test_an_image_of_too_many_pings_is_refused():
    feed = PingFeed(Settings())
    with pytest.raises(UieError, match="past the limit"):
        feed.take(topics.PORT, image(np.zeros((2**14 + 1, 1), np.uint8)), 0)


def at(second, message, frame=""):
    message.header.stamp.sec, message.header.frame_id = second, frame
    return message


def turned(orientation, yaw_deg):
    orientation.z, orientation.w = np.sin(np.radians(yaw_deg) / 2), np.cos(np.radians(yaw_deg) / 2)


@pytest.mark.parametrize(("frame", "expected"), [("odom", (3, 0, 60)), ("world_ned", (0, 3, 30))])
def test_odometry_is_interpolated_in_its_own_convention(frame, expected):
    navigation = Navigation(Settings())
    for second, x, yaw_deg in ((1, 2.0, 20), (2, np.nan, 0), (3, 4.0, 40)):
        message = at(second, Odometry(), frame)
        message.pose.pose.position.x = x
        turned(message.pose.pose.orientation, yaw_deg)
        navigation.take(topics.ODOMETRY, message)
    pose = navigation.locate(Ping(2))
    assert (pose.east, pose.north, np.degrees(pose.heading_rad)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("status", "covariance", "is_located"), [(0, 0, True), (-1, 0, False), (0, -1, False)]
)
def test_a_fix_needs_to_be_valid_and_to_have_a_heading(status, covariance, is_located):
    navigation = Navigation(Settings())
    for second in (1, 2):
        fix, imu = at(second, NavSatFix(latitude=48.0, longitude=-68.0)), at(second, Imu())
        fix.status.status, imu.orientation_covariance[0] = status, covariance
        navigation.take(topics.FIX, fix)
        navigation.take(topics.IMU, imu)
    assert bool(navigation.locate(Ping(1.5))) == is_located


def test_an_altitude_counts_while_it_is_fresh_and_in_range(caplog):
    navigation = Navigation(Settings())
    navigation.take(topics.ALTITUDE, Float32(data=4.0))
    navigation.take(topics.ALTITUDE, at(10, Range(range=5.0, max_range=50.0)))
    navigation.take(topics.ALTITUDE, at(11, Range(range=np.inf, max_range=50.0)))
    navigation.take(topics.ALTITUDE, String(data="high"))
    assert [navigation.altitude_m(time_s) for time_s in (1, 9, 10.5, 11.5)] == [4, None, 5, None]
    assert "carries String" in caplog.text


STAMPS = {
    "skewed": lambda side, index: index / 20 + side * 0.021,
    "alternating": lambda side, index: index / 20 + side * (0.025 + 0.002 * np.sin(index)),
    "two clocks": lambda side, index: index / 20 + side * 100,
    "looping": lambda side, index: index % 31 / 20,
    "whole seconds": lambda side, index: index // 20,
    "one without": lambda side, index: side * (100 + index / 20),
    "none": lambda side, index: 0,
}


def paired(stamp, lost=(), rows=1, jitter_s=0.0, speed=1):
    """The numbers of each ping's halves. Starboard arrives 40 ms late."""
    rng, pairer, pings = np.random.default_rng(0), Pairer(), []
    sent = np.arange(300 // rows) * rows / 20
    arrivals = [
        np.sort(sent + side * 0.04 + rng.uniform(0, jitter_s, len(sent))) for side in (0, 1)
    ]
    halves = [
        (arrivals[side][index // rows], index, side) for index in range(300) for side in (0, 1)
    ]
    for now_s, index, side in sorted(halves):
        if (side, index) not in lost:
            traces = [None, Trace(np.array([index]))][:: 1 if side else -1]
            pings += pairer.push(Ping(stamp(side, index), *traces), now_s / speed)
    return [{one.samples[0] for one in ping.traces if one} for ping in pings + pairer.release()]


@pytest.mark.parametrize("rows", [1, 10])
@pytest.mark.parametrize("stamps", STAMPS)
def test_sides_that_arrive_apart_and_unevenly_all_find_their_partners(stamps, rows):
    assert paired(STAMPS[stamps], rows=rows, jitter_s=0.06) == [{index} for index in range(300)]


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("stamps", STAMPS)
def test_soon_after_a_lost_half_each_ping_has_its_own_partner(stamps, side):
    assert paired(STAMPS[stamps], {(side, 30)})[-258:] == [{index} for index in range(42, 300)]


def test_an_outage_in_a_fast_replay_is_not_taken_for_two_clocks():
    lost = {(1, index) for index in range(50, 170)}
    assert paired(STAMPS["skewed"], lost, speed=10) == [{index} for index in range(300)]
