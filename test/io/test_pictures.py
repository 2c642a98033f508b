"""Pictures are read as their authors meant, and their copies keep or name what they carried."""

import resource
import signal
import sqlite3
import struct
import zlib
from contextlib import closing, contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import OpenImageIO
import pytest
import rasterio
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin
from rasterio.control import GroundControlPoint
from samples import frame, gap

from uie_ros import UieError
from uie_ros.codecs.pixels import SteadyRgb
from uie_ros.codecs.stills import decode_image
from uie_ros.codecs.video import ToRgb
from uie_ros.io.exports.geotiff import write_mosaic
from uie_ros.io.pictures import list_images, read_image, read_rgb
from uie_ros.offline.enhance import enhance_path
from uie_ros.parameters import Settings
from uie_ros.sonar.maps.mosaic import TILE

RGB = frame(size=(48, 32))
GREY, PICTURE, Tag = RGB[..., 1], Image.fromarray(RGB), ExifTags.Base
ALPHA = np.tile(np.linspace(128, 255, 48).astype(np.uint8), (32, 1))
PLACE = rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_300_000)


def deep(white, picture=RGB):
    return np.rint(picture * (white / 255)).astype(np.uint16)


def copied(source, name="copy.tif"):
    enhance_path(source, source.with_name(name), Settings(strength=0))
    return source.with_name(name)


def by_gdal(path, bands=RGB, **options):
    options = {"transform": PLACE, "crs": "EPSG:32632"} | options
    with rasterio.open(path, "w", "GTiff", 48, 32, 3, dtype=bands.dtype, **options) as file:
        file.write(np.moveaxis(bands, 2, 0))
    return path


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (np.moveaxis(deep(65535), 2, 0), {"planarconfig": "separate"}),
        (deep(16383), {"tile": (16, 16), "compression": "zlib", "byteorder": ">"}),
        (deep(40000), {"extratags": [(281, "H", 3, [40000] * 3)]}),
        (RGB / 255, {"tile": (16, 16), "bigtiff": True}),
        ((deep(65535) - 32768.0).astype(np.int16), {}),
        (
            np.dstack([deep(65535, RGB * (ALPHA[..., None] / 255)), deep(65535, ALPHA)]),
            {"extrasamples": [1]},
        ),
        (np.dstack([deep(65535), deep(65535, ALPHA)]), {"extrasamples": [2]}),
    ],
)
def test_a_tiff_of_any_layout_and_depth(tmp_path, stored, options):
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric="rgb", **options)
    copy = np.array(Image.open(copied(path, "b.png")))
    assert gap(copy, np.dstack([RGB, ALPHA]) if "extrasamples" in options else RGB) <= 1


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "LAB", "P", "1", "LA"])
def test_a_tiff_in_any_colour_space(tmp_path, mode):
    PICTURE.convert(mode).save(path := tmp_path / "a.tif", compression="tiff_lzw")
    expected = np.array(PICTURE.convert(mode).convert("RGB"))
    assert gap(read_rgb(path), expected) <= 2
    assert gap(decode_image(path.read_bytes()), read_image(path)) == 0


@pytest.mark.parametrize("grey", [GREY > 128, GREY, deep(65535, GREY)])
def test_min_is_white(tmp_path, grey):
    tifffile.imwrite(tmp_path / "a.tif", ~grey, photometric="miniswhite")
    assert gap(read_image(tmp_path / "a.tif"), 255 * grey if grey.dtype == bool else grey) == 0


def test_min_is_white_in_floats(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 1 - GREY.astype("f4") / 255, photometric="miniswhite")
    assert gap(read_rgb(tmp_path / "a.tif")[..., 0], GREY) == 0


def test_an_imagej_composite_is_in_colour(tmp_path):
    planes, layout = np.moveaxis([RGB, ~RGB], 3, 1), {"axes": "TCYX", "mode": "composite"}
    tifffile.imwrite(path := tmp_path / "a.tif", planes, imagej=True, metadata=layout)
    assert gap(tifffile.imread(copied(path), key=slice(None)), np.array([RGB, ~RGB])) == 0


