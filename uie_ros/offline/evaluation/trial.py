"""What is to be tried on a recording: the models and methods, and their settings."""

from dataclasses import dataclass, replace
from pathlib import Path

from uie_ros import parameters
from uie_ros.offline.batch import Report
from uie_ros.offline.evaluation import footage
from uie_ros.offline.evaluation.camera import evaluate_camera
from uie_ros.offline.evaluation.section import CLAHE, INPUT, TRUTH, Section
from uie_ros.offline.settings import Settings
from uie_ros.runtime.bundle import shipped_cameras, shipped_names
from uie_ros.sonar.segmenter import Segmenter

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
