"""Which of a bag's topics are cameras and which are side-scan, by type and content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from types import SimpleNamespace
from typing import Any

from uie_ros.errors import InputError
from uie_ros.io.bags.bag import Bag, camera_frames
from uie_ros.messages import topics
from uie_ros.messages.definitions import Topic, standard_types
from uie_ros.messages.images import echoes_of
from uie_ros.messages.pings import holds_pings, is_picture, traces_of
from uie_ros.messages.topics import IMAGE, RANGE_TYPE, holds_pictures, without_transport

SONAR_NAME = re.compile(r"sonar|side_?scan|waterfall|(?<![a-z])sss(?![a-z])", re.IGNORECASE)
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
Sonar = dict[str, str]  # from the node's input to the bag's topic
SIDE_NAMES = {
    topics.PORT: re.compile(r"(?<![a-z])(port|left)(?![a-z])", re.IGNORECASE),
    topics.STARBOARD: re.compile(r"(?<![a-z])(starboard|stbd|strb|right)(?![a-z])", re.IGNORECASE),
}
INPUTS = {name.rpartition("/")[2]: name for name in (*topics.SONAR_INPUTS, *topics.NAVIGATION)}
NAVIGATION_OF = {type_name: name for name, type_name in topics.NAVIGATION_TYPES.items()}
NUMBER_TYPES = ("std_msgs/msg/Float32", "std_msgs/msg/Float64")
LOOKED_AT = 16  # pings, to see which sides a topic carries


@dataclass
class Roles:
    cameras: list[str] = field(default_factory=list)
    sonars: list[Sonar] = field(default_factory=list)  # pings first, then each topic of pictures
    navigation: Sonar = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)  # and why
    unreadable: list[str] = field(default_factory=list)  # of those, the ones that look like input

    def faults(self) -> list[str]:
        return [f"{name} is not used: {self.passed_over[name]}" for name in self.unreadable]

    def explaining(self, bag: Bag, fault: str) -> str:
        """With all that the bag holds, and why each candidate will not do."""
        lines = ["; ".join([f"{bag.path} {fault}", *bag.problems.take()])]
        for topic in sorted(bag.topics, key=lambda one: one.name not in self.passed_over):
            why = f": {self.passed_over[topic.name]}" if topic.name in self.passed_over else ""
            count = f"{topic.count} message{'s' * (topic.count != 1)}"
            lines.append(f"  {topic.name} ({topic.type.name}, {count}){why}")
        return "\n".join(lines)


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
            bag.problems.take_skips()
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
            raise InputError(roles.explaining(bag, f"has no usable {kind} input on {name}"))
    roles.sonars[:0] = [pings] if pings else []
    roles.navigation = navigation_of(bag) | navigation
    roles.sonars = [sonar | roles.navigation for sonar in roles.sonars]
    bag.problems.take_skips()  # they will be met again
    return roles


def _merit(bag: Bag, topic: Topic) -> tuple[bool, float]:
    """Of a picture topic's forms, colour wins over grey; then raw, unless it is much sparser."""
    forms = [
        one for one in bag.topics if without_transport(one.name) == without_transport(topic.name)
    ]
    is_grey = False
    if len(forms) > 1 and holds_pictures(topic.type.name):
        frame = next(camera_frames(bag, topic.name), None)
        is_grey = frame is None or bool((frame.picture == frame.picture[..., :1]).all())
    return not is_grey, topic.count * (RAW_WORTH if topic.type.name == IMAGE else 1)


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
    raise InputError(Roles().explaining(bag, f"has no topic {name}"))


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
        raise InputError("; ".join(cause for _, _, cause in bag.problems.take_skips()))


def _place(name: str, topic: Topic, pings: Sonar, roles: Roles) -> None:
    rivals = [other for key, other in pings.items() if topics.PINGS in (key, name) or key == name]
    if name == topics.SONAR:
        roles.sonars.append({name: topic.name})
    elif rivals:
        raise InputError(f"{rivals[0]} gives those pings; name this topic to use it instead")
    else:
        pings[name] = topic.name


def is_ping_topic(topic: Topic) -> bool:
    """Drivers' types are known by their fields. One that cannot be read counts if its name fits."""
    if topic.type.name in standard_types().fielddefs:
        return False
    try:
        return holds_pings(SimpleNamespace(**dict.fromkeys(topic.type.field_names())))
    except InputError:
        return bool(re.search(r"side_?scan|omniscan|RawSonar", topic.type.name, re.IGNORECASE))


def input_of(bag: Bag, name: str, given: str = "") -> str:
    """The input for a side-scan topic, unless it is `given`. An error if no message will do."""
    found: set[str] = set()
    for index, (*_, content) in enumerate(bag.messages([name])):
        with bag.problems.skipping(name):
            if not hasattr(content, "header") or not (is_picture(content) or holds_pings(content)):
                raise InputError("it holds neither pings nor pictures")
            found |= _inputs_of(name, content, given)
        if found and (index >= LOOKED_AT or is_picture(content)):
            break
    if not found:
        raise InputError("; ".join(cause for _, _, cause in bag.problems.take_skips()))
    return topics.PINGS if len(found) > 1 else found.pop()


def _inputs_of(name: str, content: Any, given: str) -> set[str]:
    by_name, by_frame = (
        [side for side, words in SIDE_NAMES.items() if words.search(text)]
        for text in (name, content.header.frame_id)
    )
    side = given or next(iter(by_name or by_frame), "")
    if is_picture(content):
        is_ping = len(echoes_of(content)) == 1 or name.endswith(("/port", "/starboard", "/pings"))
        return {given or ((side or topics.PINGS) if is_ping else topics.SONAR)}
    try:
        traces = traces_of(content, side.rpartition("/")[2] if side in SIDE_NAMES else None)
    except InputError as error:
        advice = f"name it as port={name} or starboard={name}"
        raise InputError(re.sub("give it on .*", advice, str(error))) from None
    return {given} if given else {INPUTS[one] for one in traces}


def navigation_of(bag: Bag) -> Sonar:
    """Of several topics of a kind, the one named as the node's input is, or else the fullest."""
    candidates = [(kind, one) for one in bag.topics if one.count and (kind := _kind_of(bag, one))]
    candidates.sort(key=lambda pair: (pair[1].name.endswith(f"/{pair[0]}"), pair[1].count))
    return {kind: topic.name for kind, topic in candidates}


def _kind_of(bag: Bag, topic: Topic) -> str:
    name, type_name = topic.name.lower(), "" if topic.is_stray else topic.type.name
    if type_name == RANGE_TYPE and name.endswith(f"/{topics.RANGE}"):
        return topics.RANGE
    if (type_name == RANGE_TYPE and "alti" in name) or (
        type_name in NUMBER_TYPES and name.endswith(("/altitude", "/altimeter"))
    ):
        return topics.ALTITUDE
    kind = NAVIGATION_OF.get(type_name, "")
    if kind == topics.IMU or "dvl" in type_name.lower():
        for message in islice(bag.messages([topic.name]), 1):
            if kind:  # a raw IMU beside a filtered one gives no heading
                return kind if message.content.orientation_covariance[0] != -1 else ""
            return topics.ALTITUDE if hasattr(message.content, "altitude") else ""
    return kind
