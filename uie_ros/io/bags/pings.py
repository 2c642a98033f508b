"""A bag's side-scan as whole pings."""

from collections.abc import Iterator

from uie_ros.io.bags.bag import Bag
from uie_ros.io.bags.roles import Sonar
from uie_ros.messages import topics
from uie_ros.messages.feed import PingFeed
from uie_ros.messages.navigation import Navigation
from uie_ros.sonar.pings import Ping


def ping_count(bag: Bag, topic: str) -> int:
    """Taking each image of pings to have as many rows as the first."""
    return bag.count_on(topic) * getattr(next(bag.messages([topic])).content, "height", 1)


def bag_pings(bag: Bag, sonar: Sonar, navigation: Navigation, feed: PingFeed) -> Iterator[Ping]:
    """`navigation` is kept up to date on the way."""
    inputs = {topic: name for name, topic in sonar.items()}
    for topic, _, time_ns, content in bag.messages(inputs):
        if inputs[topic] in topics.NAVIGATION:
            navigation.take(inputs[topic], content)
            continue
        with bag.skipping(topic):
            yield from feed.take(inputs[topic], content, time_ns / 1e9)
    yield from feed.release()
