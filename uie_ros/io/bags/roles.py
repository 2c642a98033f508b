"""Which of a bag's topics are cameras and which are side-scan, by type and content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from uie_ros.errors import InputError
from uie_ros.io import topics
from uie_ros.io.bags.bag import Bag, Topic
from uie_ros.io.bags.frames import IMAGE, camera_frames, holds_pictures
from uie_ros.io.bags.sonar_topics import (
    INPUTS,
    SONAR_NAME,
    Sonar,
    input_of,
    is_ping_topic,
    navigation_of,
)

FAN_NAME = re.compile(r"oculus|gemini|ping360|multibeam|(?<![a-z])(fls|mbes)(?![a-z])", re.I)
# A vehicle or a payload may be named after its sonar: /sonar_rov/camera/image_raw.
CAMERA_UNDER_SONAR = re.compile(
    rf"/cam(era)?(?![a-z])(?!.*({SONAR_NAME.pattern}|{FAN_NAME.pattern}))", re.I
)
DEPTH_NAME = re.compile(r"[/_](depth|disparity)(?!.*(cam|colou?r/|rgb))|depth_to_", re.I)
DEPTH_FORMAT = re.compile(r"16[US]C1|32FC1|64FC1|compressedDepth")
OURS = re.compile(r"(_enhanced|/enhanced_image)(_\d+)?$|[/_]preview$|/preview_image$")
SONAR_OUTPUTS = [name.split("/")[1] for name in (topics.LABELS, topics.WATERFALL, topics.OVERLAY)]
CAMERA, SONAR = "camera", "sonar"
RAW_WORTH = 1.25  # of a raw message, in compressed ones


@dataclass
class Roles:
    cameras: list[str] = field(default_factory=list)
    sonars: list[Sonar] = field(default_factory=list)  # pings first, then each topic of pictures
    passed_over: dict[str, str] = field(default_factory=dict)  # and why
    unreadable: list[str] = field(default_factory=list)  # of those, the ones that look like input

    def faults(self) -> list[str]:
        return [f"{name} is not used: {self.passed_over[name]}" for name in self.unreadable]


def find_roles(bag: Bag, cameras: Sequence[str] = (), sonars: Sequence[str] = ()) -> Roles:
    """Named topics take the place of those that would be found, of their kind.

    One of `sonars` may name its input too: `port=/left`, `odom=/filtered`.
    """
    told = dict(_input_and_topic(bag, one)[::-1] for one in sonars)
    navigation = {kind: topic for topic, kind in told.items() if kind in topics.NAVIGATION}
    named = {
        CAMERA: [_spelled(bag, name) for name in cameras],
        SONAR: [topic for topic in told if topic not in navigation.values()],
    }
    roles, pings, taken = Roles(), Sonar(), list[str]()
    candidates = (one for one in bag.topics if one.count and not one.is_stray)
    for topic in sorted(candidates, key=lambda one: _merit(bag, one), reverse=True):
        role = next((kind for kind in named if topic.name in named[kind]), "")
        try:
            role = role or _guess(bag, topic, taken)
            bag.take_skips()
            if named.get(role) and topic.name not in named[role]:
                role = f"another {role} topic was named"
            if role == CAMERA:
                _check_camera(bag, topic)
                roles.cameras = sorted({*roles.cameras, topic.name})
            elif role == SONAR:
                _place(input_of(bag, topic.name, told.get(topic.name, "")), topic, pings, roles)
            elif role:
                roles.passed_over[topic.name] = role
            taken += [topic.name] * (role in named)
        except InputError as error:
            roles.passed_over[topic.name] = str(error)
            roles.unreadable.append(topic.name)
    for kind, names in named.items():
        for name in set(names) - set(taken):
            raise refusal(bag, roles, f"has no usable {kind} input on {name}")
    roles.sonars[:0] = [pings] if pings else []
    navigation = (navigation_of(bag) if roles.sonars else {}) | navigation
    roles.sonars = [sonar | navigation for sonar in roles.sonars]
    bag.take_skips()  # they will be met again
    return roles


def _merit(bag: Bag, topic: Topic) -> tuple[bool, float]:
    """Of a picture topic's forms, colour wins over grey; then raw, unless it is much sparser."""
    forms = [
        one for one in bag.topics if without_transport(one.name) == without_transport(topic.name)
    ]
    is_grey = False
    if len(forms) > 1 and holds_pictures(topic.type.name):
        frame = next(camera_frames(bag, topic.name), None)
        is_grey = frame is None or bool((frame.rgb == frame.rgb[..., :1]).all())
    return not is_grey, topic.count * (RAW_WORTH if topic.type.name == IMAGE else 1)


