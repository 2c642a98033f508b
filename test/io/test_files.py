from fractions import Fraction

import cv2
import numpy as np
import PIL.Image
import pytest
from samples import frame, gap

from uie_ros.io.drafts import staged
from uie_ros.io.exports.tables import write_csv
from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import list_images, read_rgb

RGB = frame(size=(64, 40))


def clip(path, times, picture=RGB):
    with write_video(path, Fraction(10)) as writer:
        for time_s in times:
            writer.write(time_s, picture)
    return path


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("deep.TIF", RGB[..., ::-1].astype(np.uint16) * 257),
        ("twelve bits.png", (RGB[..., ::-1] * (4095 / 255)).round().astype(np.uint16)),
        ("levels.tif", RGB[..., ::-1].astype(np.float32)),
        ("alpha 水.png", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA)),
        ("float.tiff", RGB[..., ::-1].astype(np.float32) / 255),
    ],
)
def test_other_ways_to_save_a_picture_read_alike(tmp_path, name, stored):
    options = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if "tif" in name.lower() else []
    (tmp_path / name).write_bytes(cv2.imencode(name[name.index(".") :], stored, options)[1])
    assert gap(read_rgb(tmp_path / name), RGB) == 0


def test_a_turned_photograph_is_read_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(RGB)).save(
        tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0
    )
    assert gap(read_rgb(tmp_path / "a.jpg"), RGB) < 6


def test_a_folder_is_in_natural_order_without_stray_files(tmp_path):
    for name in ("frame10.png", "Frame2.JPG", "notes.txt", "._frame1.png"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["Frame2.JPG", "frame10.png"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with staged(tmp_path / "result") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "result").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_written_through_a_link(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to("disk")
    with staged(tmp_path / "link") as draft:
        (draft / "result").mkdir(parents=True)
    assert (tmp_path / "disk/result").exists()


def test_text_in_a_table_is_never_a_formula(tmp_path):
    write_csv(tmp_path / "a.csv", ["name", "x"], [["=1+1", -2.5], ["\t@水", float("nan")]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig") == "name,x\n'=1+1,-2.5\n'\t@水,\n"
