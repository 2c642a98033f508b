"""Writes the bundle of the full-size pass: `python -m uie_ros.training.export_pass`."""

from pathlib import Path

import numpy as np

from uie_ros.camera.grid import DETAIL, LIFT, LIMIT, NODES, identity_grid, node_positions
from uie_ros.camera.passes.graph import LARGEST_TILE
from uie_ros.networks.apply_grid import ApplyGrid
from uie_ros.runtime.bundle import PASS, SHIPPED
from uie_ros.training.core.export import write_bundle


def export_pass(folder: Path) -> None:
    rng = np.random.default_rng(0)
    identity = identity_grid()
    grid = rng.normal(0, 0.15, identity.shape).astype(np.float32)
    grid[DETAIL] *= 4
    grid[LIMIT] = np.abs(grid[LIMIT])
    grid[LIFT] = np.abs(grid[LIFT]) * 10
    height, width = 45, 67
    probe = {
        "frame": rng.integers(0, 256, (height, width, 3), np.uint8),
        "grid": identity + grid,
        "rows": node_positions(height, NODES),
        "columns": node_positions(width, NODES),
        "strength": np.array([0.9], np.float32),
    }
    sizes = [(1, 1), (1080, 1920), LARGEST_TILE]
    shape_ranges = {
        "frame": [[rows, columns, 3] for rows, columns in sizes],
        "rows": [[rows] for rows, _ in sizes],
        "columns": [[columns] for _, columns in sizes],
    }
    card = {"kind": "pass", "network": {"name": "apply_grid", "settings": {}}}
    write_bundle(folder, ApplyGrid(), probe, shape_ranges, card)


if __name__ == "__main__":
    export_pass(SHIPPED / PASS)
