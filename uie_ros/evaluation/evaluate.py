"""Any recording in; its report out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from uie_ros import parameters
from uie_ros.errors import InputError
from uie_ros.evaluation.camera import evaluate_camera
from uie_ros.evaluation.report import ReportFiles, write_report
from uie_ros.evaluation.samples import Samples
from uie_ros.evaluation.scores import CLAHE, INPUT, TRUTH, Section
from uie_ros.evaluation.sonar import evaluate_line, evaluate_waterfalls, read_labels
from uie_ros.io.drafts import check_outputs
from uie_ros.io.formats import each_recording
from uie_ros.io.pictures import read_rgb
from uie_ros.io.recording import Recording
from uie_ros.metrics.niqe import load_model
from uie_ros.parameters import KIND, Settings
from uie_ros.pipeline.camera import CameraStage
from uie_ros.pipeline.sonar import SonarStage
from uie_ros.runtime.bundle import shipped_cameras, shipped_names

ANSWERS = {"reference": "camera", "labels": "sonar"}  # folders beside a data set's input/
ALL = "all"


@dataclass(frozen=True)
class Trial:
    settings: Settings = field(default_factory=Settings)
    models: tuple[str, ...] = (parameters.MODEL.default,)
    methods: tuple[str, ...] = (parameters.METHOD.default,)
    references: Path | None = None
    niqe_model: Path | None = None
    sample: int = 0  # pictures or frames to score; 0 means all


def evaluate(
    source: Path, files: ReportFiles, trial: Trial, overwrite: bool = False
) -> tuple[list[Section], list[str]]:
    """Write the report. Returns its sections, and what was amiss with the input."""
    if files.page.parent.is_file():
        raise InputError(f"{files.page.parent} is a file: give a folder, or a name ending .html")
    check_outputs(files, filter(Path.exists, [source]), overwrite=overwrite)
    for method in set(trial.methods) - {ALL}:
        parameters.METHOD.check(method)
    if trial.niqe_model:
        load_model(trial.niqe_model)
    for name, kind in ANSWERS.items():
        is_data_set = (source / "input").is_dir() and (source / name).is_dir()
        if is_data_set and trial.settings[KIND] in ("auto", kind):
            references = trial.references or source / name
            trial = replace(
                trial, settings=trial.settings.changed(kind=kind), references=references
            )
    found, notes = list[Section](), list[str]()
    for recording in each_recording(source, trial.settings, notes.append):
        found += _sections(recording, trial)
        name = "" if recording.path == source else f"{recording.path.name}: "
        notes += [name + problem for problem in recording.problems.take()]
    notes += [note for section in found for note in section.notes]
    if not (sections := [section for section in found if section.count]):
        raise InputError(f"nothing in {source} can be scored: {'; '.join(notes[:3])}")
    kinds = {section.kind for section in sections}
    if trial.methods != Trial.methods and "sonar" not in kinds:
        notes.append("--method is unused, since this is taken for a camera's: see --kind")
    if trial.models != Trial.models and "camera" not in kinds:
        notes.append("--model is unused, since this is taken for a sonar's: see --kind")
    write_report(files, source.resolve().name, sections, notes)
    return sections, notes


def _sections(recording: Recording, trial: Trial) -> Iterator[Section]:
    references = trial.references
    if references and len(recording.cameras or recording.sonars) > 1:
        raise recording.refusal("needs one camera for --reference: name it with --camera-topic")
    for footage in recording.cameras:
        footage.length = footage.length or sum(1 for _ in footage.read())
        samples = Samples(footage, trial.sample, references, read_rgb)
        yield evaluate_camera(samples, _camera_stages(trial), trial.niqe_model)
    references = None if recording.cameras else references
    for line in recording.lines:
        truth = read_labels(references) if references else None
        yield evaluate_line(line, _sonar_stages(trial), truth)
    for footage in recording.waterfalls:
        if references and not footage.files:
            raise recording.refusal("has no files for --reference to name the labels of")
        samples = Samples(footage, trial.sample, references, read_labels)
        yield evaluate_waterfalls(samples, _sonar_stages(trial))


def _camera_stages(trial: Trial) -> dict[str, CameraStage]:
    """Each under its folder's name, or its path where that name is taken."""
    chosen = [one for one in trial.models if one != ALL]
    models = dict.fromkeys(chosen + (shipped_cameras() if ALL in trial.models else []))
    names, stages = [INPUT, CLAHE, TRUTH, *(Path(model).name for model in models)], {}
    for model in models:
        if not (name := Path(model).name) or names.count(name) > 1:
            name = model if model in shipped_names() or "/" in model else f"./{model}"
        stages[name] = CameraStage(trial.settings.changed(model=model))
        stages[name].enhancer.warm_up()
    return stages


def _sonar_stages(trial: Trial) -> dict[str, SonarStage]:
    methods = parameters.METHOD.choices if ALL in trial.methods else trial.methods
    stages = {name: SonarStage(trial.settings.changed(method=name)) for name in methods}
    for stage in stages.values():
        stage.segmenter.warm_up()
    return stages
