"""Side-scan pings from an XTF file.

pyxtf gives the structures. Its own reader is not used: it unpickles any index file that lies
beside the XTF, and raises at a cut, at a seventh channel and at channels in another order.
"""

import ctypes
import logging
import mmap
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.xtf_navigation import FARTHEST_M, poses_of, times_of
from uie_ros.parameters import MOST_SAMPLES
from uie_ros.sonar.navigation import Mounting
from uie_ros.sonar.pings import PORT, STARBOARD, Ping, Trace

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Due to '_pack_'")  # ctypes, of pyxtf's own structures
    from pyxtf import XTFChanInfo, XTFFileHeader, XTFPacketStart, XTFPingChanHeader, XTFPingHeader

FORMAT, MAGIC, SONAR = 0x7B, b"\xce\xfa", 0
SIDE_OF = {1: PORT, 2: STARBOARD}  # by TypeOfChannel
BLOCK, CHANNELS_AT = 1024, XTFFileHeader.ChanInfo.offset
START_SIZE, PING_SIZE, CHANNEL_SIZE, INFO_SIZE = map(
    ctypes.sizeof, (XTFPacketStart, XTFPingHeader, XTFPingChanHeader, XTFChanInfo)
)
IBM_FLOAT, IEEE_FLOAT = 1, 5
GROUND_RANGE = 2  # in CorrectionFlags
PADDING = 64
NEAREST_M = 0.1  # a shorter range is a damaged one
MOST_DELAY = 100  # before the first sample, in durations of the ping
COMPARED = 64  # pings, to tell which way round port is stored

logger = logging.getLogger(__name__)


@dataclass
class _Record:
    header: XTFPingHeader
    channels: dict[int, tuple[XTFPingChanHeader, int, int]]  # with its samples' place and count


