"""How a recording is to be processed: the nodes' parameters, and the choice of topics."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from uie_ros import parameters
from uie_ros.camera.enhancer import Enhancer
from uie_ros.pipeline.sonar import SonarOptions
from uie_ros.sonar.navigation import Mounting
from uie_ros.sonar.segmenter import Segmenter


@dataclass(frozen=True)
class Settings:
    model: str = parameters.MODEL.default
    backend: str = parameters.BACKEND.default
    strength: float = parameters.STRENGTH.default
    contrast: float = parameters.CONTRAST.default
    native: bool = parameters.NATIVE.default
    jpeg_quality: int = parameters.JPEG_QUALITY.default
    method: str = parameters.METHOD.default
    sonar_model: str = parameters.SONAR_MODEL.default
    layout: str = parameters.LAYOUT.default
    scale: str = parameters.SCALE.default
    sonar: SonarOptions = SonarOptions()  # noqa: RUF009
    cameras: tuple[str, ...] = ()
    sonars: tuple[str, ...] = ()
    msg_folders: tuple[Path, ...] = ()
    storage: str = parameters.STORAGE.default

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        """From a command's options, which are named as the nodes' parameters are."""
        mounting = Mounting(*(given[parameter.name] for parameter in parameters.MOUNTING))
        return cls(
            **{field.name: given[field.name] for field in fields(cls) if field.name in given},
            sonar=SonarOptions(given["range_m"], given["resent"], given["axes"], mounting),
            cameras=tuple(given["camera_topic"] or ()),
            sonars=tuple(given["sonar_topic"] or ()),
            msg_folders=tuple(given["msgs"] or ()),
        )

    def enhancer(self, threads: int = 0) -> Enhancer:
        return Enhancer(
            self.model,
            self.backend,
            self.strength,
            self.contrast,
            native=self.native,
            threads=threads,
        )

    def segmenter(self, threads: int = 0) -> Segmenter:
        return Segmenter(
            self.method,
            self.sonar_model,
            self.backend,
            self.layout,
            scale=self.scale,
            threads=threads,
        )
