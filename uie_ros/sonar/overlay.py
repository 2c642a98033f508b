"""Labels drawn on their waterfall, for people."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.sonar.labels import Label

# Told apart with any common kind of colour blindness.
COLOURS = {Label.HIGHLIGHT: (255, 140, 0), Label.SHADOW: (0, 114, 255), Label.WATER: (0, 170, 140)}
OPACITY = 0.45
ROWS = 64


def displayed(waterfall: NDArray[Any]) -> NDArray[np.uint8]:
    """8-bit grey. Deeper samples are scaled so that their brightest half percent is white."""
    if waterfall.dtype == np.uint8:
        return waterfall
    samples = np.nan_to_num(waterfall.astype(np.float32), posinf=0, neginf=0)
    samples -= min(float(np.percentile(samples[::3, ::3], 0.5)), 0)  # decibels may be negative
    white = np.percentile(samples[::3, ::3], 99.5) or 1
    return cv2.convertScaleAbs(samples.clip(0) / white, alpha=255)


def overlay(waterfall: NDArray[Any], labels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """An RGB picture in which everything but plain seabed is tinted."""
    palette = np.tile(np.arange(256.0)[None, :, None], (len(Label), 1, 3))
    for label, colour in COLOURS.items():
        palette[label] += OPACITY * (colour - palette[label])
    colours, grey = palette.round().astype(np.uint8).reshape(-1, 3), displayed(waterfall)
    picture = np.empty((*labels.shape, 3), np.uint8)
    for top in range(0, len(labels), ROWS):  # an index takes eight bytes a pixel
        rows = slice(top, top + ROWS)
        colours.take(labels[rows].astype(np.uint16) << 8 | grey[rows], 0, picture[rows], "clip")
    return picture
