"""Mosaics as GeoTIFF files, and the georeference of a picture."""

import warnings
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.windows import Window

from uie_ros.codecs.stills import Page, upright
from uie_ros.errors import InputError
from uie_ros.io.drafts import staged
from uie_ros.sonar.maps.mosaic import TILE, Mosaic
from uie_ros.sonar.maps.overlay import COLOURS, overlay
from uie_ros.sonar.pings import NOT_SCORED, Label

MOST_TILES = 2**22  # even empty ones take a place in the index
SEABED_GREY = (200, 200, 200)
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 50844)
OWN_NOTES = ("TIFF", "EXIF")  # GDAL's view of tags that are copied as they are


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
    with rasterio.MemoryFile() as memory:  # GDAL does not tell of a disk that fills as it closes
        with memory.open("GTiff", width, height, dtype="uint8", **options) as file:
            if options["count"] == 1:
                file.write_colormap(1, {Label.SEABED: SEABED_GREY, **COLOURS})
            for (row, column), tile in mosaic.tiles.items():
                window = Window((column - left) * TILE, (row - top) * TILE, TILE, TILE)
                file.write(bands(tile), window=window)
        with staged(path) as draft:
            draft.write_bytes(memory.getbuffer())


def georeference(path: Path, page: Page) -> dict[int, Any]:
    """The TIFF tags that place the upright page. Where it has no data, it becomes transparent."""
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    try:
        source = rasterio.open(path.absolute())
    except rasterio.errors.RasterioIOError:
        return {}
    with source:
        if page.alpha is None and source.mask_flag_enums[0] != [rasterio.enums.MaskFlags.all_valid]:
            page.alpha = upright(source.dataset_mask(), page.orientation)
            page.samples[page.alpha == 0] = 0
            page.left_out += ["the nodata value (it is now alpha)"] * (source.nodata is not None)
        stored = _stored_place(page.orientation, source.width, source.height)
        points, crs = source.gcps
        crs, prj = crs or source.crs, path.with_suffix(".prj")
        place = {"crs": crs or (prj.read_text(errors="replace") if prj.is_file() else None)}
        if points:
            moved = [(*(~stored @ (one.col, one.row))[::-1], one.x, one.y, one.z) for one in points]
            place = {"crs": place["crs"] or rasterio.CRS()}
            place["gcps"] = [GroundControlPoint(*point) for point in moved]
        elif not source.transform.is_identity:
            place["transform"] = source.transform @ stored
        if source.rpcs and page.orientation == 1:
            place["rpcs"] = source.rpcs
        elif source.rpcs:
            page.left_out.append("the RPCs")
        notes = {name: text for name, text in source.tags().items() if name[:4] not in OWN_NOTES}
    if not any(place.values()):
        return {}
    with rasterio.MemoryFile() as memory:  # GDAL knows how to word it, in a TIFF of one pixel
        with memory.open("GTiff", 1, 1, 1, dtype="uint8", **place) as file:
            file.update_tags(**notes)
        tags = Image.open(BytesIO(memory.read())).getexif()
    return {tag: tags[tag] for tag in GEO_TAGS if tag in tags}


def _stored_place(orientation: int, width: int, height: int) -> rasterio.Affine:
    """From an upright picture's columns and rows to those of the stored one."""
    corners = upright(np.array([[(0, 0), (width, 0)], [(0, height), (width, height)]]), orientation)
    origin = corners[0, 0]
    across, down = np.sign(corners[0, 1] - origin), np.sign(corners[1, 0] - origin)
    return rasterio.Affine(*np.column_stack([across, down, origin]).ravel())
