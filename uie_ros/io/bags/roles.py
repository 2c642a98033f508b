"""Which of a bag's topics are cameras and which are side-scan, by type and content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from uie_ros.errors import InputError
from uie_ros.io.bags.bag import Bag, Topic
from uie_ros.io.bags.frames import camera_frames, holds_pictures
from uie_ros.io.topics import COMPRESSED, LABELS, OVERLAY, WATERFALL

SONAR_NAME = re.compile(r"sonar|side_?scan|waterfall|(?<![a-z])sss(?![a-z])", re.IGNORECASE)
FAN_NAME = re.compile(
    r"oculus|gemini|ping360|multibeam|(?<![a-z])(fls|mbes)(?![a-z])", re.IGNORECASE
)
DEPTH_NAME = re.compile(r"[/_](depth|disparity)(?!.*(cam|colou?r/|rgb))|depth_to_", re.IGNORECASE)
DEPTH_FORMAT = re.compile(r"16[US]C1|32FC1|64FC1|compressedDepth")
OURS = re.compile(r"_enhanced(_\d+)?$|/preview$|_preview$")
SONAR_OUTPUTS = tuple(name.rpartition("/")[2] for name in (LABELS, WATERFALL, OVERLAY))
TRANSPORT = re.compile(r"/(compressed|compressedDepth|ffmpeg|foxglove|h26[45])$")
CAMERA, SONAR = "camera", "sonar"


@dataclass
class Roles:
    cameras: list[str] = field(default_factory=list)
    waterfalls: list[str] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)  # and why
    unreadable: list[str] = field(default_factory=list)  # of those, the ones that look like input

    def faults(self) -> list[str]:
        return [f"{name} cannot be used: {self.passed_over[name]}" for name in self.unreadable]


def find_roles(bag: Bag, cameras: Sequence[str] = (), sonars: Sequence[str] = ()) -> Roles:
    """Topics that are named take the place of those that would be found, of their kind."""
    named = {CAMERA: named_topics(bag, cameras), SONAR: named_topics(bag, sonars)}
    roles = Roles()
    found = {CAMERA: roles.cameras, SONAR: roles.waterfalls}
    # Of a camera recorded both raw and compressed, the fuller form is taken.
    for topic in sorted(bag.topics, key=lambda one: -one.count):
        role = next((kind for kind in named if topic.name in named[kind]), "")
        if not topic.count or not holds_pictures(topic.type.name):
            continue
        try:
            role = role or _guess(bag, topic, named, roles.cameras + roles.waterfalls)
            if role in found:
                _try_reading(bag, topic.name)
                found[role].append(topic.name)
            else:
                roles.passed_over[topic.name] = role
        except InputError as error:
            roles.passed_over[topic.name] = str(error)
            roles.unreadable.append(topic.name)
    bag.take_skips()  # they will be met again
    for kind, names in named.items():
        found[kind].sort()
        for name in set(names) - set(found[kind]):
            raise refusal(bag, roles, f"cannot give {kind} input on {name}")
    return roles


def without_transport(topic: str) -> str:
    """`/bow/h264` is that camera's picture topic, and `/bow/image/h264` a form of `/bow/image`."""
    base = TRANSPORT.sub("", topic)
    return base if topic.endswith(COMPRESSED) or "image" in base.rpartition("/")[2] else topic


def named_topics(bag: Bag, names: Sequence[str]) -> list[str]:
    """As the bag spells them. `camera/image_raw` will do for its `/compressed`."""
    present = [topic.name for topic in sorted(bag.topics, key=lambda one: not one.count)]
    found = []
    for name in ("/" + name.strip("/") for name in names):
        forms = [one for one in present if name in (one, without_transport(one))]
        if not forms:
            raise refusal(bag, Roles(), f"has no topic {name}")
        found.append(forms[0])
    return found


def refusal(
    bag: Bag, roles: Roles, fault: str = "has no usable camera or sonar topic"
) -> InputError:
    """With all that the bag holds, and why each candidate will not do."""
    lines = ["; ".join([f"{bag.path} {fault}", *bag.problems()])]
    for topic in sorted(bag.topics, key=lambda one: one.name not in roles.passed_over):
        why = f": {roles.passed_over[topic.name]}" if topic.name in roles.passed_over else ""
        count = f"{topic.count} message{'s' * (topic.count != 1)}"
        lines.append(f"  {topic.name} ({topic.type.name}, {count}){why}")
    return InputError("\n".join(lines))


def _guess(bag: Bag, topic: Topic, named: dict[str, list[str]], taken: list[str]) -> str:
    """A role, or why the topic has none."""
    base = without_transport(topic.name)
    parent, _, leaf = base.rpartition("/")
    has_labels = any(one.name == f"{parent}/labels" for one in bag.topics)
    if OURS.search(base) or (has_labels and leaf in SONAR_OUTPUTS):
        return "it is one of this package's results"
    if twin := next((name for name in taken if without_transport(name) == base), None):
        return f"it is another form of {twin}"
    content = _first(bag, topic.name)
    kind = getattr(content, "encoding", None) or getattr(content, "format", "")
    names = f"{topic.name} {content.header.frame_id if hasattr(content, 'header') else ''}"
    if FAN_NAME.search(names):
        return "it is not a side-scan sonar"
    role = SONAR if SONAR_NAME.search(names) else CAMERA
    if role == CAMERA and (DEPTH_FORMAT.search(kind) or DEPTH_NAME.search(base)):
        return "it is a depth image"
    return f"another {role} topic was named" if named[role] else role


def _first(bag: Bag, topic: str) -> Any:
    for message in bag.messages([topic]):
        return message.content
    raise _why_not(bag)


def _try_reading(bag: Bag, topic: str) -> None:
    bag.take_skips()
    if next(camera_frames(bag, topic), None) is None:
        raise _why_not(bag)


def _why_not(bag: Bag) -> InputError:
    return InputError("; ".join(cause for _, _, cause in bag.take_skips()))