@pytest.mark.parametrize("stored", [deep(4095), deep(4095, GREY), np.dstack([RGB, ALPHA])])
def test_jpeg_2000_keeps_its_depth_and_alpha(tmp_path, caplog, stored):
    bands = np.moveaxis(np.atleast_3d(stored), 2, 0)
    options = {"dtype": stored.dtype, "transform": PLACE, "quality": 100, "reversible": True}
    path = tmp_path / "a.jp2"
    with rasterio.open(path, "w", "JP2OpenJPEG", 48, 32, len(bands), **options) as file:
        file.write(bands)
    expected = stored if len(bands) == 4 else RGB if len(bands) == 3 else np.dstack([GREY] * 3)
    assert gap(np.array(Image.open(copied(path))), expected) == 0
    assert ("depth past 8 bits" in caplog.text) == (stored.dtype == np.uint16)


@pytest.mark.parametrize("transfer", [16, 18])
@pytest.mark.parametrize("suffix", ["png", "avif"])
def test_an_hdr_still_is_tone_mapped_as_video_is(tmp_path, monkeypatch, suffix, transfer):
    # FFmpeg takes seconds to build its tables, and the tests of video check them.
    monkeypatch.setattr(ToRgb, "__call__", lambda _, one: (one.color_primaries, one.color_trc))
    (chunks := PngImagePlugin.PngInfo()).add(b"cICP", bytes([9, transfer, 0, 1]))
    PICTURE.save(path := tmp_path / f"a.{suffix}", pnginfo=chunks)
    srgb, hdr = b"nclx\0\1\0\x0d", b"nclx" + bytes([0, 9, 0, transfer])
    path.write_bytes(path.read_bytes().replace(srgb, hdr))
    assert read_rgb(path) == (9, transfer)


