import threading
from fractions import Fraction

import numpy as np
import pytest
from samples import frame, gap, image

from uie_ros import Segmenter
from uie_ros.io.exports.video import write_video
from uie_ros.io.pictures import write_image
from uie_ros.messages.images import picture_of, seconds_of
from uie_ros.nodes.worker import OVERTAKEN, Worker
from uie_ros.simulation.dive import waterfall


def test_each_waterfall_of_a_burst_gets_its_labels(rig):
    rig.start("sonar_node")
    labels, overlays = rig.listen("sonar/labels"), rig.listen("sonar/overlay")
    sonar = rig.offer("sonar/image_raw")
    pictures = [waterfall(seed, 100 + seed, 200)[0] for seed in range(20)]
    for second, picture in enumerate(pictures):
        sonar.publish(image(picture if second % 2 else np.dstack([picture] * 3), second))
    rig.until(lambda: len(labels) == len(overlays) == 20)
    segment = Segmenter()
    for second, (picture, result) in enumerate(zip(pictures, labels, strict=True)):
        assert (result.header, result.encoding) == (image(picture, second).header, "mono8")
        assert gap(picture_of(result), segment(picture)) == 0


@pytest.mark.parametrize(("depth", "kept"), [(1, [0, 9]), (3, [0, 7, 8, 9])])
def test_a_busy_worker_keeps_the_newest(depth, kept):
    started, go_on, ended, done = threading.Event(), threading.Event(), threading.Event(), []

    def process(number):
        started.set()
        go_on.wait()
        done.append(number)
        if number == 9:
            ended.set()

    worker = Worker(process)
    for number in range(10):
        worker.submit(number, depth)
        started.wait()
    go_on.set()
    ended.wait(30)
    worker.stop()
    assert (done, worker.drops()) == (kept, {OVERTAKEN: 10 - len(kept)})


def test_a_video_is_replayed_whole_in_its_own_time(rig, tmp_path):
    with write_video(tmp_path / "a: b.mp4", Fraction(10)) as writer:
        for time_s in (0, 0.1, 0.2, 0.6):
            writer.write(time_s, frame(size=(64, 48)))
    frames = rig.listen("camera/image_raw")
    node = rig.start("replay_node", source=str(tmp_path / "a: b.mp4"), rate=2)
    rig.until(lambda: node.has_ended() and len(frames) == 4)
    assert np.diff([seconds_of(one.header) for one in frames]) == pytest.approx(
        [0.05, 0.05, 0.2], abs=1e-3
    )


def test_a_grey_folder_loops_on_the_sonar_topic(rig, tmp_path):
    for number in (2, 10):
        write_image(tmp_path / f"水 {number}.png", np.full((4, 4), number, np.uint8))
    pictures = rig.listen("sonar/image_raw")
    rig.start("replay_node", source=str(tmp_path), loop=True, still_hz=20)
    rig.until(lambda: len(pictures) >= 4)
    assert [one.data[0] for one in pictures[:4]] == [2, 10, 2, 10]
