"""The report as a page with charts, as tables, and as JSON."""

import base64
import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from uie_ros.camera.grid import Rgb
from uie_ros.codecs.stills import encode_image
from uie_ros.evaluation.scores import MEASURES, Measure, Section, counted, verdicts
from uie_ros.io.drafts import staged
from uie_ros.io.exports.tables import COLUMNS, write_csv
from uie_ros.sonar.maps.overlay import COLOURS

JPEG_QUALITY = 82
MOST_POINTS = 240  # past this, each point is the mean of its neighbours
CHARTED = (
    "psnr",
    "ssim",
    "uiqm",
    "uciqe",
    "niqe",
    "matches",
    "flicker",
    "kappa",
    "highlight_iou",
    "shadow_iou",
    "highlight_percent",
    "shadow_percent",
)


class ReportFiles(NamedTuple):
    page: Path
    json: Path
    summary: Path
    scores: Path
    contacts: Path

    @classmethod
    def at(cls, output: Path) -> "ReportFiles":
        """In a folder, or beside a page that is named."""
        if output.suffix.lower() in (".html", ".htm"):
            endings = (".json", "_summary.csv", "_scores.csv", "_contacts.csv")
            return cls(output, *(output.with_name(output.stem + ending) for ending in endings))
        names = ("report.html", "report.json", "summary.csv", "scores.csv", "contacts.csv")
        return cls(*(output / name for name in names))


def write_report(
    paths: ReportFiles, title: str, sections: Sequence[Section], notes: Sequence[str]
) -> None:
    """None of the files appears until all are written."""
    keys = [key for key in MEASURES if any(key in one.measures for one in sections)]
    data = {"input": title, "notes": notes, "sections": [_as_json(one) for one in sections]}
    with (
        staged(paths.page) as page,
        staged(paths.json) as tree,
        staged(paths.summary) as summary,
        staged(paths.scores) as scores,
    ):
        page.write_text(_page(title, sections, notes), "utf-8", "replace")
        tree.write_text(json.dumps(data, allow_nan=False), "ascii")
        write_csv(summary, ["source", "candidate", "count", *keys], _summary(sections, keys))
        headings = ["source", "number", "name", "time_s", "candidate", *keys]
        write_csv(scores, headings, _scores(sections, keys))
        if any(one.contacts is not None for one in sections):
            found = ([one.title, *c.facts.values()] for one in sections for c in one.contacts or [])
            write_csv(paths.contacts, ["source", "method", "picture", *COLUMNS], found)
        else:
            paths.contacts.unlink(missing_ok=True)  # an earlier report's


def _summary(sections: Sequence[Section], keys: list[str]) -> Iterator[list[Any]]:
    for one in sections:
        for name, means in one.means().items():
            yield [one.title, name, one.count, *(_short(means.get(key)) for key in keys)]


def _scores(sections: Sequence[Section], keys: list[str]) -> Iterator[list[Any]]:
    for one in sections:
        for number, name, time_s, candidate, scores in one.rows:
            values = (_short(scores.get(key)) for key in keys)
            yield [one.title, number, name, _short(time_s), candidate, *values]


def _short(value: float | None) -> float | None:
    return None if value is None else round(value, 5)


def _as_json(section: Section) -> dict[str, Any]:
    return {
        "source": section.title,
        "kind": section.kind,
        "unit": section.unit,
        "count": section.count,
        "verdicts": [one._asdict() for one in verdicts(section)],
        "notes": section.notes,
        "means": section.means(),
        "contacts": [one.facts for one in section.contacts or []],
        "rows": [row._asdict() for row in section.rows],
    }


def _page(title: str, sections: Sequence[Section], notes: Sequence[str]) -> str:
    folder = files(__package__) / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["jpeg"] = _jpeg
    helpers = {one.__name__: one for one in (bars, charts, counted, place, verdicts)}
    environment.globals |= {**helpers, "MEASURES": MEASURES, "COLOURS": COLOURS}
    return environment.get_template("page.html").render(title=title, sections=sections, notes=notes)


def _jpeg(picture: Rgb) -> str:
    data = encode_image(picture, ".jpg", JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


class Chart(NamedTuple):
    measure: Measure
    lines: dict[str, str]  # by candidate: SVG points, in a box of 100 by 100
    low: str
    high: str
    start: str
    end: str


class Bar(NamedTuple):
    candidate: str
    median_ms: float
    slow_ms: float  # the 95th percentile
    share: float  # of the longest bar


def charts(section: Section) -> list[Chart]:
    times = {row.number: row.time_s for row in section.rows}
    first, last = min(times), max(times)
    start, end = (place(section.unit, number, times[number]) for number in (first, last))
    found = []
    for key in (key for key in section.measures if key in CHARTED):
        series = {name: section.series(name, key) for name in section.candidates}
        points = {name: _thinned(values) for name, values in series.items() if len(values) > 1}
        if not points:
            continue
        values = np.vstack(list(points.values()))[:, 1]
        low, high = values.min(), values.max()
        scale = np.array([100 / (last - first), -100 / (high - low or 1)])
        lines = {
            name: " ".join(f"{x:.2f},{y + 100:.2f}" for x, y in (pairs - (first, low)) * scale)
            for name, pairs in points.items()
        }
        measure = MEASURES[key]
        found.append(Chart(measure, lines, measure.text(low), measure.text(high), start, end))
    return found


def _thinned(values: dict[int, float]) -> np.ndarray:
    pairs = np.array(list(values.items()))
    return np.array(
        [part.mean(axis=0) for part in np.array_split(pairs, min(len(pairs), MOST_POINTS))]
    )


def bars(section: Section) -> list[Bar]:
    series = {name: list(section.series(name, "ms").values()) for name in section.candidates}
    times = {name: np.percentile(values, [50, 95]) for name, values in series.items() if values}
    longest = max(median for median, _ in times.values())
    return [Bar(name, median, slow, median / longest) for name, (median, slow) in times.items()]


def place(unit: str, number: int, time_s: float | None) -> str:
    if time_s is None:
        return f"{unit} {number}"
    minutes, tenths = divmod(round(10 * max(time_s, 0)), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
