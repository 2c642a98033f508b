"""What the scores come to, in a sentence or two for each model or method."""

from typing import NamedTuple

import numpy as np

from uie_ros.evaluation.scores import CLAHE, INPUT, MEASURES, Scores, Section

WITH_REFERENCE = ("psnr", "ssim")
WITHOUT = ("uiqm", "uciqe", "niqe", "matches")
NOTICED, NOTICED_MATCHES = 0.01, 0.05  # a smaller share of a score is no change
SEEN_FLICKER = 0.5  # grey levels
KAPPA_WORDS = (
    (0.6, "good", "agrees well"),
    (0.4, "good", "agrees fairly well"),
    (0.2, "mixed", "agrees in part"),
)


class Verdict(NamedTuple):
    tone: str  # good, mixed, bad or plain
    headline: str
    detail: str


def verdicts(section: Section) -> list[Verdict]:
    """The best comes first."""
    means = section.means()
    key = next((key for key in ("psnr", "uiqm", "kappa") if key in section.measures), "")
    names = sorted((n for n in section.ours if n in means), key=lambda n: -means[n].get(key, 0))
    judge = _camera if section.kind == "camera" else _sonar
    return [judge(section, name, means) for name in names]


def _camera(section: Section, name: str, means: dict[str, Scores]) -> Verdict:
    ours, before = means[name], means[INPUT]
    keys = [
        key
        for key in (WITH_REFERENCE if "psnr" in ours else WITHOUT)
        if key in ours and key in before
    ]
    steps = {_step(key, before[key], ours[key]) for key in keys} - {0}
    if ours.get("flicker", 0) > before.get("flicker", 0) + SEEN_FLICKER:
        keys, steps = [*keys, "flicker"], steps | {-1}
    tone, words = {
        frozenset({1}): ("good", "helps"),
        frozenset({-1}): ("bad", "does harm"),
        frozenset({1, -1}): ("mixed", "helps in some ways and harms in others"),
    }.get(frozenset(steps), ("plain", "changes little"))
    changes = "; ".join(_change(key, before, ours, means[CLAHE]) for key in keys)
    old, new = (section.series(one, keys[0]) for one in (INPUT, name))
    rises = sum(new[number] > old[number] for number in new)
    wins = f"{rises:,} of {counted(len(new), section.unit)}"
    return Verdict(
        tone, f"{name} {words}", f"{changes}. {MEASURES[keys[0]].label} rises on {wins}."
    )


def _change(key: str, *scores: Scores) -> str:
    old, new, classical = (MEASURES[key].text(one.get(key)) for one in scores)
    return f"{MEASURES[key].label} {old} to {new} (CLAHE {classical})"


def _step(key: str, old: float, new: float) -> int:
    is_noticed = abs(new - old) > (NOTICED_MATCHES if key == "matches" else NOTICED) * abs(old)
    return int(np.sign(new - old)) * MEASURES[key].better * is_noticed


def _sonar(section: Section, name: str, means: dict[str, Scores]) -> Verdict:
    ours = means[name]
    if "kappa" in ours:
        steps = (step[1:] for step in KAPPA_WORDS if ours["kappa"] >= step[0])
        tone, words = next(steps, ("bad", "agrees poorly"))
        keys = (key for key in ("kappa", "highlight_iou", "shadow_iou") if key in ours)
        detail = "; ".join(f"{MEASURES[key].label} {MEASURES[key].text(ours[key])}" for key in keys)
        return Verdict(tone, f"{name} {words} with the labels", f"{detail}.")
    found = sum(one.facts["method"] == name for one in section.contacts or [])
    return Verdict(
        "plain",
        f"{name} finds {counted(found, 'contact')} in {counted(section.count, section.unit)}",
        f"It labels {ours['highlight_percent']:.2f}% highlight and {ours['shadow_percent']:.2f}% "
        "shadow. Without true labels, judge it by the overlay.",
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
