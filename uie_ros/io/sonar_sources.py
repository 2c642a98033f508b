"""Side-scan from whatever holds it: pictures, XTF files and bags."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.io.bags.files import is_bag
from uie_ros.io.pictures import contents_of, is_image, list_images, natural_order, read_image
from uie_ros.messages import topics
from uie_ros.messages.feed import PingFeed
from uie_ros.messages.images import echoes_of
from uie_ros.messages.navigation import Navigation
from uie_ros.sonar.navigation import Mounting
from uie_ros.sonar.pings import Ping

logger = logging.getLogger(__name__)


def is_xtf(path: Path) -> bool:
    return path.suffix.lower() == ".xtf"


def sonar_files(path: Path) -> list[Path]:
    """The file itself, or a folder's pictures and XTF files."""
    inside = [one for one in path.iterdir() if one.name[0] != "."] if path.is_dir() else []
    lines = sorted(filter(is_xtf, inside), key=natural_order)
    return lines + (list_images(path) if not lines or any(map(is_image, inside)) else [])


def sonar_inputs(path: Path) -> Iterator[NDArray[Any] | Iterable[Ping]]:
    """Each picture, and each line's pings. A file that cannot be read is named and skipped."""
    from uie_ros.io.xtf import XtfReader

    if is_bag(path):
        yield from _in_bag(path)
        return
    inside = contents_of(path)
    for bag in (bags := list(filter(is_bag, inside))):
        try:
            yield from _in_bag(bag)
        except InputError as error:
            logger.warning("%s; skipped", error)
    if bags and not any(is_xtf(one) or is_image(one) for one in inside):
        return
    files = sonar_files(path)
    for file in files:
        try:
            yield XtfReader(file) if is_xtf(file) else read_image(file)
        except InputError as error:
            if len(files) == 1:
                raise
            logger.warning("%s; skipped", error)


def _in_bag(path: Path) -> Iterator[NDArray[Any] | Iterable[Ping]]:
    from uie_ros.io.bags.bag import open_bag
    from uie_ros.io.bags.pings import bag_pings
    from uie_ros.io.bags.roles import find_roles, refusal

    with open_bag(path) as bag:
        roles = find_roles(bag)
        if not roles.sonars:
            raise refusal(bag, roles, "has no side-scan")
        for sonar in roles.sonars:
            if topics.SONAR not in sonar:
                navigation = Navigation(parameters.AXES.default, Mounting())
                yield bag_pings(bag, sonar, navigation, PingFeed(navigation))
                continue
            for message in bag.messages([sonar[topics.SONAR]]):
                with bag.skipping(message.topic):
                    yield echoes_of(message.content)
