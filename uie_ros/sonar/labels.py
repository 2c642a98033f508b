"""The classes of a label mask."""

from enum import IntEnum

NOT_SCORED = 255  # in ground truth only


class Label(IntEnum):
    SEABED = 0
    HIGHLIGHT = 1
    SHADOW = 2
    WATER = 3
