"""A whole format in one file: a stack of frames at 10 Hz, saved by NumPy."""

import numpy as np

from uie_ros.io.recording import Footage, Recording
from uie_ros.messages.images import Frame


class Toy(Recording):
    @classmethod
    def recognises(cls, path, start):
        return start.startswith(b"\x93NUMPY")

    def open(self):
        stack = np.load(self.path)

        def frames():
            return (Frame.at(index / 10, picture) for index, picture in enumerate(stack))

        self.cameras.append(Footage(self.path.name, len(stack), 10, frames))
