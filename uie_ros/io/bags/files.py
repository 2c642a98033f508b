"""Which files make up a bag. Names and metadata are often wrong or missing, so content decides."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from uie_ros.errors import InputError
from uie_ros.io.pictures import contents_of, natural_order

METADATA = "metadata.yaml"
STORAGE_NAME = re.compile(r"([^.].*?)(_\d+)?\.(db3|mcap|bag)(\.zstd|\.active)?", re.IGNORECASE)


def is_bag(path: Path, is_other: Callable[[Path], bool] = Path.is_dir) -> bool:
    """A storage file, a bag's metadata, or a folder that holds one bag and no other recording."""
    if not path.is_dir():
        return path.name == METADATA or bool(STORAGE_NAME.fullmatch(path.name))
    if (path / METADATA).is_file():
        return True
    names = [STORAGE_NAME.fullmatch(file.name) for file in _storage_in(path)]
    if len({name[1] for name in names if name}) != 1:
        return False
    if any(name and name[2] == "_0" for name in names):  # rosbag2's first part
        return True
    return len(names) == 1 and not any(map(is_other, contents_of(path)))


def storage_files(path: Path) -> tuple[list[Path], list[str]]:
    """A bag's parts, and what is amiss with them."""
    if not path.is_dir():
        return storage_files(path.parent) if path.name == METADATA else ([path], [])
    # Playing a compressed bag leaves each part beside its archive. The plain one wins.
    present = {_plain(file): file for file in reversed(_storage_in(path))}
    if not present:
        raise InputError(f"{path} holds no .db3, .mcap or .bag file")
    metadata = read_metadata(path)
    names = metadata.get("relative_file_paths")
    listed = [_plain(Path(str(name))) for name in (names if isinstance(names, list) else [names])]
    if not present.keys() & listed:  # no metadata, or the files were renamed
        listed = list(present)
    notes = [f"{name} is missing" for name in listed if name not in present]
    notes += [f"{name} is not in {METADATA}; left out" for name in present if name not in listed]
    if not metadata and (path / METADATA).exists():
        notes.append(f"{METADATA} is empty or not valid YAML; every storage file is read")
    return sorted((present[name] for name in listed if name in present), key=natural_order), notes


def read_metadata(folder: Path) -> dict[str, Any]:
    """Empty where there is none to read: the storage files say all that is needed."""
    try:
        return dict(yaml.safe_load((folder / METADATA).read_bytes())["rosbag2_bagfile_information"])
    except (OSError, yaml.YAMLError, TypeError, LookupError, ValueError):
        return {}


def start_of(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(16)


def _storage_in(folder: Path) -> list[Path]:
    files = (one for one in folder.iterdir() if STORAGE_NAME.fullmatch(one.name) and one.is_file())
    return sorted(files, key=natural_order)


def _plain(file: Path) -> str:
    return file.name.removesuffix(".zstd")
