"""How a recording is to be processed: the nodes' parameters, and the choice of topics."""

from dataclasses import dataclass
from pathlib import Path

from uie_ros import parameters


@dataclass(frozen=True)
class Settings:
    model: str = parameters.MODEL.default
    backend: str = parameters.BACKEND.default
    strength: float = parameters.STRENGTH.default
    contrast: float = parameters.CONTRAST.default
    jpeg_quality: int = parameters.JPEG_QUALITY.default
    cameras: tuple[str, ...] = ()
    sonars: tuple[str, ...] = ()
    msg_folders: tuple[Path, ...] = ()
    storage: str = "sqlite3"