def test_a_declared_depth_keeps_a_dark_picture_dark_and_its_samples_raw(tmp_path):
    stored = deep(4095, dark := RGB // 5)
    png, bits = cv2.imencode(".png", stored[..., ::-1])[1].tobytes(), b"sBIT\x0c\x0c\x0c"
    chunk = struct.pack(">I7sI", 3, bits, zlib.crc32(bits))
    (tmp_path / "a.png").write_bytes(png[:33] + chunk + png[33:])
    (tmp_path / "a.ppm").write_bytes(b"P6 48 32 4095 " + stored.astype(">u2").tobytes())
    by_gdal(tmp_path / "a.tif", stored, nbits=12)
    for path in tmp_path.iterdir():
        assert (gap(read_rgb(path), dark), gap(read_image(path), stored)) == (0, 0), path


@pytest.mark.parametrize("suffix", ["hdr", "exr", "pfm", "tif"])
def test_linear_light_is_tone_mapped(tmp_path, suffix):
    light = np.full((8, 8, 3), 0.18, np.float32)
    light[0, :3] = [[2], [8], [50]]
    OpenImageIO.ImageBuf(light).write(str(path := tmp_path / f"a.{suffix}"))
    *bright, peak, grey = read_rgb(path)[0, :4, 0]
    assert 100 < grey < 120 < bright[0] < bright[1] < peak == 255


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_turns_the_alpha_too(tmp_path, suffix, orientation):
    stored = PICTURE.copy() if suffix == "jpg" else Image.fromarray(np.dstack([RGB, ALPHA]))
    (tags := stored.getexif())[Tag.Orientation] = orientation
    stored.save(
        path := tmp_path / f"a.{suffix}",
        exif=tags,
        lossless=True,
        **{"quality": 100, "subsampling": 0} if suffix == "jpg" else {},
    )
    assert (
        gap(np.array(Image.open(copied(path, "b.png"))), np.array(ImageOps.exif_transpose(stored)))
        <= 4
    )


def test_a_folder_goes_by_content_and_names_what_it_cannot_read(tmp_path, caplog):
    (folder := tmp_path / "in").mkdir()
    kinds = {"a": "PNG", "b.dat": "TIFF", "c.jfif": "JPEG", "d.gif": "GIF", "e.jp2": "JPEG2000"}
    for name, kind in (kinds | {"f.avif": "AVIF", "g.png": "BMP", "raw.dng": "TIFF"}).items():
        PICTURE.save(folder / name, kind)
    (folder / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    (folder / "notes.txt").write_text("dive 3")
    with pytest.raises(UieError, match="2 of 9"):
        enhance_path(folder, tmp_path / "out", Settings(strength=0))
    assert all(name in caplog.text for name in ("raw.dng", "phone.heic"))
    errors = [np.abs(read_rgb(one) - RGB.astype(int)).mean() for one in tmp_path.glob("out/*")]
    assert len(errors) == 7
    assert max(errors) < 8


def test_rare_pictures_are_found_among_stray_files(tmp_path):
    PICTURE.save(tmp_path / "a.dds")
    PICTURE.save(tmp_path / "b.nef", "PNG")
    cv2.imwrite(str(tmp_path / "c.ras"), RGB[..., ::-1])
    header = b"P7\nWIDTH 48\nHEIGHT 32\nDEPTH 3\nMAXVAL 255\nTUPLTYPE RGB\nENDHDR\n"
    (tmp_path / "d.pam").write_bytes(header + RGB.tobytes())
    OpenImageIO.ImageBuf(RGB).write(str(tmp_path / "e.dpx"))
    (tmp_path / "e.dpx").rename(tmp_path / "e.dat")
    options = {"dtype": "uint8", "transform": PLACE}
    with rasterio.open(tmp_path / "f.img", "w", "HFA", 48, 32, 3, **options) as file:
        file.write(np.moveaxis(RGB, 2, 0))
    cv2.imwrite(str(tmp_path / "g.pam"), RGB[..., ::-1])
    (tmp_path / "grid.csv").write_text("0,0,1\n1,0,2\n0,1,3\n1,1,4\n")
    (tmp_path / "logo.svg").write_text('<?xml version="1.0"?>\n<svg width="9" height="9"></svg>')
    (tmp_path / "disk.img").write_bytes(bytes(4096))
    with closing(sqlite3.connect(tmp_path / "thumbs.db")) as database, database:
        database.execute("CREATE TABLE t AS SELECT ?", [cv2.imencode(".jpg", RGB)[1].tobytes()])
    assert [(one.stem, gap(read_rgb(one), RGB)) for one in list_images(tmp_path)] == [
        (stem, 0) for stem in "abcdefg"
    ]


@pytest.mark.parametrize("suffix", ["tif", "gif", "webp"])
def test_pages_are_kept_in_a_tiff_and_named_elsewhere(tmp_path, caplog, suffix):
    pages = [Image.new("RGB", (48, 32), (red, 0, 0)) for red in (10, 90, 200)]
    pages[0].save(
        path := tmp_path / f"a.{suffix}", save_all=True, append_images=pages[1:], lossless=True
    )
    with Image.open(copied(path)) as copy:
        assert [page.getpixel((0, 0))[0] for page in ImageSequence.Iterator(copy)] == [10, 90, 200]
    assert "pages" not in caplog.text
    copied(path, "b.jpg")
    read_image(path)
    assert caplog.text.count("the pages after the first") == 2


def test_a_tiff_that_is_cut_off_between_pages_is_refused(tmp_path):
    PICTURE.save(path := tmp_path / "a.tif", save_all=True, append_images=[PICTURE])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UieError, match="cut off after page 1"):
        copied(path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_pixel_keeps_its_place_on_earth(tmp_path, orientation):
    (stored := np.zeros_like(RGB))[3, 7] = 255
    with Image.open(by_gdal(tmp_path / "plain.tif")) as plain:
        tags = {tag: value for tag, value in plain.getexif().items() if tag > 30000}
    Image.fromarray(stored).save(tmp_path / "a.tif", tiffinfo=tags | {274: orientation})
    with rasterio.open(copied(tmp_path / "a.tif")) as copy:
        assert copy.crs == "EPSG:32632"
        assert copy.xy(*np.argwhere(copy.read(1))[0]) == (500_003.75, 5_299_998.25)


def test_control_points_and_missing_data_are_kept_and_overviews_are_no_pages(tmp_path, caplog):
    points = [GroundControlPoint(row, col, col, -row, 0) for row, col in ((0, 0), (0, 9), (9, 0))]
    (stored := RGB.astype(np.float32))[:4] = -9999
    path = by_gdal(tmp_path / "a.tif", stored, transform=None, gcps=points, nodata=-9999)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2])
    with rasterio.open(copied(path)) as copy:
        assert [(one.row, one.col, one.x, one.y) for one in copy.gcps[0]][1] == (0, 9, 9, 0)
        assert list(copy.dataset_mask()[3:5, 0]) == [0, 255]
        assert gap(copy.read(2)[4:], GREY[4:]) == 0
    assert "depth past 8 bits" in caplog.text
    assert "pages" not in caplog.text


