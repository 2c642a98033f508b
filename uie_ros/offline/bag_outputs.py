"""Whether a processed bag may be written, or has been already."""

import json
from dataclasses import asdict
from pathlib import Path

from uie_ros.errors import InputError
from uie_ros.io.bags.files import METADATA, STORAGE_NAME, read_metadata, storage_files
from uie_ros.offline.settings import Settings
from uie_ros.runtime.bundle import open_bundle

ORIGIN = "uie_ros"  # the key in a bag's custom_data


def origin_of(source: Path, settings: Settings) -> str:
    """What an output is made from. Paths are left out, so that both may move."""
    files = {file.name: file.stat().st_size for file in storage_files(source)[0]}
    facts = asdict(settings) | {
        "model": open_bundle(settings.model, "camera").digest[:12],
        "sonar_model": open_bundle(settings.sonar_model, "sonar").digest[:12],
        "msg_folders": len(settings.msg_folders),
    }
    return json.dumps({"files": files, **facts})


def is_done(output: Path, source: Path, settings: Settings) -> bool:
    notes = read_metadata(output).get("custom_data") or {}
    is_ours = ORIGIN in notes and output.resolve() != source.resolve()
    return is_ours and notes[ORIGIN] == origin_of(source, settings) and not storage_files(output)[1]


def check_bag_output(output: Path, source: Path, *, overwrite: bool) -> None:
    """A bag is a folder, and no other kind of folder is ever replaced."""
    if STORAGE_NAME.fullmatch(output.name) and output.suffix != ".bag":
        raise InputError(
            f"a ROS 2 bag is a folder: leave {output.suffix} off {output}, and see --storage"
        )
    if not output.exists():
        return
    if output.resolve() in (source.resolve(), *source.resolve().parents):
        raise InputError(f"{output} is or holds the input: choose another output")
    names = [one.name for one in output.iterdir()] if output.is_dir() else None
    if names == []:
        return
    if not names or not (output / METADATA).is_file() or not all(map(_belongs, names)):
        raise InputError(f"{output} exists and is not just a ROS 2 bag: name a new folder")
    if not overwrite:
        raise InputError(f"{output} exists: choose another output, or pass --overwrite")


def _belongs(name: str) -> bool:
    return name in (METADATA, ".DS_Store") or bool(STORAGE_NAME.fullmatch(name))
