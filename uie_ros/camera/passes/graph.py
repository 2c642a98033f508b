"""The full-size pass as a graph, for the GPU backends."""

import numpy as np

from uie_ros.camera.grid import Grid, Rgb, node_positions
from uie_ros.runtime.backends import Runner
from uie_ros.runtime.tiles import tiles

# 1080p is one tile and 4K is four. It bounds the GPU's memory and lets one engine serve any size.
LARGEST_TILE = (1216, 2048)
BLUR_RADIUS = 2


def run_pass(runner: Runner, frame: Rgb, grid: Grid, strength: float) -> Rgb:
    rows, columns = map(node_positions, frame.shape[:2], grid.shape[1:])
    settings = {"grid": grid, "strength": np.array([strength], np.float32)}
    result = np.empty_like(frame)
    for tile in tiles(frame.shape, LARGEST_TILE, BLUR_RADIUS):
        places = {"rows": rows[tile.source[0]], "columns": columns[tile.source[1]]}
        shaded = runner({"frame": frame[tile.source], **places, **settings})
        if shaded.shape == frame.shape:
            return shaded
        result[tile.target] = shaded[tile.kept]
    return result
