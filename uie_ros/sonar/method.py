"""What every segmentation method offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.gain import Echoes

ALIGNMENT = 32  # a window of pings starts at a multiple of this


class Reach(NamedTuple):
    """Pings are labelled in blocks, which end `phase` pings after a multiple of `block`."""

    block: int
    phase: int = 0
    ahead: int = 0  # pings past the block that it needs
    behind: int = 0

    def labelled(self, received: int) -> int:
        """How many pings can have their final labels."""
        return max((received - self.ahead - self.phase) // self.block * self.block + self.phase, 0)


class Method(ABC):
    reach = Reach(block=256)

    @abstractmethod
    def __call__(self, echoes: Echoes, grazing: Echoes | None = None) -> NDArray[np.uint8]:
        """Label echoes in units of the seabed's level. Pings come with their grazing angles."""
