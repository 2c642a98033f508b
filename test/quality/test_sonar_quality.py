"""The shipped sonar model on public data. docs/sonar.md quotes these figures."""

import numpy as np

from uie_ros.codecs.pixels import as_grey
from uie_ros.io.pictures import list_images, read_image
from uie_ros.metrics import iou
from uie_ros.sonar.pings import Label


def read_grey(path):
    return as_grey(read_image(path))


def labelled(folder, segment):
    for picture, truth in zip(*(list_images(folder / p) for p in ("input", "labels")), strict=True):
        yield segment(read_grey(picture)), read_grey(truth)


def test_targets_are_found(segment, data, figure):
    pairs = labelled(data / "sonar/sdvd", segment)
    scores = np.array([iou(found == Label.HIGHLIGHT, truth == 1) for found, truth in pairs])
    figure("sdvd share of targets with IoU over 0.2", (scores > 0.2).mean())
    assert figure("sdvd highlight IoU", scores.mean()) >= 0.46


def test_terrain_shadows_are_found(segment, data, figure):
    scores = [
        iou(found[truth <= 2] == Label.SHADOW, truth[truth <= 2] == 2)
        for found, truth in labelled(data / "sonar/terrain", segment)
    ]
    assert figure("terrain shadow IoU", np.mean(scores)) >= 0.58


def test_empty_seabed_stays_empty(segment, data, figure):
    strips = [segment(read_grey(path)) for path in list_images(data / "sonar/empty_seabed")]
    assert figure("empty_seabed % marked", 100 * np.mean(np.array(strips) != Label.SEABED)) <= 0.5
