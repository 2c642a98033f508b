"""Message types: from the bag, from `.msg` files, or built in. Each stands or falls alone."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.convert.converter import (
    STATIC_MSGTYPE_RENAMES,
    default_message,
    is_same_wireformat,
    migrate_bytes,
)
from rosbags.interfaces import Nodetype
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.msg import normalize_msgtype
from rosbags.typesys.store import Typestore

from uie_ros.errors import InputError

RULE = "=" * 80 + "\n"
# What editors leave in a definition, and rosbags' parser does not take.
PLAIN = str.maketrans("\t\xa0", "  ", "\r\ufeff")
HEADER = "std_msgs/Header header;"
# No release has changed these, so a bag's own definition can only be a damaged one.
FIXED = ("Image", "CompressedImage", "Header", "Time")
# The wire layouts of cameras and sonars, for Humble's sqlite3 bags, which hold no definitions.
LAYOUTS = {
    "foxglove_msgs/msg/CompressedVideo": "builtin_interfaces/Time timestamp; string frame_id;"
    "uint8[] data; string format",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": f"{HEADER} int32 width; int32 height;"
    "string encoding; uint64 pts; uint8 flags; bool is_bigendian; uint8[] data",
    "marine_acoustic_msgs/msg/RawSonarImage": f"{HEADER} PingInfo ping_info; float32 sample_rate;"
    "uint32 samples_per_beam; uint32 sample0; float32[] tx_delays; float32[] tx_angles;"
    "float32[] rx_angles; SonarImageData image",
    "marine_acoustic_msgs/msg/PingInfo": "float32 frequency; float32 sound_speed;"
    "float32[] tx_beamwidths; float32[] rx_beamwidths",
    "marine_acoustic_msgs/msg/SonarImageData": "bool is_bigendian; uint32 dtype;"
    "uint32 beam_count; uint8[] data",
    "smarc_msgs/msg/Sidescan": f"{HEADER} uint8 type; uint32 time; uint8 frequency_id; int16 gain;"
    "uint16 decimation; float32 max_duration; uint8[] port_channel; uint8[] starboard_channel;"
    "uint8[] extra_channel",
}

Bytes = bytes | memoryview


class Channel(NamedTuple):
    topic: str
    type_name: str
    encoding: str  # of the messages: cdr or ros1, or one that ROS does not play
    definition: str = ""
    type_hash: str = ""
    qos: str = ""  # as rosbag2 writes it


@cache
def standard_types() -> Typestore:
    """Humble's, which later releases read too."""
    return get_typestore(Stores.ROS2_HUMBLE)


