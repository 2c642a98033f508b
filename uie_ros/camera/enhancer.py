"""Camera frame in, enhanced frame out."""

from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uie_ros import parameters
from uie_ros.camera.adjustments import kept_grey, stretched
from uie_ros.camera.bars import Bars, find_bars
from uie_ros.camera.fused_pass import apply_grid
from uie_ros.camera.graph_pass import run_pass
from uie_ros.camera.grid import Grid
from uie_ros.camera.smoothing import Smoother
from uie_ros.camera.survey import take_survey
from uie_ros.errors import InputError
from uie_ros.runtime.backends import open_backend
from uie_ros.runtime.bundle import PASS, open_bundle
from uie_ros.runtime.threads import thread_count

Frame = NDArray[np.uint8]


class Enhancer:
    """Restores colour, contrast and light. Use one for each camera.

    `strength` and `contrast` may be set between frames.
    """

    def __init__(
        self,
        model: str | Path = parameters.MODEL.default,
        backend: str = parameters.BACKEND.default,
        strength: float = parameters.STRENGTH.default,
        contrast: float = parameters.CONTRAST.default,
        *,
        threads: int = parameters.THREADS.default,
    ) -> None:
        self.strength = parameters.STRENGTH.check(strength)
        self.contrast = parameters.CONTRAST.check(contrast)
        self.threads = thread_count(parameters.THREADS.check(threads))
        self.bundle = open_bundle(model, "camera")
        self.backend = open_backend(backend, self.bundle, on_gpu=[open_bundle(PASS)])
        self._smoother = Smoother()
        self._bars = Bars()

    def __call__(self, rgb: Frame, stamp: float | None = None) -> Frame:
        """Enhance H x W x 3 uint8 RGB. With `stamp`, in seconds, smooth against earlier frames."""
        frame = _checked(rgb)
        if not isinstance(stamp, Real | None):
            raise InputError(f"stamp must be a number of seconds, not {stamp!r}")
        contrast = parameters.CONTRAST.check(self.contrast)
        follows = stamp is not None and self._smoother.follows(stamp, frame.shape)
        bars = find_bars(frame, self._bars if follows else Bars())
        region = bars.inside(frame.shape)
        picture = np.ascontiguousarray(frame[region])
        survey = take_survey(picture)
        grid = self.backend.runners["camera"](survey.inputs())[0]
        if contrast:
            grid = stretched(grid, survey, contrast)
        if stamp is not None:
            grid, self._bars = self._smoother(grid, survey, stamp, frame.shape), bars
        enhanced = self._apply(picture, kept_grey(grid, survey))
        if picture.shape == frame.shape:
            return enhanced
        framed = frame.copy()
        framed[region] = enhanced
        return framed

    def warm_up(self) -> None:
        """Compile the kernels now, so that the first frame does not wait for them."""
        frame = np.full((8, 8, 3), 100, np.uint8)
        apply_grid(frame, self.backend.runners["camera"](take_survey(frame).inputs())[0])
        self(frame)

    def _apply(self, picture: Frame, grid: Grid) -> Frame:
        strength = parameters.STRENGTH.check(self.strength)
        if runner := self.backend.runners.get("pass"):
            return run_pass(runner, picture, grid, strength)
        return apply_grid(picture, grid, strength, self.threads)


def _checked(rgb: Frame) -> Frame:
    if not isinstance(rgb, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, not {type(rgb).__name__}")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise InputError(f"a frame must be H x W x 3 uint8 RGB, not {rgb.shape} {rgb.dtype}")
    if rgb.size > 3 * parameters.MOST_PIXELS:
        raise InputError(f"a frame may have {parameters.MOST_PIXELS:,} pixels: reduce it")
    return np.ascontiguousarray(rgb)
