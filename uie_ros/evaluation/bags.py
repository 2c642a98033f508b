"""Scoring a bag's cameras and sonars."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from uie_ros.evaluation.evaluate import Trial, segmenters_of, try_models
from uie_ros.evaluation.footage import Footage, Shot, beside
from uie_ros.evaluation.line import Line, evaluate_survey
from uie_ros.evaluation.scores import Section, even_sample
from uie_ros.evaluation.waterfalls import evaluate_waterfalls
from uie_ros.io.bags.bag import Bag, camera_frames
from uie_ros.io.bags.pings import bag_pings, ping_count
from uie_ros.io.bags.roles import Sonar, find_roles, of_kind, refusal
from uie_ros.messages import topics
from uie_ros.messages.feed import PingFeed
from uie_ros.messages.images import echoes_of, seconds_of
from uie_ros.messages.navigation import Navigation
from uie_ros.offline.batch import Report
from uie_ros.pipeline.camera import FrameClock


def _of_sonar(bag: Bag, sonar: Sonar, trial: Trial, report: Report) -> Section:
    options, (name, topic) = trial.settings.sonar, next(iter(sonar.items()))
    if name == topics.SONAR and not options.resent:
        shots = waterfall_topic(bag, topic, trial.sample)
        return evaluate_waterfalls(shots, segmenters_of(trial), report)
    navigation = Navigation(options.axes, options.mounting)
    feed = PingFeed(navigation, trial.settings.layout, options.range_m, options.resent)
    length = bag.count_on(topic) if options.resent else ping_count(bag, topic)
    title = " and ".join(sorted(sonar[key] for key in topics.SONAR_INPUTS if key in sonar))
    pings = bag_pings(bag, sonar, navigation, feed)
    line = Line(title, length, pings, navigation.locate, navigation.is_awaited)
    return evaluate_survey(line, segmenters_of(trial), None, report)


def sections_of_bag(
    source: Path, trial: Trial, notes: list[str], report: Report
) -> Iterator[Section]:
    with closing(Bag(source, trial.settings.msg_folders)) as bag:
        roles = find_roles(bag, trial.settings.cameras, trial.settings.sonars)
        cameras, sonars = of_kind(bag, roles, trial.kind)
        if trial.references and len(cameras) != 1:
            raise refusal(
                bag, roles, "needs one camera for --reference: name it with --camera-topic"
            )
        for topic in cameras:
            yield try_models(camera_topic(bag, topic, trial.references), trial, report)
        yield from (_of_sonar(bag, sonar, trial, report) for sonar in sonars)
        notes += roles.faults() + bag.problems()


def camera_topic(bag: Bag, topic: str, references: Path | None) -> Footage:
    footage = Footage(topic, bag.count_on(topic), is_video=True)

    def shots() -> Iterator[Shot]:
        clock = FrameClock()
        for number, frame in enumerate(camera_frames(bag, topic), 1):
            time_s = (frame.time_ns - bag.start_ns) / 1e9
            stamp = clock(seconds_of(frame.header), frame.time_ns / 1e9)
            yield Shot(number, frame.rgb, "", time_s, stamp)

    footage.shots = beside(shots(), references, footage)
    return footage


def waterfall_topic(bag: Bag, topic: str, sample: int) -> Footage:
    def shots() -> Iterator[Shot]:
        chosen = even_sample(bag.count_on(topic), sample)
        for index, message in enumerate(bag.messages([topic])):
            if index in chosen:
                with bag.skipping(topic):
                    time_s = (message.time_ns - bag.start_ns) / 1e9
                    yield Shot(index + 1, echoes_of(message.content), "", time_s)

    return Footage(topic, bag.count_on(topic), False, shots())
