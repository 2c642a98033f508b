"""A GAN on every pixel, tile by tile."""

import cv2
import numpy as np
from numpy.typing import NDArray

from uie_ros.camera.gan import reduced_frame, side_of
from uie_ros.camera.signal import colourfulness, signal_present
from uie_ros.camera.survey import Survey
from uie_ros.runtime.backends import Runner
from uie_ros.runtime.bundle import Bundle
from uie_ros.runtime.tiles import tiles

STRIDE = 16  # of a generator's coarsest level
LARGEST_TILE = 1088
CORE = 384  # of a tile, inside its margins; memory grows with its square


def reach_of(bundle: Bundle) -> int:
    """How far from a pixel the generator looks, in whole strides."""
    if bundle.network == "bcgan":
        return 32 + 48 * bundle.network_settings["layers"]
    return {"attention_gan": 80, "lowlight_gan": 32}[bundle.network]


def run_native(
    runner: Runner, bundle: Bundle, frame: NDArray[np.uint8], survey: Survey
) -> NDArray[np.uint8]:
    whole = reduced_frame(frame, survey, side_of(bundle))
    result = np.empty_like(frame)
    margin = reach_of(bundle)
    side = min(CORE + 2 * margin, LARGEST_TILE)
    for tile in tiles(frame.shape, (side, side), margin):
        piece = frame[tile.source]
        below, right = (-size % STRIDE for size in piece.shape[:2])
        padded = cv2.copyMakeBorder(piece, 0, below, 0, right, cv2.BORDER_REPLICATE)
        planes = np.stack(cv2.split(padded))[None] * np.float32(1 / 255)
        generated = runner({"tile": planes, "whole": whole})[0].clip(0, 1)
        levels = cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in generated])
        result[tile.target] = levels[tile.kept]
    if (colour := colourfulness(survey)) < 1:
        cv2.transform(result, colour * np.eye(3) + (1 - colour) / 3, result)
    if (signal := signal_present(survey)) < 1:
        cv2.addWeighted(result, signal, frame, 1 - signal, 0, result)
    return result
