"""Made-up survey lines, and XTF files of them."""

from dataclasses import replace
from datetime import datetime, timezone
from functools import cache

import numpy as np
from pyxtf import XTFChanInfo, XTFFileHeader, XTFPingChanHeader, XTFPingHeader

from uie_ros.simulation.line import SimulatedLine
from uie_ros.sonar.stream import Findings

SHORT = SimulatedLine(pings=200, samples=400, range_m=24, altitude_m=6, rate_hz=15)
ORIGIN = -68.8, 48.4
START_S = 1.7e9


@cache
def survey(seed=3, **changes):
    """The pings of a line, and its objects."""
    line, rng = replace(SHORT, **changes), np.random.default_rng(seed)
    targets = line.targets(rng)
    return line.run(rng, targets), targets


def with_samples(pings, change, where=slice(None), **fields):
    """`change` takes a side's samples, near to far."""
    chosen = range(len(pings))[where]
    return [
        replace(
            ping,
            port=replace(ping.port, samples=change(ping.port.samples), **fields),
            starboard=replace(ping.starboard, samples=change(ping.starboard.samples), **fields),
        )
        if index in chosen
        else ping
        for index, ping in enumerate(pings)
    ]


def findings(segment, pings):
    whole = Findings()
    for part in segment.line().run(pings):
        whole += part
    return whole


def labels_of(segment, pings):
    return np.array([ping.row() for ping in findings(segment, pings).pings])


def assert_found(places, targets, within_m=0.6):
    """Each object once, and nothing else. `places` are east and north."""
    assert len(places) == len(targets)
    for target in targets:
        assert min(np.hypot(*np.subtract(places, (target.east_m, target.north_m)).T)) < within_m


def degrees(east_m, north_m):
    """Near ORIGIN, by the ellipsoid's radii there."""
    return ORIGIN[0] + east_m / 74_047.5, ORIGIN[1] + north_m / 111_198.1


def metres(longitude, latitude):
    return (longitude - ORIGIN[0]) * 74_047.5, (latitude - ORIGIN[1]) * 111_198.1


def xtf_bytes(pings, sides=(1, 2), change=lambda ping: None, **file_fields):
    """`sides` are the channels' types: 1 port, 2 starboard, 0 sub-bottom. `change` edits a ping."""
    header = XTFFileHeader()
    header.NavUnits, header.NumberOfSonarChannels = 3, len(sides)
    for name, value in file_fields.items():
        setattr(header, name, value)
    infos = [XTFChanInfo() for _ in sides]
    for info, side in zip(infos, sides, strict=True):
        info.TypeOfChannel, info.BytesPerSample = side, 2
    start = bytes(header)[:256] + b"".join(map(bytes, infos))
    packets = [_packet(number, ping, sides, change) for number, ping in enumerate(pings)]
    return start.ljust(1024 * (1 + (len(sides) > 6)), b"\0") + b"".join(packets)


def _packet(number, ping, sides, change):
    header, body = XTFPingHeader(), b""
    for index, side in enumerate(sides):
        trace = ping.port if side == 1 else ping.starboard
        samples = trace.samples[::-1] if side == 1 else trace.samples
        channel = XTFPingChanHeader()
        channel.ChannelNumber, channel.NumSamples = index, len(samples)
        channel.SlantRange = len(samples) * (trace.step_m or 0)
        is_extra = side == 0 or side in sides[:index]
        body += bytes(channel) + (samples * (not is_extra)).astype("<u2").tobytes()
    date = datetime.fromtimestamp(START_S + ping.time_s, timezone.utc)
    header.Year, header.Month, header.Day, header.Hour, header.Minute, header.Second = (
        date.timetuple()[:6]
    )
    header.HSeconds, header.PingNumber = date.microsecond // 10_000, number
    header.HeaderType, header.NumChansToFollow = 0, len(sides)
    header.NumBytesThisRecord = 256 + len(body)
    header.SensorXcoordinate, header.SensorYcoordinate = degrees(ping.pose.east, ping.pose.north)
    header.SensorHeading = np.degrees(ping.pose.heading_rad)
    header.SensorPrimaryAltitude = ping.altitude_m or 0
    change(header)
    return bytes(header) + body
