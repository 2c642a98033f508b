"""How a recording is to be processed: the nodes' parameters, and the choice of topics."""

from dataclasses import dataclass
from pathlib import Path

from uie_ros import parameters
from uie_ros.camera.enhancer import Enhancer
from uie_ros.sonar.segmenter import Segmenter


@dataclass(frozen=True)
class Settings:
    model: str = parameters.MODEL.default
    backend: str = parameters.BACKEND.default
    strength: float = parameters.STRENGTH.default
    contrast: float = parameters.CONTRAST.default
    jpeg_quality: int = parameters.JPEG_QUALITY.default
    method: str = parameters.METHOD.default
    sonar_model: str = parameters.SONAR_MODEL.default
    layout: str = parameters.LAYOUT.default
    cameras: tuple[str, ...] = ()
    sonars: tuple[str, ...] = ()
    msg_folders: tuple[Path, ...] = ()
    storage: str = "sqlite3"

    def enhancer(self, threads: int = 0) -> Enhancer:
        return Enhancer(self.model, self.backend, self.strength, self.contrast, threads=threads)

    def segmenter(self, threads: int = 0) -> Segmenter:
        return Segmenter(self.method, self.sonar_model, self.backend, self.layout, threads=threads)
