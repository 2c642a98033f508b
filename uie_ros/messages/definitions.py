"""Message types: from the bag, from `.msg` files, or built in. Each stands or falls alone."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)

from uie_ros.errors import InputError
from uie_ros.messages.images import Message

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
    "uint8[] port_channel_angle_high; uint8[] port_channel_angle_low;"
    "uint8[] starboard_channel_angle_high; uint8[] starboard_channel_angle_low;"
    "uint8[] extra_channel",
}
LATER_FIELDS = "_channel_angle_"  # which Sidescan's first releases lack

RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}

Typestore = Any  # rosbags does not export its class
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
            self._given = self._given.replace("/", "/msg/")
        self.name = RENAMED.get(self._given, self._given)

    def decode(self, cdr: Bytes) -> Any:
        try:
            return self._store.deserialize_cdr(cdr, self.name)
        except InputError:
            raise
        except Exception:  # generated code, which fails in many ways
            is_assumed = not self._channel.definition and self.name not in standard_types().types
            constants, fields = self._store.fielddefs[self.name]
            if (
                is_assumed
                and (fewer := [one for one in fields if LATER_FIELDS not in one[0]]) != fields
            ):
                older = self._completed(self.name, {self.name: (constants, fewer)})
                with suppress(Exception):
                    message, self._parsed = older.deserialize_cdr(cdr, self.name), older
                    return message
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
        former = old.fielddefs | {self.name: old.fielddefs[self._given]}
        changed = {
            name for name, (_, now) in new.fielddefs.items() if former.get(name, (0, 0))[1] != now
        }
        if changed <= {"std_msgs/msg/Header"}:  # whose sequence number rosbags drops by itself
            return partial(new.ros1_to_cdr, typename=self.name)
        return lambda data: new.serialize_cdr(
            _message(new, self.name, old.deserialize_ros1(data, self._given)), self.name
        )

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
        store = get_typestore(Stores.EMPTY)
        store.register(needed)
        return store


@dataclass(eq=False)
class Topic:
    name: str
    type: MessageType
    qos: str
    count: int = 0
    is_stray: bool = False  # a topic of another type has its name

    @classmethod
    def standard(cls, name: str, type_name: str) -> "Topic":
        return cls(name, MessageType(Channel(name, type_name, "cdr")), "")

    def record(self, time_ns: int, fields: Mapping[str, Any]) -> "Record":
        """A message of a standard type, from its fields."""
        store, name = standard_types(), self.type.name
        return Record(self, time_ns, store.serialize_cdr(_message(store, name, fields), name))


class Record(NamedTuple):
    topic: Topic
    time_ns: int  # when it was recorded
    cdr: Bytes

    def decoded(self) -> Message:
        kind = self.topic.type
        if self.topic.is_stray:
            raise InputError(f"a {kind.name} is not of the topic's usual type")
        return Message(self.topic.name, kind.name, self.time_ns, kind.decode(self.cdr))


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


def _message(store: Typestore, type_name: str, given: Any) -> Any:
    """From a dict of fields, or from a message of any release. Those left out are zero or empty."""
    fields = dict(given) if isinstance(given, Mapping) else vars(given)
    fields = {name.lower(): value for name, value in fields.items()} | fields  # ROS 1 has capitals
    layout = store.fielddefs[type_name][1]
    return store.types[type_name](*(_value(store, form, fields.get(name)) for name, form in layout))


def _value(store: Typestore, form: Any, given: Any) -> Any:
    kind, about = form
    if kind == Nodetype.NAME:
        return _message(store, about, given or {})
    if kind == Nodetype.BASE:
        return given or ("" if about[0] == "string" else 0)
    (inner_kind, inner), size = about
    items = [0] * size * (kind == Nodetype.ARRAY) if given is None else given
    if inner_kind == Nodetype.NAME or inner[0] == "string":
        return [_value(store, about[0], item) for item in items]
    return np.asarray(items, np.uint8 if inner[0] == "char" else inner[0])
