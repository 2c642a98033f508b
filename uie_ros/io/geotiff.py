"""A mosaic as GeoTIFF files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

from uie_ros.errors import InputError
from uie_ros.io.atomic import staged
from uie_ros.sonar.labels import NOT_SCORED, Label
from uie_ros.sonar.mosaic import TILE, Mosaic
from uie_ros.sonar.overlay import COLOURS, overlay

MOST_TILES = 2**22  # even empty ones take a place in the index
SEABED_GREY = (200, 200, 200)


def write_mosaic(path: Path, mosaic: Mosaic) -> None:
    """The echoes, tinted by their labels, and clear where there are none."""

    def bands(tile: NDArray[np.uint8]) -> NDArray[np.uint8]:
        has_data = (tile[1] != NOT_SCORED).view(np.uint8)
        tinted = overlay(tile[0] * has_data, tile[1] * has_data)
        return np.moveaxis(np.dstack([tinted, 255 * has_data]), 2, 0)

    _write(path, mosaic, bands, count=4, photometric="RGB", alpha="YES")


def write_mosaic_labels(path: Path, mosaic: Mosaic) -> None:
    """The labels' own values, with a palette."""
    _write(path, mosaic, lambda tile: tile[1:], count=1, nodata=NOT_SCORED)


def _write(
    path: Path, mosaic: Mosaic, bands: Callable[[NDArray[np.uint8]], Any], **options: Any
) -> None:
    places = np.array(list(mosaic.tiles))
    top, left = places.min(0)
    height, width = (np.ptp(places, axis=0) + 1) * TILE
    side_m = mosaic.pixel_m
    if height * width > MOST_TILES * TILE * TILE:
        span_km = max(height, width) * side_m / 1000
        raise InputError(f"no {path.name}: the positions span {span_km:.0f} km; split the line")
    options |= {
        "crs": mosaic.crs or None,
        "transform": rasterio.Affine(
            side_m, 0, left * TILE * side_m, 0, -side_m, -top * TILE * side_m
        ),
        **{"tiled": True, "blockxsize": TILE, "blockysize": TILE, "sparse_ok": True},
        **{"compress": "deflate", "zlevel": 1, "bigtiff": "IF_SAFER"},
    }
    with (
        staged(path) as draft,
        rasterio.open(
            draft.absolute(), "w", "GTiff", width, height, dtype="uint8", **options
        ) as file,
    ):
        if options["count"] == 1:
            file.write_colormap(1, {Label.SEABED: SEABED_GREY, **COLOURS})
        for (row, column), tile in mosaic.tiles.items():
            file.write(
                bands(tile), window=Window((column - left) * TILE, (row - top) * TILE, TILE, TILE)
            )