class XtfReader:
    """Iterates over the pings of the first port and the first starboard channel that have any."""

    def __init__(
        self,
        path: str | Path,
        crs: str = "",
        mounting: Mounting | None = None,
        *,
        warn: bool = True,
    ) -> None:
        self.path = path = Path(path)
        try:
            with path.open("rb") as file:
                if len(start := file.read(BLOCK)) < BLOCK or start[0] != FORMAT:
                    raise InputError(f"{path} is not an XTF file, or is cut off in its header")
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        header = XTFFileHeader.from_buffer_copy(start)
        end = CHANNELS_AT + INFO_SIZE * max(header.channel_count(), len(header.ChanInfo))
        places = range(CHANNELS_AT, min(end, len(self._data)) - INFO_SIZE + 1, INFO_SIZE)
        self._infos = [XTFChanInfo.from_buffer_copy(self._data, place) for place in places]
        self.problems: list[str] = []
        self._faults: Counter[str] = Counter()
        records = list(self._scan(-(-end // BLOCK) * BLOCK))
        self.problems += [f"dropped {count} {what}" for what, count in self._faults.items()]
        self._chosen = self._choose(records)
        self._records = [one for one in records if one.channels.keys() & self._chosen.values()]
        self._is_port_reversed, self._is_signed = True, False
        self._is_signed = self._wraps_round()
        self._is_port_reversed = self._port_runs_far_to_near()
        self.length = len(self._records)
        headers = [record.header for record in self._records]
        self._times = times_of(headers, self._period_s())
        mounted = [self._infos[number] for number in self._chosen.values()]
        poses = poses_of(headers, self._times, header, mounted, crs)
        self._poses = [mounting.of(pose) if pose and mounting else pose for pose in poses]
        self.size = self.length * 2 * max(c[2] for r in self._records for c in r.channels.values())
        for problem in self.problems if warn else ():
            logger.warning("%s: %s", path, problem)

    def __iter__(self) -> Iterator[Ping]:
        for record, time_s, pose in zip(self._records, self._times, self._poses, strict=True):
            altitude_m = record.header.SensorPrimaryAltitude
            traces = self._trace(record, PORT), self._trace(record, STARBOARD)
            yield Ping(
                float(time_s), *traces, altitude_m if 0 < altitude_m < FARTHEST_M else None, pose
            )

    def _scan(self, at: int) -> Iterator[_Record]:
        data, last = self._data, None
        while (found := data.find(MAGIC, at)) >= 0 and found + START_SIZE <= len(data):
            if data[at:found].strip(b"\0"):
                self._faults["stretches of damaged data"] += 1
            start = XTFPacketStart.from_buffer_copy(data, found)
            size = start.NumBytesThisRecord
            if not START_SIZE <= size <= len(data) - found:
                if (at := self._next_ping(found)) < 0:
                    at = found
                    break
                self._faults["packets whose sizes do not add up"] += 1
                continue
            at = found + size
            if start.HeaderType != SONAR:
                continue
            if not (record := self._record(found, at)):
                self._faults["pings whose sizes do not add up"] += 1
                at = min(at, following) if (following := self._next_ping(found)) > 0 else at
            elif any(count > MOST_SAMPLES for *_, count in record.channels.values()):
                self._faults[f"pings past the limit of {MOST_SAMPLES} samples a side"] += 1
            elif last and _is_rest_of(last, record):
                last.channels |= record.channels
            else:
                yield (last := record)
        if data[at : at + BLOCK].strip(b"\0"):
            self.problems.append(f"it is cut off at byte {len(data)}; the pings before are kept")

    def _next_ping(self, after: int) -> int:
        return self._data.find(MAGIC + bytes([SONAR]), after + 1)

    def _record(self, at: int, end: int) -> _Record | None:
        if at + PING_SIZE > end:
            return None
        record = _Record(XTFPingHeader.from_buffer_copy(self._data, at), {})
        at += PING_SIZE
        for position in range(record.header.NumChansToFollow):
            if at + CHANNEL_SIZE > end:
                return None
            channel = XTFPingChanHeader.from_buffer_copy(self._data, at)
            number = channel.ChannelNumber
            if number >= len(self._infos) or number in record.channels:  # writers leave it unset
                number = min(position, len(self._infos) - 1)
            info = self._infos[number]
            count = channel.NumSamples or info.Reserved
            record.channels[number] = channel, at + CHANNEL_SIZE, count
            at += CHANNEL_SIZE + count * info.BytesPerSample
            if at > end or info.BytesPerSample not in (1, 2, 4, 8) or not count:
                return None
        # More than padding is samples that were not counted, or the pings that follow.
        return None if self._data[min(at + PADDING, end) : end].strip(b"\0") else record

    def _choose(self, records: list[_Record]) -> dict[str, int]:
        present = sorted({number for record in records for number in record.channels})
        sides = {n: side for n in present if (side := SIDE_OF.get(self._infos[n].TypeOfChannel))}
        chosen = {side: number for number, side in reversed(sides.items())}
        if not chosen:
            raise InputError("; ".join([f"{self.path} holds no side-scan pings", *self.problems]))
        if others := sorted(sides.keys() - chosen.values()):
            logger.info("%s: using channels %s, not %s", self.path, sorted(chosen.values()), others)
        return chosen

    def _trace(self, record: _Record, side: str) -> Trace | None:
        if (number := self._chosen.get(side, -1)) not in record.channels:
            return None
        channel, at, count = record.channels[number]
        info = self._infos[number]
        if info.CorrectionFlags == GROUND_RANGE and channel.GroundRange > 0:
            raise InputError(f"{self.path} is corrected to ground range: export it in slant range")
        samples = _samples(
            self._data[at : at + count * info.BytesPerSample], info, channel.Weight, self._is_signed
        )
        step_m = channel.SlantRange / count if NEAREST_M < channel.SlantRange < FARTHEST_M else None
        is_delayed = step_m and 0 < channel.TimeDelay < MOST_DELAY * channel.TimeDuration
        first = count * channel.TimeDelay / channel.TimeDuration if is_delayed else 0.0
        is_reversed = side == PORT and self._is_port_reversed
        return Trace(samples[::-1] if is_reversed else samples, step_m, first)

    def _wraps_round(self) -> bool:
        """Bipolar samples are signed, but many writers leave that flag over plain magnitudes."""
        record = self._records[len(self._records) // 2]
        number = min(record.channels.keys() & self._chosen.values())
        (_, at, count), info = record.channels[number], self._infos[number]
        highest = np.frombuffer(self._data[at : at + count * info.BytesPerSample], np.uint8)
        quarters = np.bincount(
            highest[info.BytesPerSample - 1 :: info.BytesPerSample] >> 6, minlength=4
        )
        return bool(not info.UniPolar and min(quarters[[0, 3]]) > 0.35 * count)

    def _port_runs_far_to_near(self) -> bool:
        """As the format asks, unless port clearly looks more like starboard the other way."""
        votes = []
        for record in self._records[:: 1 + len(self._records) // COMPARED]:
            port, starboard = (self._trace(record, side) for side in (PORT, STARBOARD))
            if port and starboard and min(len(port.samples), len(starboard.samples)) >= 32:
                ours, theirs = _profile(port.samples), _profile(starboard.samples)
                votes.append(ours[::-1] @ theirs - ours @ theirs)
        return not votes or float(np.median(votes)) < 0.2

    def _period_s(self) -> float:
        channel = next(iter(self._records[0].channels.values()))[0]
        return channel.SecondsPerPing if 0 < channel.SecondsPerPing < 5 else 0.1


def _is_rest_of(last: _Record, record: _Record) -> bool:
    """Some writers give each channel a packet of its own."""
    is_same_ping = last.header.PingNumber == record.header.PingNumber
    return is_same_ping and not last.channels.keys() & record.channels.keys()


def _samples(data: bytes, info: XTFChanInfo, weight: int, is_signed: bool) -> NDArray[Any]:
    size = info.BytesPerSample
    is_float = size >= 4 and info.SampleFormat == IEEE_FLOAT
    samples = np.frombuffer(data, f"<{'f' if is_float else 'i' if is_signed else 'u'}{size}")
    if size == 4 and info.SampleFormat == IBM_FLOAT:
        return np.ldexp(samples & 0xFFFFFF, 4 * (samples >> 24 & 0x7F).astype(int) - 280)
    if size == 1:
        return samples
    values = samples.astype(np.float32) * np.float32(2.0 ** -min(max(weight, -60), 60))
    return np.abs(values) if is_signed and not is_float else values


def _profile(samples: NDArray[Any]) -> NDArray[np.float64]:
    """The ranks of 32 stretches, as a unit vector."""
    means = np.nan_to_num(samples[: len(samples) // 32 * 32].reshape(32, -1).mean(1))
    centred = means.argsort().argsort() - 15.5
    return centred / np.linalg.norm(centred)
