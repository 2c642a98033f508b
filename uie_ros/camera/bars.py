"""Black bars around the picture, which must neither sway its colours nor be lifted."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

BLACK = 24  # limited-range video puts black at 16
RIPPLE = 2  # how far a compressed bar strays from its own level
STEP = 8  # how much brighter the picture is where it begins
RINGING = 4  # lines in which compression may blur that step
SAMPLES = 32


def picture_region(frame: NDArray[np.uint8]) -> tuple[slice, slice]:
    """The rows and columns of an RGB frame that lie inside its bars."""
    view = frame.view()
    view.flags.writeable = False  # Numba would compile once more for each kind of array
    top, bottom, left, right = _bars(view)
    return slice(top, frame.shape[0] - bottom), slice(left, frame.shape[1] - right)


@njit(cache=True, nogil=True)
def _bars(frame: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    top = bottom = left = right = 0
    # Twice, because bars one way hide the step of bars the other way.
    for _ in range(2):
        rows = frame[:, left : frame.shape[1] - right]
        top, bottom = _bar(rows), _bar(rows[::-1])
        columns = frame[top : len(frame) - bottom].transpose(1, 0, 2)
        left, right = _bar(columns), _bar(columns[::-1])
    return top, bottom, left, right


@njit(cache=True, nogil=True)
def _bar(lines: NDArray[np.uint8]) -> int:
    """How many of the first lines are a bar. Dark water fades in; a bar ends in a straight step."""
    deepest = int(0.4 * len(lines))
    level = 0
    while level <= BLACK and _share_above(lines[0], level) > 0.5:
        level += RIPPLE
    if level > BLACK:
        return 0
    for depth in range(1, deepest):
        if _share_above(lines[depth], level + RIPPLE) > 0.6:  # less may be text on the bar
            for start in range(depth, min(depth + RINGING, deepest)):
                if _share_above(lines[start], level + STEP) > 0.7:
                    return start
            break
    return 0


@njit(cache=True, nogil=True)
def _share_above(line: NDArray[np.uint8], level: int) -> float:
    count = 0
    for sample in range(SAMPLES):
        x = (2 * sample + 1) * len(line) // (2 * SAMPLES)
        count += max(line[x, 0], line[x, 1], line[x, 2]) > level
    return count / SAMPLES
