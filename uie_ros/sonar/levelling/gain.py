"""Levelling each ping by what the seabed gave at that angle and range in the pings before it.

The beam pattern follows the angle off nadir and the range loss follows the range, so the gain is
a product of one curve in each, and of the receiver's setting. A tile has neither angle nor range,
so only the setting is undone there.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from uie_ros.kernels import Floats, Indices, Mask, Reals, kernel
from uie_ros.sonar.pings import Echoes

BLOCKS = 128  # along a ping
KEPT = 96  # pings, of which all but the first few are `EVERY` apart
EVERY = 4
BANDS = 48
WIDEST_ANGLE = 2.2  # as the root of the logarithm of range over altitude
BINS, BIN = 512, 0.025  # of a band's histogram of logarithms
SHADOW_STEP = 0.7  # how far under its band's upper quartile a block counts as shadow
MISFIT = 0.45  # of a ping with the curves, past which it shows no seabed
PATIENCE = 200  # such pings, before the curves are learnt anew
SUDDEN = 0.6  # a block that changes by this much at once shows an object or its shadow
LONGEST_OBJECT = 2000  # pings, after which it is the seabed that has changed
SEEN, COUNT, ABSENT, SETTING = range(4)

# For tiles.
BLOCK = 8  # pixels averaged along each side to take the speckle out
TILE_BANDS = 8
SETTING_STEP = 0.35  # the logarithm of the least change in gain that is undone
USUAL = 0.35  # under the median, because slopes that face the sonar are bright


class RangeGain(NamedTuple):
    """What has been learnt of one side. The kernels update it in place."""

    size: int  # of a block, in samples
    history: Floats  # the kept pings' echoes, and their angles
    curves: Floats  # of angle, and of range
    recent: Floats  # each block's usual residual, and how long it has jumped
    state: Reals

    @classmethod
    def unknown(cls, width: int) -> "RangeGain":
        size = max(width // BLOCKS, 4)
        blocks = max(width // size, 1)
        history = np.full((2, KEPT, blocks), np.nan, np.float32)
        curves, recent = np.zeros((2, BANDS), np.float32), np.zeros((2, blocks), np.float32)
        return cls(size, history, curves, recent, np.zeros(4))


@kernel(nogil=True, error_model="numpy")
def level_pings(
    rows: Echoes,
    lengths: Indices,
    first: float,
    altitudes: Reals,
    is_tracked: Mask,
    gain: RangeGain,
) -> tuple[Echoes, Mask]:
    """The levelled rows, and which show no seabed. Ranges are in samples; 0 is unknown."""
    size, history, curves, recent, state = gain
    levelled, is_blind = np.ones_like(rows), np.zeros(len(rows), np.bool_)
    blocks = history.shape[2]
    ranges = (np.sqrt((np.arange(blocks) + 0.5) / blocks) * (BANDS - 1)).astype(np.float32)
    for ping, length in enumerate(lengths):
        echoes, angles = _blocks(rows[ping, :length], size, blocks, first, altitudes[ping])
        used = np.isfinite(echoes)
        if not used.any():
            is_blind[ping] = length > 0 and altitudes[ping] > 0
            continue
        if is_tracked[ping] and not state[SEEN]:  # what came before may have been on deck
            state[SEEN], state[COUNT] = 1, 0
        if state[COUNT]:
            residuals = (echoes - _gain(curves, angles, ranges))[used] - state[SETTING]
            shift, misfit = _shift_and_misfit(residuals)
            is_lost = state[SEEN] and not is_tracked[ping] and (misfit > MISFIT or shift < -1)
            state[ABSENT] = state[ABSENT] + 1 if is_lost else 0
            if state[ABSENT] > PATIENCE and shift > -1:
                state[:] = 0
            elif is_lost:
                is_blind[ping] = True
            else:
                state[SETTING] += shift
        if not is_blind[ping]:
            _leave_out_objects(echoes, _gain(curves, angles, ranges), recent, state)
            _learn(echoes, angles, ranges, gain)
        inverse = np.exp(-_gain(curves, angles, ranges) - np.float32(state[SETTING]))
        _multiply(rows[ping, :length], inverse, size, levelled[ping])
    return levelled, is_blind


@kernel(nogil=True, error_model="numpy")
def _blocks(
    row: Echoes, size: int, blocks: int, first: float, altitude: float
) -> tuple[Echoes, Echoes]:
    """Each block's log echo, or NaN if it is not all seabed; and its place on the angle curve."""
    echoes, angles = np.full(blocks, np.nan, np.float32), np.zeros(blocks, np.float32)
    for block in range(blocks):
        near, samples = first + block * size, row[block * size : (block + 1) * size]
        if altitude > 0 and near + size / 2 > altitude:
            angle = np.sqrt(np.log(np.float32((near + size / 2) / altitude))) / WIDEST_ANGLE
            angles[block] = min(angle, 1) * (BANDS - 1)
        total = samples.sum() if near >= altitude else np.float32(0)
        if total > 0:
            echoes[block] = np.log(total / np.float32(len(samples)))
    return echoes, angles


