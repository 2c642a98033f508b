from fractions import Fraction

import av
import pytest

from uie_ros.io.pictures import write_image
from uie_ros.simulation.dive import camera_frames
from uie_ros.training.core import loop


@pytest.fixture(scope="session")
def dive():
    """Frames of one leg of the generated dive, in green water."""
    return list(camera_frames(60, (96, 64)))[20:40]


@pytest.fixture(scope="session")
def clip(dive, tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "dive.mkv"
    with av.open(str(path), "w") as video:
        stream = video.add_stream("ffv1", Fraction(10), width=96, height=64, pix_fmt="bgr0")
        for frame in dive:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        video.mux(stream.encode())
    return path


@pytest.fixture(scope="session")
def sources(dive, clip, tmp_path_factory):
    """`--data` for each GAN."""
    root = tmp_path_factory.mktemp("data")
    for index, frame in enumerate(dive[::4]):
        clear = (2.5 * (frame - frame.mean((0, 1))) + 120).clip(0, 255).astype("u1")
        for folder, picture in [("rgb", clear), ("disparity", frame[..., 1]), ("dark", clear // 8)]:
            write_image(root / folder / f"{index}.png", picture)
    return {
        "attention_gan": [str(clip), f"clear={root}/rgb"],
        "bcgan": [str(root)],
        "lowlight_gan": [f"{root}/dark", f"clear={root}/rgb"],
    }


class Steps(list):
    """The steps that training has reported since it was last stopped."""

    stop_at = None

    def __call__(self, done, total):
        self.append(done)
        if done == self.stop_at:
            self.stop_at, self[:] = None, []
            raise KeyboardInterrupt


@pytest.fixture
def steps(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(loop, "report", heard := Steps())
    return heard