def without_transport(topic: str) -> str:
    return topics.TRANSPORT.sub("", topic) or topic


def of_kind(bag: Bag, roles: Roles, kind: str) -> tuple[list[str], list[Sonar]]:
    """The cameras and sonars, or those of one kind. An error if that leaves none."""
    cameras = roles.cameras if kind != SONAR else []
    sonars = roles.sonars if kind != CAMERA else []
    if not cameras and not sonars:
        wanted = "camera or sonar" if kind == "auto" else kind
        raise refusal(bag, roles, f"has no usable {wanted} topic")
    return cameras, sonars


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


def _input_and_topic(bag: Bag, text: str) -> tuple[str, str]:
    name, _, topic = text.rpartition("=")
    if name and name not in INPUTS:
        raise InputError(f"'{name}' in {text} is not one of {', '.join(INPUTS)}")
    return INPUTS.get(name, ""), _spelled(bag, topic)


def _spelled(bag: Bag, name: str) -> str:
    """As the bag has it. `camera/image_raw` will do for its `/compressed`."""
    name = "/" + name.strip("/")
    for topic in sorted(bag.topics, key=lambda one: not one.count):
        if name in (topic.name, without_transport(topic.name)):
            return topic.name
    raise refusal(bag, Roles(), f"has no topic {name}")


def _guess(bag: Bag, topic: Topic, taken: list[str]) -> str:
    """A role; or why a topic of pictures has none; or nothing."""
    if not holds_pictures(topic.type.name):
        return SONAR if is_ping_topic(topic) else ""
    base = without_transport(topic.name)
    parent, _, leaf = base.rpartition("/")
    has_labels = any(one.name == f"{parent}/labels" for one in bag.topics)
    if OURS.search(base) or (has_labels and leaf in SONAR_OUTPUTS):
        return "it is one of this package's results"
    if twin := next((name for name in taken if without_transport(name) == base), None):
        if topic.count > bag.count_on(twin):
            raise InputError(f"{twin} is its better form, though with fewer messages")
        return f"it is another form of {twin}"
    content = next((message.content for message in bag.messages([topic.name])), None)
    names = f"{topic.name} {getattr(getattr(content, 'header', None), 'frame_id', '')}"
    is_camera = CAMERA_UNDER_SONAR.search(topic.name)
    if FAN_NAME.search(names) and not is_camera:
        return "it is not a side-scan sonar"
    if SONAR_NAME.search(names) and not is_camera:
        return SONAR
    kind = getattr(content, "encoding", None) or getattr(content, "format", "")
    return "it is a depth image" if DEPTH_FORMAT.search(kind) or DEPTH_NAME.search(base) else CAMERA


def _check_camera(bag: Bag, topic: Topic) -> None:
    if not holds_pictures(topic.type.name):
        raise InputError("it holds no pictures")
    if next(camera_frames(bag, topic.name), None) is None:
        raise InputError("; ".join(cause for _, _, cause in bag.take_skips()))


def _place(name: str, topic: Topic, pings: Sonar, roles: Roles) -> None:
    rivals = [other for key, other in pings.items() if topics.PINGS in (key, name) or key == name]
    if name == topics.SONAR:
        roles.sonars.append({name: topic.name})
    elif rivals:
        raise InputError(f"{rivals[0]} gives those pings; name this topic to use it instead")
    else:
        pings[name] = topic.name
