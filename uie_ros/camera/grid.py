"""The coefficient grid: what the predictor decides and the pass applies.

A grid is float32, coefficients x rows x columns, with a node at the centre of each cell of the
frame. `networks/apply_grid.py` defines what the coefficients do.
"""

import numpy as np
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]  # H x W x 3
Grid = NDArray[np.float32]

NODES = 16  # along each side
DETAIL = 0
LIMIT = 1
LIFT = 2
COLOUR = 3  # from here on, five terms for each output channel
RED, GREEN, BLUE, SQUARE, OFFSET = range(5)
TERMS = 5
COEFFICIENTS = COLOUR + 3 * TERMS


def colour_terms(grid: Grid) -> Grid:
    """A view of the colour coefficients as output channel x term x rows x columns."""
    return grid[COLOUR:].reshape(3, TERMS, *grid.shape[1:])


def identity_grid() -> Grid:
    grid = np.zeros((COEFFICIENTS, NODES, NODES), np.float32)
    colour_terms(grid)[range(3), range(3)] = 1
    return grid


def node_positions(pixels: int, nodes: int) -> NDArray[np.float32]:
    """Where each pixel of a row or column lies, in units of grid nodes."""
    centres = (np.arange(pixels, dtype=np.float32) + 0.5) * np.float32(nodes / pixels) - 0.5
    return centres.clip(0, nodes - 1)