class MessageType:
    """Nothing is parsed until it is needed: most topics are only copied."""

    def __init__(self, channel: Channel, folders: Sequence[Path] = ()) -> None:
        self._channel, self._folders = channel, folders
        self.is_ros = channel.encoding in ("cdr", "ros1")
        self._given = channel.type_name
        if self.is_ros and self._given.count("/") == 1:  # ROS 1's spelling, and some converters'
            self._given = normalize_msgtype(self._given)
        self.name = STATIC_MSGTYPE_RENAMES.get(self._given, self._given)

    def decode(self, cdr: Bytes) -> Any:
        try:
            return self._store.deserialize_cdr(cdr, self.name)
        except InputError:
            raise
        except Exception:  # generated code, which fails in many ways
            is_assumed = not self._channel.definition and self.name not in standard_types().types
            advice = ": give --msgs the .msg files that it was recorded with" * is_assumed
            raise InputError(f"the bytes are not a {self.name}{advice}") from None

    def as_cdr(self, data: Bytes) -> Bytes:
        if self._channel.encoding == "cdr":
            return data
        if not self.is_ros:
            raise InputError(f"{self._channel.encoding} is not a ROS message encoding")
        try:
            return self._from_ros1(data)
        except InputError:
            raise
        except Exception:
            raise InputError(f"the bytes are not a {self.name}") from None

    def field_names(self) -> list[str]:
        return [name for name, _ in self._store.fielddefs[self.name][1]]

    def description(self) -> tuple[str, str]:
        """The definition and hash to record in a ROS 2 bag; each is empty if unknown."""
        own = self._channel.definition if self._channel.encoding == "cdr" else ""
        if own and self._channel.type_hash:
            return own, self._channel.type_hash
        try:
            made = self._store.generate_msgdef(self.name, ros_version=2)[0] or "\n"  # of Empty
            return own or made, self._channel.type_hash or self._store.hash_rihs01(self.name)
        except (InputError, LookupError):
            return own, self._channel.type_hash

    @property
    def _store(self) -> Typestore:
        if isinstance(self._parsed, str):
            raise InputError(self._parsed)
        return self._parsed

    @cached_property
    def _parsed(self) -> Typestore | str:
        """The ROS 2 types, or why there are none."""
        try:
            is_ros1 = self._channel.encoding == "ros1"  # ROS 2 tools expect ROS 2's standard types
            own = {
                name: layout
                for name, layout in self._own_types().items()
                if name not in standard_types().fielddefs
                or not (is_ros1 or Path(name).name in FIXED)
            }
            return self._completed(self.name, own)
        except InputError as error:
            return str(error)
        except Exception:  # the parser's and the code generator's
            return f"the definition of {self.name} cannot be parsed"

    @cached_property
    def _from_ros1(self) -> Callable[[Bytes], Bytes]:
        new, old = self._store, self._completed(self._given, self._own_types())
        if is_same_wireformat(old, new, self._given, self.name):
            return partial(new.ros1_to_cdr, typename=self.name)
        names = (self._given, self.name)
        return partial(migrate_bytes, old, new, *names, {}, src_is2=False, dst_is2=True)

    def _own_types(self) -> dict[str, Any]:
        text = self._channel.definition.translate(PLAIN)
        if text.startswith(f"{RULE}IDL: "):
            parts = [part.partition("\n")[2] for part in text.split(RULE)[1:]]
            return {k: v for part in parts for k, v in get_types_from_idl(part).items()}
        if text or self._channel.encoding == "ros1":
            return dict(get_types_from_msg(text, self._given))
        return {}

    def _completed(self, name: str, known: dict[str, Any]) -> Typestore:
        """A store of this type and of those that it nests."""
        needed, missing = {}, [name]
        while missing:
            name = missing.pop()
            needed[name] = known.get(name) or _look_up(name, self._folders)
            for _, (kind, about) in needed[name][1]:
                if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                    kind, about = about[0]
                if kind == Nodetype.NAME and about not in needed:
                    missing.append(about)
        store = Typestore()
        store.register(needed)
        return store


def _look_up(name: str, folders: Sequence[Path]) -> Any:
    if name in standard_types().fielddefs:
        return standard_types().fielddefs[name]
    package, _, base = name.partition("/")
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    files = [
        file
        for folder in folders
        for file in folder.resolve().rglob("*.msg")
        if file.stem == Path(base).name
    ]
    files.sort(key=lambda file: package not in file.parts)  # a clone's folder may have any name
    files += [Path(prefix, "share", f"{name}.msg") for prefix in prefixes if prefix]
    file = next((file for file in files if file.is_file()), None)
    if file is None and name not in LAYOUTS:
        raise InputError(
            f"the bag does not define {name}: source its workspace, or give its .msg files' "
            "folder with --msgs"
        )
    text = file.read_text("utf-8", "replace") if file else LAYOUTS[name].replace(";", "\n")
    try:
        return get_types_from_msg(text.translate(PLAIN), name)[name]
    except TypesysError:
        raise InputError(f"{file} is not a message definition: check each line") from None


def serialised(type_name: str, fields: Mapping[str, Any]) -> Bytes:
    """A standard message from its fields. Those left out are zero or empty."""
    return standard_types().serialize_cdr(_message(type_name, fields), type_name)


def _message(type_name: str, given: Any) -> Any:
    if not isinstance(given, Mapping):  # a message already, such as the input's header
        return given
    message = default_message(standard_types(), type_name)
    layout: dict[str, Any] = dict(standard_types().fielddefs[type_name][1])
    for name, value in given.items():
        kind, about = layout[name]
        if kind == Nodetype.NAME:
            value = _message(about, value)
        elif kind != Nodetype.BASE and about[0][0] == Nodetype.NAME:
            value = [_message(about[0][1], item) for item in value]
        elif isinstance(empty := getattr(message, name), np.ndarray):
            value = np.asarray(
                memoryview(value) if isinstance(value, bytes) else value, empty.dtype
            )
        setattr(message, name, value)
    return message
