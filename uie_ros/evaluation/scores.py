"""The measures, what is found of one camera or sonar, and what that comes to in a sentence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from uie_ros.camera.grid import Rgb

Scores = dict[str, float]

INPUT, CLAHE, TRUTH = "input", "CLAHE", "reference"
SHOWN_SIDE = 1024
WITH_REFERENCE = ("psnr", "ssim")
WITHOUT = ("uiqm", "uciqe", "niqe", "matches")
NOTICED, NOTICED_MATCHES = 0.01, 0.05  # a smaller share of a score is no change
SEEN_FLICKER = 0.5  # grey levels
KAPPA_WORDS = (
    (0.6, "good", "agrees well"),
    (0.4, "good", "agrees fairly well"),
    (0.2, "mixed", "agrees in part"),
)


class Measure(NamedTuple):
    label: str
    better: int  # 1 if higher is, -1 if lower is, 0 if neither
    digits: int
    meaning: str
    is_main: bool = True  # the others are only in the CSV and the JSON

    def text(self, value: float | None) -> str:
        return "" if value is None else f"{value:.{self.digits}f}"


MEASURES = {
    "psnr": Measure("PSNR", 1, 2, "closeness to the reference, in dB"),
    "ssim": Measure("SSIM", 1, 3, "likeness of structure to the reference; 1 is the same"),
    "uiqm": Measure("UIQM", 1, 3, "colourfulness, sharpness and contrast together"),
    "uicm": Measure("UICM", 1, 3, "colourfulness", is_main=False),
    "uism": Measure("UISM", 1, 3, "sharpness", is_main=False),
    "uiconm": Measure("UIConM", 1, 3, "contrast", is_main=False),
    "uciqe": Measure("UCIQE", 1, 3, "chroma, saturation and contrast together"),
    "entropy": Measure("entropy", 1, 2, "bits of grey level in use, of 8"),
    "niqe": Measure("NIQE", -1, 2, "distance from natural photographs"),
    "matches": Measure("matches", 1, 0, "features followed from the frame before"),
    "flicker": Measure("flicker", -1, 2, "jumps of the mean colour, in grey levels"),
    "kappa": Measure("kappa", 1, 3, "agreement with the true labels beyond chance"),
    "accuracy": Measure("accuracy", 1, 3, "share of pixels with the true label"),
    "highlight_iou": Measure("highlight IoU", 1, 3, "overlap with the true highlights"),
    "shadow_iou": Measure("shadow IoU", 1, 3, "overlap with the true shadows"),
    "highlight_percent": Measure("highlight %", 0, 2, "share of pixels labelled highlight"),
    "shadow_percent": Measure("shadow %", 0, 2, "share of pixels labelled shadow"),
    "ms": Measure("ms", -1, 2, "time of one whole call, on this machine"),
}


class Row(NamedTuple):
    number: int  # of the frame, picture or ping, from 1
    name: str  # of its file
    time_s: float | None
    candidate: str
    scores: Scores


class Exhibit(NamedTuple):
    row: Row
    pictures: Mapping[str, Rgb]  # the input's first
    note: str = ""


class Sighting(NamedTuple):
    facts: dict[str, Any]  # of a contact
    shown: dict[str, str]  # some of them, for people
    thumbnail: Rgb | None


@dataclass
class Section:
    kind: str  # camera or sonar
    title: str
    unit: str  # frame, picture or ping
    ours: list[str]  # the candidates under test; the first is shown first
    count: int = 0  # of units that were scored
    rows: list[Row] = field(default_factory=list)
    exhibits: dict[str, list[Exhibit]] = field(default_factory=dict)  # by heading
    contacts: list[Sighting] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def measures(self) -> list[str]:
        present = {key for row in self.rows for key in row.scores}
        return [key for key in MEASURES if key in present]

    @property
    def main_measures(self) -> list[str]:
        return [key for key in self.measures if MEASURES[key].is_main]

    @property
    def candidates(self) -> list[str]:
        return list(dict.fromkeys(row.candidate for row in self.rows))

    def series(self, candidate: str, key: str) -> dict[int, float]:
        rows = (row for row in self.rows if row.candidate == candidate and key in row.scores)
        return {row.number: row.scores[key] for row in rows}

    def means(self) -> dict[str, Scores]:
        measures = self.measures
        return {
            name: {
                key: float(np.mean(list(values.values())))
                for key in measures
                if (values := self.series(name, key))
            }
            for name in self.candidates
        }


def even_sample(length: int, most: int) -> set[int]:
    """Indices: the middles of `most` equal stretches, or all if that is 0."""
    most = min(most or length, length)
    return {(2 * index + 1) * length // (2 * most) for index in range(most)}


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
