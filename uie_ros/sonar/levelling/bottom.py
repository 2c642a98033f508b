"""Where the water column ends and the seabed begins, ping by ping, from earlier pings alone."""

import numpy as np
from numba import njit

from uie_ros.kernels import Floats, Indices, Reals, kernel
from uie_ros.sonar.pings import Echoes

BLOCKS = 96
LEAST_STEP = 1.4  # from the water just above the first return to the seabed just past it
FAIR_STEP = 1.9  # that corrects an altimeter
CLEAR_STEP = 2.5  # that overrules one, or an earlier echo
LEEWAY = 4  # samples
LONGEST_PULSE = 0.15  # of the range
MEMORY = 0.85  # how much of the earlier pings' evidence each ping keeps
STIFFNESS = 0.5  # the cost of moving by a sample, in samples that look wrong
ALTIMETER = (0.8, 1.3)  # where the first return may lie, given pitch, slopes and offsets


@kernel(nogil=True, error_model="numpy")
def track_bottom(rows: Echoes, lengths: Indices, expected: Reals, memory: Floats) -> Reals:
    """Each ping's first seabed sample, or NaN if none shows. `expected` is NaN if unknown.

    It follows the best split between dark water and bright seabed. `memory`, two rows that start
    at 0, carries the smoothed echoes and the evidence for each split from call to call.
    """
    smoothed, evidence = memory[0], memory[1]
    bottoms = np.full(len(rows), np.nan)
    costs = np.empty_like(evidence)
    for ping, length in enumerate(lengths):
        if length < 16:
            continue
        row, strength = rows[ping], smoothed[:length]
        for at in range(1, length - 1):
            change = row[at - 1] + row[at] + row[at + 1] - 3 * strength[at]
            strength[at] += np.float32(0.2) * change
        strength[0], strength[-1] = strength[1], strength[-2]
        pulse, threshold = _pulse_and_threshold(strength)
        _split_costs(strength, pulse, threshold, expected[ping], costs)
        # Fish, or a wreck below, do not move a bottom that still shows where it was.
        last = int(evidence.argmin())
        if _step(strength, pulse, last) > CLEAR_STEP:
            costs[max(last - LEEWAY, 0) : last + LEEWAY + 1] -= length // 12
        bottom = _follow(evidence, costs)
        least = LEAST_STEP if np.isnan(expected[ping]) else FAIR_STEP
        least = CLEAR_STEP if _is_unlikely(bottom, expected[ping]) else least
        # The smoothed row still shows the seabed for some pings after it has gone.
        still_shows = _step(row[:length], pulse, bottom) > LEAST_STEP
        if still_shows and _step(strength, pulse, bottom) > least:
            bottoms[ping] = bottom
    return bottoms


@kernel(nogil=True, error_model="numpy")
def _step(strength: Echoes, pulse: int, at: int) -> float:
    """How much brighter it is just past a sample than just before it."""
    reach = max(len(strength) // 16, 4)
    if not pulse + 2 < at < len(strength) - 4:
        return 0.0
    far, near = max(at - reach, pulse), max(at - reach // 2, pulse)
    water = min(strength[far:at].mean(), strength[near:at].mean())
    return float(strength[at : at + reach].mean() / (water + 1e-30))


@njit(inline="always")
def _is_unlikely(at: int, expected: float) -> bool:
    return at < ALTIMETER[0] * expected - 2 or at > ALTIMETER[1] * expected + 2


@njit(inline="always")
def _pulse_and_threshold(strength: Echoes) -> tuple[int, np.float32]:
    """Where the transmit pulse has died away, and a level between the water's and the seabed's."""
    size = max(len(strength) // BLOCKS, 2)
    means = np.empty(len(strength) // size, np.float32)
    for block in range(len(means)):
        means[block] = strength[block * size : (block + 1) * size].mean()
    water = means[: 1 + int(LONGEST_PULSE * len(means))].min()
    quiet = 0
    while means[quiet] > 1.6 * water:
        quiet += 1
    rank = int(0.9 * (len(means) - quiet))
    seabed = np.partition(means[quiet:], rank)[rank]
    return quiet * size, np.float32(max(water, 0.002 * seabed) ** 0.62 * seabed**0.38 + 1e-30)


@njit(inline="always")
def _split_costs(
    strength: Echoes, pulse: int, threshold: np.float32, expected: float, costs: Echoes
) -> None:
    """A good split leaves little that is bright before it, and little that is dark just after."""
    length, reach = len(strength), max(len(strength) // 12, 1)
    excess = np.empty(length, np.float32)
    for at in range(length):
        ratio = 4 * (strength[at] - threshold) / (strength[at] + threshold)
        excess[at] = min(max(np.float32(ratio), np.float32(-1)), np.float32(1))
    costs[:] = length
    cost = np.float32(0)
    for at in range(pulse, min(pulse + reach, length)):
        cost -= min(excess[at], np.float32(0))
    for at in range(pulse, length):
        costs[at] = cost + (reach / 2 if _is_unlikely(at, expected) else 0)
        cost += excess[at]
        if at + reach < length:
            cost -= min(excess[at + reach], np.float32(0))


@njit(inline="always")
def _follow(evidence: Echoes, costs: Echoes) -> int:
    """One step of a Viterbi search, which lets the bottom creep but makes it pay to jump."""
    stiffness, jump = np.float32(STIFFNESS), np.float32(len(evidence) / 4)
    for at in range(1, len(evidence)):
        evidence[at] = min(evidence[at], evidence[at - 1] + stiffness)
    for at in range(len(evidence) - 2, -1, -1):
        evidence[at] = min(evidence[at], evidence[at + 1] + stiffness)
    for at in range(len(evidence)):
        evidence[at] = np.float32(MEMORY) * min(evidence[at], jump) + costs[at]
    best = evidence.argmin()
    evidence -= evidence[best]
    return int(best)
