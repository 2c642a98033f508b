"""The report as a page, as tables, and as JSON."""

import base64
import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from uie_ros.io.atomic import staged
from uie_ros.io.contact_files import COLUMNS
from uie_ros.io.images import encode_image
from uie_ros.io.tables import write_csv
from uie_ros.offline.evaluation.measures import MEASURES
from uie_ros.offline.evaluation.section import Picture, Section
from uie_ros.offline.evaluation.verdict import counted, verdicts
from uie_ros.offline.report.charts import bars, charts, place
from uie_ros.sonar.overlay import COLOURS

JPEG_QUALITY = 82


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
    folder = files(__package__)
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


def _jpeg(picture: Picture) -> str:
    data = encode_image(picture, ".jpg", JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
