import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import gap, noise

from uie_ros.camera.grid import COEFFICIENTS, LIFT, NODES, OFFSET, SQUARE, colour_terms
from uie_ros.camera.passes.fused import apply_grid
from uie_ros.camera.passes.graph import run_pass
from uie_ros.runtime.bundle import PASS, open_bundle
from uie_ros.runtime.cpu import CpuRunner
from uie_ros.runtime.torch_runner import TorchRunner

BUNDLE = open_bundle(PASS)
WILD_GRID = BUNDLE.probe()[0]["grid"]
MODULE = TorchRunner(BUNDLE, "cpu")


def identity():
    grid = np.zeros((COEFFICIENTS, NODES, NODES), np.float32)
    colour_terms(grid)[range(3), range(3)] = 1
    return grid


@given(st.integers(1, 70), st.integers(1, 300), st.floats(0, 1))
def test_the_kernel_follows_the_module(height, width, strength):
    frame = noise((height, width, 3), 110, 70)
    expected = run_pass(MODULE, frame, WILD_GRID, strength)
    assert gap(apply_grid(frame, WILD_GRID, strength), expected) <= 1


@pytest.mark.parametrize("shape", [(1, 1), (1300, 90), (40, 4100), (1217, 2049)])
def test_the_shipped_graph_matches_the_kernel_across_tiles(shape):
    frame = noise((*shape, 3), 110, 70)
    tiled = run_pass(CpuRunner(BUNDLE), frame, WILD_GRID, 1.0)
    assert gap(tiled, apply_grid(frame, WILD_GRID)) <= 1


def test_threads_change_nothing():
    frame = noise((721, 1283, 3), 110, 70)
    assert gap(apply_grid(frame, WILD_GRID, threads=3), apply_grid(frame, WILD_GRID)) == 0


def test_the_identity_grid_returns_the_frame():
    frame = noise((50, 70, 3), 128, 90)
    assert gap(apply_grid(frame, identity()), frame) == 0


def test_a_value_worked_out_by_hand():
    grid = identity()
    grid[LIFT] = 3  # 51/255 = 0.2 is toned to 0.8 / 1.6 = 0.5
    colour_terms(grid)[0, SQUARE] = 0.4
    colour_terms(grid)[1:, OFFSET] = np.array([-0.1, 0.3])[:, None, None]
    assert apply_grid(np.full((3, 3, 3), 51, np.uint8), grid)[1, 1].tolist() == [153, 102, 204]
