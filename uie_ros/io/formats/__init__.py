"""The one way in, `open_recording`, and a file for each format with one subclass of `Recording`.

Every format is imported to ask it about a path, so each imports its libraries only to open one.
"""

import logging
import mimetypes
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from uie_ros.errors import InputError
from uie_ros.io.bags.files import start_of
from uie_ros.io.pictures import contents_of
from uie_ros.io.recording import Recording
from uie_ros.parameters import KIND, Settings

logger = logging.getLogger(__name__)


@contextmanager
def open_recording(path: Path, settings: Settings | None = None) -> Iterator[Recording]:
    """With its streams of the settings' `kind`. Problems that no one took are logged at the end."""
    if not (kind_of_file := format_of(path)):
        if path.is_dir():
            raise InputError(f"give one recording at a time, such as {find_recordings(path)[0]}")
        named = mimetypes.guess_type(path.name)[0] or "of no known format"
        raise InputError(f"{path} is {named}: give a bag, a video, an XTF file or pictures")
    with closing(kind_of_file(path, settings or Settings())) as recording:
        recording.open()
        if (kind := recording.settings[KIND]) == "sonar":
            recording.cameras = []
        elif kind == "camera":
            recording.waterfalls, recording.lines = [], []
        if not (recording.cameras or recording.sonars):
            raise recording.refusal(f"has no usable {kind.replace('auto', 'camera or sonar')}")
        yield recording
        recording.warn()


def find_recordings(path: Path, kind: str = "auto") -> list[Path]:
    """The recording itself, or those in a folder. A folder's pictures are one, under its name."""
    own = format_of(path)
    if not path.is_dir() or (own and not own.gathers_files):
        return [path]
    found = {path: own} if own else {}
    for one in filter(Path.exists, contents_of(path)):
        if (its := format_of(one)) and not its.usual_kinds:
            logger.warning("%s is left out: its format is not read", one)
        elif its:
            if not its.gathers_files and kind in ("auto", *its.usual_kinds):
                found[one] = its
        elif any(map(format_of, filter(Path.exists, contents_of(one)))):
            logger.warning("the recordings in %s are left out: give that folder too", one)
    if not found:
        raise InputError(f"{path} holds no bag, video, XTF file or picture that will do here")
    return sorted(found, key=lambda one: found[one].rank)


def each_recording(
    path: Path, settings: Settings, tell: Callable[[str], None] = logger.warning
) -> Iterator[Recording]:
    """Each is open until the next is asked for. Of several, one that does not open is skipped."""
    for one in (found := find_recordings(path, settings[KIND])):
        try:
            with open_recording(one, settings) as recording:
                yield recording
        except InputError as error:
            if len(found) == 1:
                raise
            tell(f"{error}; skipped")


def format_of(path: Path) -> type[Recording] | None:
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    start = b""
    with suppress(OSError):  # its format will say why it cannot be read
        start = start_of(path) if path.is_file() else b""
    return next((kind for kind in _formats() if kind.recognises(path, start)), None)


@cache
def _formats() -> list[type[Recording]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return sorted(Recording.__subclasses__(), key=lambda kind: kind.rank)
