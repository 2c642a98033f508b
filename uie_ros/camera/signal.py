"""How much colour and structure a surveyed frame holds, beyond its noise."""

import numpy as np

from uie_ros.camera.survey import Survey

GREY_CHROMA = (0.006, 0.015)  # of the frame's level: fully grey below, left alone above
ROUNDING_NOISE = 0.8 / 255  # steps between grey levels and compression blocks, as a deviation
STRUCTURE = (0.3, 0.5)  # deviation between cells over that within them; noise alone has 0.25
LIT = (0.1, 0.2)  # a level above which even a frame without structure is more than noise


def colourfulness(survey: Survey) -> float:
    """0 for a grey frame, and 1 for any with colour."""
    red, green, blue = survey.thumbnail[:3]
    chromas = np.sort(np.abs(red - green) + np.abs(blue - green), axis=None)
    chroma = chromas[: int(0.96 * chromas.size)].sum() / (green.sum() + 1e-6)  # less any overlay
    return float(np.interp(chroma, GREY_CHROMA, (0, 1)))


def signal_present(survey: Survey) -> float:
    """0 for a dark frame that holds only noise, rising to 1 with structure or with light."""
    by_light = np.interp(survey.thumbnail[:3].mean((1, 2)).max(), LIT, (0, 1))
    return float(max(np.interp(structure(survey), STRUCTURE, (0, 1)), by_light))


def structure(survey: Survey) -> float:
    return survey.thumbnail[1].std() / (survey.thumbnail[3].mean() + ROUNDING_NOISE)
