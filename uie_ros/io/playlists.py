"""Recordings as timed messages on the nodes' input topics."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from uie_ros.codecs.pixels import as_grey, as_rgb
from uie_ros.errors import InputError
from uie_ros.io.bags.files import is_bag
from uie_ros.io.pictures import contents_of, is_image
from uie_ros.io.recordings import Recording, kind_of
from uie_ros.io.sonar_sources import is_xtf
from uie_ros.messages import topics
from uie_ros.messages.images import image_fields
from uie_ros.messages.pings import played
from uie_ros.sonar.maps.overlay import displayed

IMAGE = "sensor_msgs/msg/Image"

IsWanted = Callable[[str], bool]


class Cue(NamedTuple):
    due_s: float  # from the start, at a rate of 1
    clock_ns: int
    topic: str  # empty for the end of a pause
    content: Any = None  # a dict of its fields, or an object that has them


class Playlist(Protocol):
    offers: dict[str, str]  # each topic's type

    def cues(self, start_ns: int, is_wanted: IsWanted) -> Iterator[Cue]:
        """`start_ns` is the first stamp, for a recording that has none of its own."""


class Choices(NamedTuple):
    kind: str
    rate: float
    still_hz: float
    bag_camera: str
    bag_sonar: Sequence[str]
    is_installed: Callable[[str], bool]  # of a message type


def playlists(sources: Sequence[Path], choices: Choices) -> Iterator[Playlist]:
    for (are_bags, are_lines), alike in groupby(
        chain(*map(_recordings_in, sources)), lambda path: (is_bag(path), is_xtf(path))
    ):
        if are_bags:
            from uie_ros.io.bags.playlist import BagPlaylist

            yield from (BagPlaylist(path, choices) for path in alike)
        else:
            yield (Lines if are_lines else Pictures)(list(alike), choices)


def _recordings_in(source: Path) -> list[Path]:
    """A folder without pictures stands for the bags and XTF files in it."""
    inside = contents_of(source)
    if is_bag(source) or any(map(is_image, inside)):
        return [source]
    return [path for path in inside if is_bag(path) or is_xtf(path)] or [source]


class Pictures:
    """Videos and stills, stamped with the time of play."""

    def __init__(self, sources: Sequence[Path], choices: Choices) -> None:
        self._kind = kind_of(sources[0]) if choices.kind == "auto" else choices.kind
        self._recording, self._rate = Recording(sources, choices.still_hz), choices.rate
        self._topic = topics.CAMERA if self._kind == "camera" else topics.SONAR
        self.offers = {self._topic: IMAGE}

    def cues(self, start_ns: int, is_wanted: IsWanted) -> Iterator[Cue]:
        def stamp_ns(time_s: float) -> int:
            return start_ns + round(time_s / self._rate * 1e9)

        for time_s, picture in self._recording:
            shown = as_rgb(picture) if self._kind == "camera" else displayed(as_grey(picture))
            fields = {"header": _header(stamp_ns(time_s), self._kind), **image_fields(shown)}
            yield Cue(time_s, stamp_ns(time_s), self._topic, fields)
        yield Cue(self._recording.duration_s, stamp_ns(self._recording.duration_s), "")


class Lines:
    """XTF files. Stamps keep their own spacing at any rate, so that the results do too."""

    def __init__(self, sources: Sequence[Path], choices: Choices) -> None:
        from uie_ros.io.xtf import XtfReader

        if choices.kind == "camera":
            raise InputError(f"{sources[0]} holds side-scan, and no camera frames")
        self._lines = [XtfReader(path) for path in sources]
        self.offers = {one.topic: one.type_name for one in played(chain(*self._lines))}

    def cues(self, start_ns: int, is_wanted: IsWanted) -> Iterator[Cue]:
        for one in played(chain(*self._lines)):
            header = _header(start_ns + round(one.stamp_s * 1e9), one.frame_id)
            clock_ns = start_ns + round(one.due_s * 1e9)
            yield Cue(one.due_s, clock_ns, one.topic, {"header": header, **one.fields})
        yield Cue(one.due_s + 0.1, clock_ns + 10**8, "")


def time_fields(time_ns: int) -> dict[str, int]:
    return dict(zip(("sec", "nanosec"), divmod(time_ns, 10**9), strict=True))


def _header(stamp_ns: int, frame_id: str) -> dict[str, Any]:
    return {"stamp": time_fields(stamp_ns), "frame_id": frame_id}
