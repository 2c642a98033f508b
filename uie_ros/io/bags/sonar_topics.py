"""Which of `sonar_node`'s inputs a bag's topics belong on."""

import re
from itertools import islice
from types import SimpleNamespace
from typing import Any

from uie_ros.errors import InputError
from uie_ros.io import topics
from uie_ros.io.bags.bag import Bag, Topic
from uie_ros.io.bags.types import standard_types
from uie_ros.io.messages import echoes_of
from uie_ros.io.ping_messages import holds_pings, is_picture, traces_of

Sonar = dict[str, str]  # from the node's input to the bag's topic

SONAR_NAME = re.compile(r"sonar|side_?scan|waterfall|(?<![a-z])sss(?![a-z])", re.IGNORECASE)
SIDE_NAMES = {
    topics.PORT: re.compile(r"(?<![a-z])(port|left)(?![a-z])", re.IGNORECASE),
    topics.STARBOARD: re.compile(r"(?<![a-z])(starboard|stbd|strb|right)(?![a-z])", re.IGNORECASE),
}
INPUTS = {name.rpartition("/")[2]: name for name in (*topics.SONAR_INPUTS, *topics.NAVIGATION)}
NAVIGATION_TYPES = {
    "nav_msgs/msg/Odometry": topics.ODOMETRY,
    "sensor_msgs/msg/NavSatFix": topics.FIX,
    "sensor_msgs/msg/Imu": topics.IMU,
}
RANGE_TYPE, NUMBER_TYPES = "sensor_msgs/msg/Range", ("std_msgs/msg/Float32", "std_msgs/msg/Float64")
LOOKED_AT = 16  # pings, to see which sides a topic carries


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
    for index, message in enumerate(bag.messages([name])):
        with bag.skipping(name):
            if not hasattr(message.content, "header") or not _is_sonars(message.content):
                raise InputError("it holds neither pings nor pictures")
            found |= _inputs_of(name, message.content, given)
        if found and (index >= LOOKED_AT or is_picture(message.content)):
            return _one_of(found)
    if not found:
        raise InputError("; ".join(cause for _, _, cause in bag.take_skips()))
    return _one_of(found)


def _is_sonars(content: Any) -> bool:
    return is_picture(content) or holds_pings(content)


def _one_of(inputs: set[str]) -> str:
    return topics.PINGS if len(inputs) > 1 else inputs.pop()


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
    kind = NAVIGATION_TYPES.get(type_name, "")
    if kind == topics.IMU or "dvl" in type_name.lower():
        for message in islice(bag.messages([topic.name]), 1):
            if kind:  # a raw IMU beside a filtered one gives no heading
                return kind if message.content.orientation_covariance[0] != -1 else ""
            return topics.ALTITUDE if hasattr(message.content, "altitude") else ""
    return kind
