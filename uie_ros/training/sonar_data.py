"""The user's side-scan, from pictures, XTF files and bags, as the network would be given it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.sonar_sources import sonar_inputs
from uie_ros.sonar.gain import Echoes
from uie_ros.sonar.layout import evident_layout, nadir_column
from uie_ros.sonar.line import SurveyLine
from uie_ros.sonar.method import Method
from uie_ros.sonar.waterfall import amplitudes_of, label_waterfall, samples_of

MOST_SAMPLES = 2**26  # that are kept, spread evenly over the data


class _Collector(Method):
    """Stands where a method would, and keeps what it is asked to label."""

    def __init__(self) -> None:
        self.pieces: list[Echoes] = []
        self._seen, self._every = 0, 1

    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        if not self._seen % self._every:
            self.pieces.append(np.stack([echoes, 0 * echoes if grazing is None else grazing]))
        self._seen += 1
        if len(self.pieces) > 1 and sum(one[0].size for one in self.pieces) > MOST_SAMPLES:
            self.pieces, self._every = self.pieces[::2], 2 * self._every
        return np.zeros(echoes.shape, np.uint8)


def real_pieces(paths: Sequence[Path]) -> tuple[list[Echoes], int]:
    """Pieces of two planes each, and the number of pictures and lines that they come from."""
    collector, count = _Collector(), 0
    for path in paths:
        before = count
        for source in sonar_inputs(path):
            count += 1
            if isinstance(source, np.ndarray):
                amplitudes = amplitudes_of(samples_of(source))
                nadir = nadir_column(evident_layout(amplitudes), amplitudes.shape[1])
                label_waterfall(collector, amplitudes, nadir)
            else:
                for _ in SurveyLine(collector, "auto", lambda ping: None).run(source):
                    pass
        if count == before:
            raise InputError(f"{path} holds no side-scan that can be read")
    return collector.pieces, count
