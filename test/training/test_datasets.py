import shutil

import numpy as np
import pytest
from bag_samples import raw, record
from samples import noise

from uie_ros import UieError
from uie_ros.io.pictures import write_image
from uie_ros.training.core import datasets
from uie_ros.training.core.datasets import load_split


def numbered(index):
    """A view unlike any other, whose first pixel is its number."""
    picture = noise((24, 24, 3), 120, 40, seed=index)
    picture[0, 0] = index
    return picture


def numbers(examples):
    return [int(example[0][0, 0, 0]) for example in examples]


def test_a_folder_is_thinned_and_its_end_is_set_aside_after_a_gap(tmp_path):
    for index in range(40):
        write_image(tmp_path / f"frame{index}.png", numbered(index // 2) + index % 2)
    training, held_out = load_split([tmp_path], (), 0.2)
    assert (numbers(training), numbers(held_out)) == ([*range(15)], [16, 17, 18, 19])


def test_a_video_is_split_by_time_alone_or_in_a_folder(clip, dive, tmp_path):
    shutil.copy(clip, tmp_path)
    for source in (clip, tmp_path):
        training, held_out = load_split([source], (), 0.25)
        early, late = (
            [next(at for at, one in enumerate(dive) if (one == frame).all()) for (frame,) in part]
            for part in (training, held_out)
        )
        assert early == sorted(early)
        assert early[0] == 0
        assert max(early) < min(late)


def test_each_camera_of_a_bag_is_a_source_unless_one_is_named(tmp_path):
    cameras = {"/bow/image_raw": 0, "/keel/image_raw": 100}
    bag = tmp_path / "dive"
    rows = [(t, at, raw(numbered(first + at))) for at in range(5) for t, first in cameras.items()]
    bag = record(bag, rows, "mcap none")
    assert numbers(load_split([bag], (), 0.2)[1]) == [4, 104]
    named = bag.with_name(f"{bag.name}@") / "keel/image_raw"
    assert numbers(load_split([named], (), 0.2)[0]) == [100, 101, 102, 103]


def test_a_long_recording_is_cut_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "MOST_FRAMES", 10)
    rows = [("/camera/image_raw", at, raw(numbered(at))) for at in range(35)]
    training, _ = load_split([record(tmp_path / "dive", rows, "sqlite3")], (), 0)
    assert numbers(training) == [*range(0, 35, 4)]


def test_an_unreadable_picture_is_skipped_and_counted(tmp_path, caplog):
    for part in ("input", "reference"):
        for index in range(3):
            write_image(tmp_path / part / f"{index}.png", numbered(index))
    (tmp_path / "reference/1.png").write_text("lost")
    training, _ = load_split([tmp_path], ("input", "reference"), 0)
    assert numbers(training) == [0, 2]
    assert "reference/1.png" in caplog.text
    assert "skipped 1 of 3" in caplog.text


def test_sources_without_pictures_are_refused_by_name(tmp_path):
    for folder in ("empty", "lost"):
        (tmp_path / folder).mkdir()
    (tmp_path / "lost/a.png").write_text("lost")
    sonar = [("/sidescan/image_raw", 0, raw(numbered(0)))]
    for source, cause in [
        (tmp_path / "empty", "holds no bag, video, XTF file or picture"),
        (tmp_path / "lost", "cannot read"),
        (tmp_path / "absent.mp4", "does not exist"),
        (record(tmp_path / "dive", sonar, "sqlite3"), "has no usable camera"),
    ]:
        with pytest.raises(UieError, match=cause) as refusal:
            load_split([source], (), 0.1)
        assert str(source) in str(refusal.value)


def test_pairs_of_two_sizes_are_refused(tmp_path):
    write_image(tmp_path / "input/a.png", numbered(0))
    write_image(tmp_path / "reference/a.png", np.zeros((9, 9, 3), np.uint8))
    with pytest.raises(UieError, match=r"named a in .* differ in size"):
        load_split([tmp_path], ("input", "reference"), 0)
