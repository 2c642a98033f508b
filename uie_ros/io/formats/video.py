"""A video file."""

from itertools import starmap
from pathlib import Path

from uie_ros.io.recording import Footage, Recording
from uie_ros.messages.images import Frame
from uie_ros.parameters import KIND


class Video(Recording):
    """A camera's, unless the settings say that it is a sonar's."""

    rank, usual_kinds = 2, ("camera",)

    @classmethod
    def recognises(cls, path: Path, start: bytes) -> bool:
        from uie_ros.io.video import is_video

        return is_video(path)

    def open(self) -> None:
        from uie_ros.io.video import VideoReader

        reader = VideoReader(self.path)
        footage = Footage(
            self.path.name, reader.length, float(reader.rate), lambda: starmap(Frame.at, reader)
        )
        footage.video = reader
        (self.waterfalls if self.settings[KIND] == "sonar" else self.cameras).append(footage)
