from dataclasses import replace

import numpy as np
import pytest
from sonar_samples import assert_found, findings, survey, with_samples

from uie_ros.simulation.line import SimulatedLine
from uie_ros.sonar.contacts import ContactFinder, contacts_in
from uie_ros.sonar.navigation import Mounting, Pose, Track
from uie_ros.sonar.pings import LabelledPing, LabelledTrace, Ping, Trace


def drawn_box(pose_at):
    """A box 2 m tall from 24 to 25 m to starboard, seen from 10 m up in samples of 1 cm."""
    finder, found = ContactFinder(lambda ping: ping.pose), []
    for row in range(60):
        labels = np.zeros(4000, np.uint8)
        if 20 <= row < 30:
            top, edge, end = (round(100 * np.hypot(*at)) for at in ((24, 8), (25, 8), (31.25, 10)))
            labels[top:edge], labels[edge:end] = 1, 2
        side = LabelledTrace(Trace(labels, 0.01), labels, labels, 10.0)
        found += finder.push(LabelledPing(Ping(row, pose=pose_at(row)), (None, side)))
    (contact,) = found
    return contact


def test_a_box_is_measured_as_geometry_has_it():
    contact = drawn_box(lambda row: Pose("map", 100 + 0.3 * row, 50, np.pi / 2, up_m=-20))
    measures = contact.ground_range_m, contact.length_m, contact.width_m, contact.height_m
    assert measures == pytest.approx((24.5, 3, 1, 2), abs=0.02)
    place = contact.place
    assert (place.east, place.north, place.up_m) == pytest.approx((107.35, 25.5, -30), abs=0.02)


def test_a_bow_that_points_up_throws_the_beam_forward():
    contact = drawn_box(lambda row: Pose("map", 0, 0.3 * row, 0, pitch_rad=np.radians(30)))
    assert contact.place.north == pytest.approx(7.35 + 5, abs=0.02)


def test_without_navigation_there_is_no_place_and_no_length():
    contact = drawn_box(lambda row: None)
    assert (contact.place, contact.length_m, contact.length_pings) == (None, None, 10)
    assert contact.height_m == pytest.approx(2, abs=0.02)


def test_without_a_scale_there_are_only_pixels(segment):
    pings, targets = survey()
    contacts = findings(segment, with_samples(pings, lambda same: same, step_m=None)).contacts
    assert len(contacts) == len(targets)
    assert {(c.ground_range_m, c.length_m, c.width_m, c.height_m, c.place) for c in contacts} == {
        (None,) * 5
    }


def test_a_tile_gives_no_side():
    labels = np.zeros((80, 80), np.uint8)
    labels[10:20, 30:40], labels[10:20, 5:30], labels[50:60, 5:30] = 1, 2, 2
    (one,) = contacts_in(labels, None)
    assert (one.side, one.ping, one.sample, one.shadow_samples) == (None, 14, 35, 25)


def test_a_crabbing_vehicle_with_its_sonar_off_centre(segment):
    pings, targets = survey(crab_rad=0.5)
    heading, mounting = pings[0].pose.heading_rad - np.radians(5), Mounting(-2, 1, 5)
    lever = -2 * np.sin(heading) + np.cos(heading), -2 * np.cos(heading) - np.sin(heading)

    def locate(ping):
        return mounting.of(
            Pose("odom", ping.pose.east - lever[0], ping.pose.north - lever[1], heading)
        )

    contacts = [one for part in segment.line(locate).run(pings) for one in part.contacts]
    assert_found([(one.place.east, one.place.north) for one in contacts], targets, 0.4)


def test_a_heading_is_interpolated_the_short_way_round():
    track = Track([360])
    for time_s, heading in ((10, 350), (11, 10), (40, 20)):
        track.add(time_s, [heading])
    assert track.at(10.75) % 360 == pytest.approx(5)
    assert [track.at(time_s) for time_s in (0, 25, 50)] == [None] * 3


def test_simulated_objects_are_found_measured_and_placed(segment, figure):
    """docs/sonar.md quotes these figures."""
    height_errors, misses_m, count, extras = [], [], 0, 0
    for seed in range(1000, 1016):
        rng = np.random.default_rng(seed)
        line = replace(
            SimulatedLine(), course_rad=rng.uniform(0, 6), crab_rad=rng.uniform(-0.4, 0.4)
        )
        line = replace(line, altitude_m=rng.uniform(5, 10), rate_hz=rng.uniform(8, 20))
        targets = line.targets(rng)
        contacts = findings(segment, line.run(rng, targets)).contacts
        count, extras = count + len(targets), extras + len(contacts)
        for target in targets:
            offs = [np.hypot(*c.place.metres_to(target.east_m, target.north_m)) for c in contacts]
            if min(offs) < 2.5:
                height_m = contacts[np.argmin(offs)].height_m or 0
                height_errors.append(abs(height_m / target.height_m - 1))
                misses_m.append(min(offs))
    figure("simulated objects", count)
    assert figure("other contacts", extras - len(misses_m)) <= 0.05 * count
    assert figure("% found", 100 * len(misses_m) / count) >= 95
    figure("median height error, %", 100 * np.median(height_errors))
    figure("90th percentile height error, %", 100 * np.percentile(height_errors, 90))
    assert figure("mean height error, %", 100 * np.mean(height_errors)) <= 10
    figure("largest position error, m", max(misses_m))
    assert figure("mean position error, m", np.mean(misses_m)) <= 0.3
