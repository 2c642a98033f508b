"""The recordings of our field that nothing here reads, so that they are named as what they are."""

from pathlib import Path

from uie_ros.errors import InputError
from uie_ros.io.recording import Recording

SONARS = {
    ".jsf": "EdgeTech JSF",
    ".sdf": "Klein SDF",
    **dict.fromkeys((".slg", ".sl2", ".sl3"), "Lowrance"),
    ".son": "Humminbird",
    ".rsd": "Garmin",
    ".svlog": "Cerulean SonarView",
    **dict.fromkeys((".872", ".81e", ".83p"), "Imagenex"),
    ".sds": "Marine Sonic SDS",
    ".dvs": "DeepVision",
    ".s7k": "Teledyne Reson",
    **dict.fromkeys((".all", ".kmall"), "Kongsberg"),
    ".hsx": "HYPACK",
    **dict.fromkeys((".sgy", ".segy"), "SEG-Y"),
    **dict.fromkeys((".aris", ".ddf"), "Sound Metrics"),
    ".oculus": "Blueprint Oculus",
}
UNREAD = {
    **{suffix: (f"{name} sonar", "XTF or a picture") for suffix, name in SONARS.items()},
    **dict.fromkeys((".svo", ".svo2"), ("ZED camera", "a video")),
}


class Unread(Recording):
    usual_kinds = ()

    @classmethod
    def recognises(cls, path: Path, start: bytes) -> bool:
        return bool(start) and path.suffix.lower() in UNREAD

    def open(self) -> None:
        name, other = UNREAD[self.path.suffix.lower()]
        raise InputError(f"{self.path} is {name} data, which is not read: export it as {other}")