@njit(inline="always")
def _shift_and_misfit(residuals: Reals) -> tuple[float, float]:
    """The receiver's setting has changed only if nearly the whole ping has."""
    count, brighter = len(residuals), (residuals > -0.1).sum()
    if 0.04 * count < brighter and (residuals < 0.1).sum() > 0.1 * count:
        return 0.0, np.abs(residuals).mean()
    shift = np.median(residuals)
    return shift, np.abs(residuals - shift).mean()


@kernel(nogil=True, error_model="numpy")
def _leave_out_objects(echoes: Echoes, gain: Echoes, recent: Echoes, state: Reals) -> None:
    """However long it is, an object starts at once, and the gain only drifts."""
    usual, ages = recent[0], recent[1]
    if state[COUNT] < 8 or (ages > 0).sum() > 0.8 * np.isfinite(echoes).sum():
        recent[:] = 0
        return
    for block, echo in enumerate(echoes):
        change = echo - gain[block] - state[SETTING] - usual[block]
        # What was learnt from few pings may itself have been an object.
        patience = min(LONGEST_OBJECT, 4 * (state[COUNT] - ages[block]))
        if abs(change) > (SUDDEN / 2 if ages[block] else SUDDEN) and ages[block] < patience:
            echoes[block], ages[block] = np.nan, ages[block] + 1
        elif not np.isnan(change):
            usual[block] += change if ages[block] >= patience else change / 32
            ages[block] = 0


