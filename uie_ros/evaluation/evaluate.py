"""Any recording in; its report out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.evaluation import footage
from uie_ros.evaluation.camera import evaluate_camera
from uie_ros.evaluation.line import Line, evaluate_survey
from uie_ros.evaluation.report import ReportFiles, write_report
from uie_ros.evaluation.scores import CLAHE, INPUT, TRUTH, Section
from uie_ros.evaluation.waterfalls import evaluate_waterfalls, read_labels
from uie_ros.io.bags.files import is_bag
from uie_ros.io.drafts import check_outputs
from uie_ros.io.pictures import contents_of, is_image
from uie_ros.io.recordings import kind_of
from uie_ros.io.sonar_sources import is_xtf
from uie_ros.io.video import is_video
from uie_ros.metrics.niqe import load_model
from uie_ros.offline.batch import Report, unreported
from uie_ros.offline.settings import Settings
from uie_ros.runtime.bundle import shipped_cameras, shipped_names
from uie_ros.sonar.segmenter import Segmenter

ANSWERS = {"reference": "camera", "labels": "sonar"}  # folders beside a data set's input/
ALL = "all"


@dataclass(frozen=True)
class Trial:
    settings: Settings = Settings()  # noqa: RUF009
    models: tuple[str, ...] = (parameters.MODEL.default,)
    methods: tuple[str, ...] = (parameters.METHOD.default,)
    kind: str = parameters.KIND.default
    references: Path | None = None
    niqe_model: Path | None = None
    sample: int = 0  # pictures or frames to score; 0 means all
    fps: float = 0  # of a folder that holds a video's frames
    crs: str = ""  # of an XTF in metres


def evaluate(
    source: Path,
    files: ReportFiles,
    trial: Trial,
    *,
    overwrite: bool = False,
    report: Report = unreported,
) -> tuple[list[Section], list[str]]:
    """Write the report. Returns its sections, and what was amiss with the input."""
    if not source.exists():
        raise InputError(f"{source} does not exist: check the path")
    if files.page.parent.is_file():
        raise InputError(f"{files.page.parent} is a file: give a folder, or a name ending .html")
    check_outputs(files, [source], overwrite=overwrite)
    for method in set(trial.methods) - {ALL}:
        parameters.METHOD.check(method)
    if trial.niqe_model:
        load_model(trial.niqe_model)
    notes: list[str] = []
    if is_bag(source):
        from uie_ros.evaluation.bags import sections_of_bag  # whose libraries are optional

        found = list(sections_of_bag(source, trial, notes, report))
    else:
        found = list(_of_files(source, trial, notes, report))
    notes += [note for section in found for note in section.notes]
    sections = [section for section in found if section.count]
    if trial.methods != Trial.methods and {section.kind for section in sections} == {"camera"}:
        notes.append("--method is unused, since this is taken for a camera's: see --kind")
    if not sections:
        raise InputError(f"nothing in {source} can be scored: {'; '.join(notes[:3])}")
    write_report(files, source.resolve().name, sections, notes)
    return sections, notes


def _of_files(source: Path, trial: Trial, notes: list[str], report: Report) -> Iterator[Section]:
    kind, references = trial.kind, trial.references
    inside = contents_of(source) if source.is_dir() else [source]
    if lines := list(filter(is_xtf, inside)):
        notes += [f"the pictures beside {lines[0].name} are left out"] * any(map(is_image, inside))
        for file in lines:
            try:
                yield _of_xtf(file, trial, report)
            except InputError as error:
                notes.append(str(error))
        return
    others = [path for path in inside if path != source and (is_bag(path) or is_video(path))]
    if others and not any(map(is_image, inside)) and not (source / "input").is_dir():
        raise InputError(f"give one recording at a time, such as {others[0]}")
    for name, its_kind in ANSWERS.items():
        if (source / "input").is_dir() and (source / name).is_dir() and kind in ("auto", its_kind):
            kind, references = its_kind, references or source / name
    kind = kind_of(source) if kind == "auto" else kind
    if kind == "sonar":
        shots = footage.stills(source, references, trial.sample, read_reference=read_labels)
        yield evaluate_waterfalls(shots, segmenters_of(trial), report)
    elif is_video(source) and source.is_file():
        yield try_models(footage.video(source, references), trial, report)
    else:
        yield try_models(footage.stills(source, references, trial.sample, trial.fps), trial, report)


def _of_xtf(source: Path, trial: Trial, report: Report) -> Section:
    from uie_ros.io.xtf import XtfReader

    reader = XtfReader(source, trial.crs, trial.settings.sonar.mounting)
    truth = read_labels(trial.references) if trial.references else None
    line = Line(source.name, reader.length, reader, lambda ping: ping.pose)
    section = evaluate_survey(line, segmenters_of(trial), truth, report)
    section.notes += [f"{source.name}: {problem}" for problem in reader.problems]
    return section


def try_models(shots: footage.Footage, trial: Trial, report: Report) -> Section:
    models = list(dict.fromkeys(trial.models))
    if ALL in models:
        models = list(dict.fromkeys([one for one in models if one != ALL] + shipped_cameras()))
    names = [INPUT, CLAHE, TRUTH, *(Path(model).name for model in models)]
    enhancers = {
        name if name and names.count(name) == 1 else _path_name(model): replace(
            trial.settings, model=model
        ).enhancer()
        for name, model in zip(names[3:], models, strict=True)
    }
    return evaluate_camera(shots, enhancers, trial.sample, trial.niqe_model, report)


def _path_name(model: str) -> str:
    """For a model whose folder's name is taken."""
    return model if model in shipped_names() or "/" in model else f"./{model}"


def segmenters_of(trial: Trial) -> dict[str, Segmenter]:
    methods = parameters.METHOD.choices if ALL in trial.methods else trial.methods
    segmenters = {name: replace(trial.settings, method=name).segmenter() for name in methods}
    for segmenter in segmenters.values():
        segmenter.warm_up()
    return segmenters
