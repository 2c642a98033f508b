"""Camera frame in, enhanced frame out."""

import logging
from numbers import Real
from pathlib import Path

import cv2
import numpy as np

from uie_ros import parameters
from uie_ros.camera.adjustments import Smoother, kept_grey, stretched
from uie_ros.camera.bars import Bars, find_bars
from uie_ros.camera.gan import gan_grid, is_gan, run_native, side_of
from uie_ros.camera.grid import Grid, Rgb, identity_grid
from uie_ros.camera.passes.fused import apply_grid
from uie_ros.camera.passes.graph import run_pass
from uie_ros.camera.thumbnail import Thumbnail, thumbnail_of
from uie_ros.errors import InputError
from uie_ros.runtime.backends import Backend
from uie_ros.runtime.bundle import PASS, open_bundle
from uie_ros.runtime.threads import thread_count

logger = logging.getLogger(__name__)


class Enhancer:
    """Restores colour, contrast and light. Use one for each camera.

    `strength` and `contrast` may be set between frames. `native` runs a GAN on every pixel; it
    changes nothing for `realtime`.
    """

    def __init__(
        self,
        model: str | Path = parameters.MODEL.default,
        backend: str = parameters.BACKEND.default,
        strength: float = parameters.STRENGTH.default,
        contrast: float = parameters.CONTRAST.default,
        *,
        native: bool = parameters.NATIVE.default,
        threads: int = parameters.THREADS.default,
        wait: bool = True,
    ) -> None:
        self.strength = parameters.STRENGTH.check(strength)
        self.contrast = parameters.CONTRAST.check(contrast)
        self.threads = thread_count(parameters.THREADS.check(threads))
        self.bundle = open_bundle(model, "camera")
        self._native = parameters.NATIVE.check(native) and is_gan(self.bundle)
        if native and not self._native:
            logger.warning("native has no effect on %s, which is not a GAN", self.bundle.name)
        # On a thumbnail, a network ends before a second thread has woken.
        threads = self.threads if self._native else 1
        on_gpu = [open_bundle(PASS)]
        self.backend = Backend(backend, self.bundle, on_gpu=on_gpu, threads=threads, wait=wait)
        self._smoother = Smoother()
        self._bars = Bars()

    def __call__(self, rgb: Rgb, stamp: float | None = None) -> Rgb:
        """Enhance H x W x 3 uint8 RGB. With `stamp`, in seconds, smooth against earlier frames."""
        frame = _checked(rgb)
        if not isinstance(stamp, Real | None):
            raise InputError(f"stamp must be a number of seconds, not {stamp!r}")
        strength = parameters.STRENGTH.check(self.strength)
        follows = stamp is not None and self._smoother.follows(stamp, frame.shape)
        bars = find_bars(frame, self._bars if follows else Bars())
        region = bars.inside(frame.shape)
        picture = np.ascontiguousarray(frame[region])
        thumbnail = thumbnail_of(picture)
        if self._native:
            generated = run_native(self.backend.runners["camera"], self.bundle, picture, thumbnail)
            grid = self._adjusted(identity_grid(), thumbnail_of(generated), stamp, frame.shape)
            adjusted = self._apply(generated, grid, 1.0)
            enhanced = cv2.addWeighted(adjusted, strength, picture, 1 - strength, 0)
        else:
            grid = self._adjusted(self._predict(picture, thumbnail), thumbnail, stamp, frame.shape)
            enhanced = self._apply(picture, grid, strength)
        if stamp is not None:
            self._bars = bars
        if picture.shape == frame.shape:
            return enhanced
        framed = frame.copy()
        framed[region] = enhanced
        return framed

    def warm_up(self) -> None:
        """Compile the kernels now, so that the first frame does not wait for them."""
        frame = np.full((8, 8, 3), 100, np.uint8)
        apply_grid(frame, identity_grid())
        self(frame)

    def _predict(self, picture: Rgb, thumbnail: Thumbnail) -> Grid:
        runner = self.backend.runners["camera"]
        if is_gan(self.bundle):
            return gan_grid(runner, picture, thumbnail, side_of(self.bundle))
        return runner(thumbnail.inputs())[0]

    def _adjusted(
        self, grid: Grid, thumbnail: Thumbnail, stamp: float | None, shape: tuple[int, ...]
    ) -> Grid:
        if contrast := parameters.CONTRAST.check(self.contrast):
            grid = stretched(grid, thumbnail, contrast)
        if stamp is not None:
            grid = self._smoother(grid, thumbnail, stamp, shape)
        return kept_grey(grid, thumbnail)

    def _apply(self, picture: Rgb, grid: Grid, strength: float) -> Rgb:
        if runner := self.backend.runners.get("pass"):
            return run_pass(runner, picture, grid, strength)
        return apply_grid(picture, grid, strength, self.threads)


def _checked(rgb: Rgb) -> Rgb:
    if not isinstance(rgb, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, not {type(rgb).__name__}")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise InputError(f"a frame must be H x W x 3 uint8 RGB, not {rgb.shape} {rgb.dtype}")
    if rgb.size > 3 * parameters.MOST_PIXELS:
        raise InputError(f"a frame may have {parameters.MOST_PIXELS:,} pixels: reduce it")
    return np.ascontiguousarray(rgb)