@kernel(nogil=True, error_model="numpy")
def _learn(echoes: Echoes, angles: Floats, ranges: Floats, gain: RangeGain) -> None:
    _, history, curves, _, state = gain
    count = int(state[COUNT])
    state[COUNT] += 1
    if not count:
        history[:], state[SETTING] = np.nan, np.nanmedian(echoes)
    if count < 16 or not count % EVERY:
        slot = (count if count < 16 else 12 + count // EVERY) % KEPT
        history[0, slot], history[1, slot] = echoes - state[SETTING], angles
    if count % (8 if count < 64 else 16) and count > 3:
        return
    counts = np.zeros((2, BANDS, BINS), np.int16)
    for curve in range(2):
        for slot in range(KEPT):
            for block, echo in enumerate(history[0, slot]):
                if not np.isnan(echo):
                    angle = history[1, slot, block]
                    rest = echo - _at(curves[0], angle) if curve else echo
                    band = int((ranges[block] if curve else angle) + 0.5)
                    counts[curve, band, min(max(int(rest / BIN + BINS / 2), 0), BINS - 1)] += 1
        if counts[curve].any():
            curves[curve] = _lit_medians(counts[curve])


@kernel(nogil=True, error_model="numpy")
def _lit_medians(counts: NDArray[np.int16]) -> Echoes:
    """Each band's median, without its shadows; then without the bands that a target fills."""
    totals = np.array([band.sum() for band in counts])
    filled = np.flatnonzero(totals)
    medians = np.empty(len(filled))
    for index, band in enumerate(filled):
        quartile = _bin_from_top(counts[band], totals[band] / 4)
        lit = counts[band, max(quartile - int(SHADOW_STEP / BIN), 0) :].sum()
        medians[index] = (_bin_from_top(counts[band], lit / 2) - (BINS - 1) / 2) * BIN
    steadied = medians.copy()
    for index in range(1, len(filled) - 1):
        reach = min(index, len(filled) - 1 - index, 2)
        steadied[index] = np.median(medians[index - reach : index + reach + 1])
    return np.interp(np.arange(BANDS), filled, steadied).astype(np.float32)


@njit(inline="always")
def _bin_from_top(counts: NDArray[np.int16], wanted: float) -> int:
    at, passed = BINS, 0
    while passed < wanted:
        at -= 1
        passed += counts[at]
    return at


@njit(inline="always")
def _at(curve: Echoes, place: float) -> float:
    below = min(int(place), len(curve) - 2)
    return curve[below] + (place - below) * (curve[below + 1] - curve[below])


@kernel(nogil=True, error_model="numpy")
def _gain(curves: Echoes, angles: Echoes, ranges: Echoes) -> Echoes:
    gain = np.empty_like(angles)
    for block in range(len(gain)):
        gain[block] = _at(curves[0], angles[block]) + _at(curves[1], ranges[block])
    return gain


@njit(inline="always")
def _multiply(row: Echoes, factors: Echoes, size: int, result: Echoes) -> None:
    """By factors that are given at the middles of blocks."""
    last = len(factors) - 1
    for block in range(-1, len(row) // size + 1):
        near, far = factors[min(max(block, 0), last)], factors[min(block + 1, last)]
        start, slope = block * size + size // 2, (far - near) / np.float32(size)
        for at in range(max(start, 0), min(start + size, len(row))):
            result[at] = row[at] * (near + slope * np.float32(at - start))


def levelled_tile(samples: Echoes) -> Echoes:
    """Each stretch of pings with one setting of the receiver is scaled to its own seabed."""
    stretches = np.split(samples, _setting_changes(samples))
    echoes = [stretch / np.float32(seabed_level(stretch)) for stretch in stretches]
    return np.vstack(echoes) if len(echoes) > 1 else echoes[0]


def seabed_level(samples: Echoes) -> float:
    """The usual echo of lit seabed, whatever share is shadow, water or blank."""
    rows, columns = (max(size // BLOCK, 1) for size in samples.shape)
    whole = samples[: rows * BLOCK, : columns * BLOCK]
    blocks = np.sort(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), axis=None)
    blocks = blocks[np.searchsorted(blocks, 0, "right") :]
    if not blocks.size:
        return 1.0
    lit = blocks[np.searchsorted(blocks, 0.3 * blocks[int(0.9 * len(blocks))]) :]
    return float(lit[int(USUAL * len(lit))])


def _setting_changes(samples: Echoes) -> list[int]:
    """Rows where the whole width steps up or down at once, and stays. No shadow does that."""
    height, width = samples.shape
    if height < 4 * BLOCK or width < 8 * TILE_BANDS:
        return []
    whole = samples[:, : width // TILE_BANDS * TILE_BANDS]
    bands = cv2.resize(whole, (TILE_BANDS, height), interpolation=cv2.INTER_AREA)
    sums = np.log(bands + np.float32(0.01 * bands.max() + 1e-30)).cumsum(0)
    rows = np.arange(BLOCK + 1, height - BLOCK)
    sudden, lasting = (
        (sums[rows + span - 1] - 2 * sums[rows - 1] + sums[rows - span - 1]) / span
        for span in (2, BLOCK)
    )
    # In a water column or a shadow, which is near black anyway, the step may not show.
    brighter = np.maximum(bands[rows - 2], bands[rows + 1])
    is_lit = brighter > 0.25 * brighter.max(1, keepdims=True)
    steps = np.minimum(*(one * np.sign(lasting.sum(1, keepdims=True)) for one in (sudden, lasting)))
    sizes = np.where(is_lit, steps, 9).min(1) * (is_lit.sum(1) > TILE_BANDS / 2)
    changes: list[int] = []
    for index in np.argsort(-sizes)[: (sizes > SETTING_STEP).sum()]:
        if all(abs(rows[index] - change) > BLOCK for change in changes):
            changes.append(int(rows[index]))
    return sorted(changes)
