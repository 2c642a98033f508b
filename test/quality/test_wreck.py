"""The public XTF line with a wreck to starboard. docs/sonar.md quotes these figures."""

import numpy as np
import pytest
import pyxtf
from sonar_samples import findings

from uie_ros.io.xtf import XtfReader
from uie_ros.sonar.pings import Label


@pytest.fixture
def path(data):
    return data / "sonar/xtf/scotsman-iver2.xtf"


def test_the_wreck_is_labelled(segment, path, figure):
    labels = np.array([ping.row() for ping in findings(segment, XtfReader(path)).pings])
    highlight, shadow, water = (labels == label for label in list(Label)[1:])
    on_wreck = highlight[160:400, 1180:1600].sum() / highlight.sum()
    assert figure("wreck: % of highlight on it", 100 * on_wreck) >= 90
    assert figure("wreck: % of its shadow", 100 * shadow[250:340, 1475:1530].mean()) >= 90
    assert figure("wreck: % of water", 100 * water[5:120, 800:1000].mean()) >= 95
    assert figure("wreck: % of port as shadow", 100 * shadow[:, :1024].mean()) <= 2


def test_its_picture_gives_much_the_same_labels(segment, path, figure):
    pings = pyxtf.xtf_read(str(path))[1][pyxtf.XTFHeaderType.sonar]
    picture = (np.array([np.hstack(ping.data) for ping in pings]) >> 7).astype(np.uint8)
    labels = [ping.row() for ping in findings(segment, XtfReader(path)).pings]
    assert figure("wreck: % alike from a picture", 100 * (segment(picture) == labels).mean()) > 99


def test_it_is_the_top_contact_and_lies_where_the_navigation_says(segment, path, figure):
    top = max(findings(segment, XtfReader(path)).contacts, key=lambda one: one.confidence)
    # The hull's middle, read off the waterfall, with a flat seabed and a spherical Earth.
    ping = pyxtf.xtf_read(str(path))[1][pyxtf.XTFHeaderType.sonar][272]
    slant_m = (1340 - 1024) * ping.ping_chan_headers[1].SlantRange / 1024
    ground_m, abeam = (
        np.sqrt(slant_m**2 - ping.SensorPrimaryAltitude**2),
        np.radians(ping.SensorHeading + 90),
    )
    north_m = (top.place.north - ping.SensorYcoordinate) * 111_195
    east_m = (
        (top.place.east - ping.SensorXcoordinate) * 111_195 * np.cos(np.radians(top.place.north))
    )
    apart_m = np.hypot(east_m - ground_m * np.sin(abeam), north_m - ground_m * np.cos(abeam))
    assert figure("wreck: metres from the position worked out apart", apart_m) < 3
