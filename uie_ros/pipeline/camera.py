"""The camera stage: one camera's frames in, in their order, and enhanced frames out."""

from uie_ros import parameters
from uie_ros.camera.enhancer import Enhancer
from uie_ros.codecs.pixels import SteadyRgb
from uie_ros.messages.images import Frame
from uie_ros.parameters import Settings


class CameraStage:
    """Frames without a stamp stand alone, and may come from several threads at once."""

    def __init__(self, settings: Settings, *, wait: bool = True) -> None:
        self._settings, self._as_rgb = settings, SteadyRgb()
        self.enhancer = Enhancer(
            settings[parameters.MODEL],
            settings[parameters.BACKEND],
            native=settings[parameters.NATIVE],
            threads=settings[parameters.THREADS],
            wait=wait,
        )
        self._stamp_s: float | None = None
        self._stamp_arrived_ns = 0

    def __call__(self, frame: Frame) -> Frame:
        self.enhancer.strength = self._settings[parameters.STRENGTH]
        self.enhancer.contrast = self._settings[parameters.CONTRAST]
        rgb = self._as_rgb(frame.picture)
        return frame._replace(picture=self.enhancer(rgb, self._smoothing_time_s(frame)))

    def _smoothing_time_s(self, frame: Frame) -> float | None:
        """It follows the stamps, and while they stand still, the frames' times of arrival."""
        if frame.stamp_s is None:
            return None
        if frame.stamp_s != self._stamp_s:
            self._stamp_s, self._stamp_arrived_ns = frame.stamp_s, frame.time_ns
        return frame.stamp_s + (frame.time_ns - self._stamp_arrived_ns) / 1e9