def test_a_world_file_is_kept_in_a_tiff_and_named_elsewhere(tmp_path, caplog):
    PICTURE.save(path := tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text("0.5\n0\n0\n-0.5\n500000.25\n5299999.75\n")
    (tmp_path / "a.prj").write_text(rasterio.CRS.from_epsg(32632).to_wkt())
    with rasterio.open(copied(path)) as copy:
        assert (copy.transform, copy.crs) == (PLACE, "EPSG:32632")
    assert not caplog.text
    copied(path, "b.jpg")
    assert "georeference" in caplog.text


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_tags_are_kept_byte_for_byte(tmp_path, caplog, suffix):
    (tags := Image.Exif())[Tag.Artist] = "José 礁".encode()
    xmp = b'<x:xmpmeta><a rov:Depth="31" tiff:Orientation="1"/></x:xmpmeta>'
    PICTURE.save(path := tmp_path / "a.jpg", exif=tags, xmp=xmp, dpi=(300, 300))
    with Image.open(copied(path, f"b.{suffix}")) as copy:
        assert copy.getexif()[Tag.Artist].encode("latin-1").decode() == "José 礁"
        assert copy.info["xmp"] == xmp
        assert "DPI" in caplog.text if suffix == "webp" else round(copy.info["dpi"][0]) == 300


def test_what_a_format_cannot_hold_is_named(tmp_path, caplog):
    (text := PngImagePlugin.PngInfo()).add_text("Site", "礁")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path = tmp_path / "a.png"
    Image.fromarray(np.dstack([RGB, ALPHA])).save(path, pnginfo=text, icc_profile=profile)
    with Image.open(copied(path, "b.png")) as copy:
        assert (copy.text, caplog.text) == ({"Site": "礁"}, "")
    copied(path, "b.bmp")
    assert "the transparency, the colour profile, the PNG text" in caplog.text


def test_any_tag_that_is_not_kept_is_named(tmp_path, caplog):
    tags = [(65000, "s", 0, "depth=41.2"), (286, 5, 1, (3, 1))]
    tifffile.imwrite(tmp_path / "a.tif", RGB, photometric="rgb", extratags=tags)
    copied(tmp_path / "a.tif")
    assert caplog.messages[0].endswith("had: the tag XPosition, the tag 65000")
    (light := OpenImageIO.ImageBuf(RGB.astype("f4"))).specmod().attribute("diver", "Jose")
    light.write(str(tmp_path / "a.exr"))
    copied(tmp_path / "a.exr", "b.png")
    assert "the tag diver" in caplog.text


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("name", ["b.tif", "b.jpg", "b.png", "mosaic.tif"])
def test_a_disk_that_fills_at_the_last_byte_leaves_no_file(tmp_path, name):
    PICTURE.save(source := tmp_path / "a.png", dpi=(300, 300))
    tiles = {(0, 0): np.ones((2, TILE, TILE), np.uint8)}
    mosaic, path = SimpleNamespace(tiles=tiles, pixel_m=2, crs="EPSG:32632"), tmp_path / name

    def write():
        return write_mosaic(path, mosaic) if name == "mosaic.tif" else copied(source, name)

    write()
    size = path.stat().st_size
    path.unlink()
    with pytest.raises((OSError, UieError), match="too large"), room_for(size - 1):
        write()
    assert not path.exists()


def test_a_14_bit_camera_outlives_a_garbled_frame():
    convert = SteadyRgb()
    levels = [16383] * 5 + [65535] + [4000] * 61
    shown = [convert(np.full((1, 1), level, np.uint16))[0, 0, 0] for level in levels]
    assert (shown[0], shown[-1]) == (255, 62)
