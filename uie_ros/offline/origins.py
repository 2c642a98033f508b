"""Whether a processed bag may be written, or has been already."""

import json
from contextlib import closing
from pathlib import Path

from uie_ros.errors import InputError
from uie_ros.io.bags.bag import Bag
from uie_ros.io.bags.files import METADATA, STORAGE_NAME, read_metadata
from uie_ros.io.drafts import checksums
from uie_ros.parameters import MODEL, MSGS, SONAR_MODEL, Settings
from uie_ros.runtime.bundle import open_bundle

ORIGIN = "uie_ros"  # the key in a bag's custom_data
ORIGIN_FORMAT = 1


def origin_of(source: Path, settings: Settings) -> str:
    """What an output is made from, by content: two dives' files can agree in name and size."""
    source = source.parent if source.name == METADATA else source
    log = Path(f"{source}-wal")  # SQLite's holds the last messages
    files = filter(Path.is_file, [source, log, *sorted(source.rglob("[!.]*"))])
    definitions = [file for one in settings[MSGS] for file in sorted(Path(one).rglob("*.msg"))]
    facts = settings.changes() | {
        "model": open_bundle(settings[MODEL], "camera").digest[:12],
        "sonar_model": open_bundle(settings[SONAR_MODEL], "sonar").digest[:12],
        "msgs": checksums(definitions),
    }
    return json.dumps({"format": ORIGIN_FORMAT, "files": checksums(files), **facts})


def _recorded_origin(output: Path) -> str | None:
    notes = read_metadata(output).get("custom_data")
    return notes.get(ORIGIN) if isinstance(notes, dict) else None


def is_done(output: Path, source: Path, settings: Settings) -> bool:
    """Whether the output was made from this source in this way, and is still whole."""
    if not (origin := _recorded_origin(output)) or origin != origin_of(source, settings):
        return False
    try:
        with closing(Bag(output)) as bag:
            return not bag.problems.take()
    except InputError:
        return False


def check_bag_output(output: Path, source: Path, *, overwrite: bool) -> None:
    """A bag is a folder, and only one that `uie process` wrote is ever replaced."""
    if STORAGE_NAME.fullmatch(output.name) and output.suffix != ".bag":
        raise InputError(
            f"a ROS 2 bag is a folder: leave {output.suffix} off {output}, and see --storage"
        )
    if not output.exists():
        return
    if output.resolve() in (source.resolve(), *source.resolve().parents):
        raise InputError(f"{output} is or holds the input: choose another output")
    if output.is_dir() and not any(output.iterdir()):
        return
    others = {one.name for one in output.glob("*") if not STORAGE_NAME.fullmatch(one.name)}
    if others - {".DS_Store"} != {METADATA}:
        raise InputError(f"{output} exists and is not just a ROS 2 bag: name a new folder")
    if not _recorded_origin(output):
        raise InputError(f"{output} is a bag that `uie process` did not write: name a new folder")
    if not overwrite:
        raise InputError(f"{output} exists: choose another output, or pass --overwrite")
