"""An XTF file."""

from pathlib import Path

from uie_ros import parameters
from uie_ros.io.recording import Line, Recording
from uie_ros.sonar.navigation import Mounting


class Xtf(Recording):
    usual_kinds = ("sonar",)

    @classmethod
    def recognises(cls, path: Path, start: bytes) -> bool:
        return path.suffix.lower() == ".xtf" or start.startswith(b"\x7b\x01")

    def open(self) -> None:
        from uie_ros.io.xtf import XtfReader

        mounting = Mounting(*(self.settings[one] for one in parameters.MOUNTING))
        reader = XtfReader(self.path, self.settings[parameters.CRS], mounting, warn=False)
        self.problems.notes += reader.problems
        self.lines.append(Line(self.path.name, reader.length, reader.__iter__, reader.size))
