"""Black bars around the picture, which must neither sway its colours nor be lifted."""

from typing import NamedTuple

from uie_ros.kernels import Bytes, kernel, read_only

BLACK = 24  # limited-range video puts black at 16
RIPPLE = 3  # how far a compressed bar strays from its own level
STEP = 8  # how much brighter the picture is where it begins
RINGING = 16  # lines into which compression may smear that step
MOST_TEXT = 0.12  # of a bar
SAMPLES = 32


class Bars(NamedTuple):
    """Thicknesses in pixels."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0

    def inside(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        return slice(self.top, shape[0] - self.bottom), slice(self.left, shape[1] - self.right)


def find_bars(frame: Bytes, known: Bars) -> Bars:
    """`known` are the last frame's. They stand while they are black, even if the picture is too."""
    return Bars(*_bars(read_only(frame), *known))


@kernel(nogil=True)
def _bars(frame: Bytes, top: int, bottom: int, left: int, right: int) -> tuple[int, int, int, int]:
    # Twice, because bars one way hide the step of bars the other way.
    for _ in range(2):
        rows = frame[:, left : frame.shape[1] - right]
        top, bottom = _bar(rows, top), _bar(rows[::-1], bottom)
        columns = frame[top : len(frame) - bottom].transpose(1, 0, 2)
        left, right = _bar(columns, left), _bar(columns[::-1], right)
        if not left and not right:
            break
    return top, bottom, left, right


@kernel(nogil=True)
def _bar(lines: Bytes, known: int) -> int:
    """How many of the first lines are a bar. Dark water fades in; a bar ends in a straight step."""
    if _share_above(lines, 0, BLACK) > 0.5:
        return 0
    level = 0
    while _share_above(lines, 0, level) > 0.5:
        level += 1
    deepest = int(0.4 * len(lines))
    depth, text = 0, 0.0
    for stride in (RINGING, 1):  # a dark frame may look like a bar all the way in
        while depth + stride <= (known or deepest) and (
            _share_above(lines, depth + stride - 1, level + RIPPLE) < 0.6
        ):
            text += stride * _share_above(lines, depth + stride - 1, level + 3 * STEP)
            depth += stride
    if text > MOST_TEXT * depth or not depth:
        return 0
    if depth == known:
        return known
    for start in range(max(depth, 2), min(depth + RINGING, deepest)):
        steps = 0
        for sample in range(SAMPLES):
            before = max(_luma(lines, start - 2, sample), level)
            steps += _luma(lines, start, sample) > before + STEP
        if steps > 0.7 * SAMPLES:
            return known if known and abs(start - known) <= 2 else start
    return known if depth >= known - RINGING and depth > known // 2 else 0


@kernel(nogil=True)
def _share_above(lines: Bytes, line: int, level: int) -> float:
    count = 0
    for sample in range(SAMPLES):
        count += _luma(lines, line, sample) > level
    return count / SAMPLES


@kernel(nogil=True)
def _luma(lines: Bytes, line: int, sample: int) -> int:
    """Codecs keep luma sharp, and let colour bleed far into a bar."""
    x = (2 * sample + 1) * lines.shape[1] // (2 * SAMPLES)
    return (77 * lines[line, x, 0] + 150 * lines[line, x, 1] + 29 * lines[line, x, 2]) // 256
