"""Every command. Each imports its work only when it runs, so that `--help` is quick."""

import math
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from uie_ros import parameters
from uie_ros.cli.options import Overwrite, app, command, output_option, print_table, progress_bar
from uie_ros.errors import InputError
from uie_ros.parameters import BACKEND, BAG_CAMERA, BAG_SONAR, CRS, KIND, MSGS, Settings
from uie_ros.progress import report

__all__ = ["app"]

MOST_WARNINGS = 20
METHODS = ", ".join(parameters.METHOD.choices)
CAMERAS = (*parameters.CAMERA_STAGE, BAG_CAMERA, MSGS)
SONARS = (*parameters.SONAR_STAGE, BAG_SONAR, MSGS, CRS)
COMPARED = (parameters.MODEL, parameters.METHOD)

Source = Annotated[Path, Argument(help="A bag, video, XTF file, picture or folder.")]


class Interface(str, Enum):
    PYTHON, COMMAND, NODE = "python", "command", "node"


@command("dive.mp4 sonar_tiles/", KIND, BACKEND)
def demo(
    settings: Settings,
    files: Annotated[list[Path] | None, Argument(help="Recordings. None: a made-up dive.")] = None,
    output: Annotated[Path, output_option("Folder for the results.")] = Path("uie_demo"),
) -> None:
    """Play a dive through the real nodes, on this machine only."""
    from uie_ros.tools.demo import run_demo

    with progress_bar("playing"):
        outcomes = run_demo(files or [], output, settings)
    print(*outcomes, sep="\n")


@command("dive.mp4 -o clear.mp4 --contrast 0.5", *CAMERAS, CRS)
def enhance(
    settings: Settings,
    source: Source,
    output: Annotated[Path, output_option("The picture, video or folder to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Enhance camera pictures, a video, or a bag's cameras."""
    from uie_ros.offline.enhance import enhance_path

    with progress_bar("enhancing"):
        count, backend = enhance_path(source, output, settings, overwrite=overwrite)
    print(f"{output}: {count} enhanced on {backend.name} ({backend.reason})")


@command("line12.xtf -o results/", *SONARS, sonar_model="--model")
def segment(
    settings: Settings,
    source: Source,
    output: Annotated[Path, output_option("Folder for the labels, overlay, contacts and mosaic.")],
    overwrite: Overwrite = False,
) -> None:
    """Label side-scan, and measure and locate its contacts."""
    from uie_ros.offline.segment import segment_path

    with progress_bar("segmenting"):
        count, found, on = segment_path(source, output, settings, overwrite=overwrite)
    where = f"{on.name} ({on.reason})" if settings[parameters.METHOD] == "fcn" else "cpu"
    print(f"{output}: {count} labelled on {where}; {found} contacts")


@command("dive.bag -o dive_enhanced", *CAMERAS, *SONARS, KIND, *parameters.BAG_OUTPUT)
def process(
    settings: Settings,
    sources: Annotated[list[Path], Argument(help="Bags or other recordings, or folders of them.")],
    output: Annotated[Path, output_option("The new bag's folder; for many, a folder for them.")],
    workers: Annotated[int, Option(min=0, help="Bags at once; 0 means one a core.")] = 0,
    scheduler: Annotated[
        str | None, Option(help="A Dask cluster's address, such as tcp://shore:8786.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy recordings as ROS 2 bags, with the enhanced camera and the sonar's results added."""
    from uie_ros.offline.cluster import process_all

    failures = count = 0
    with progress_bar("processing"):
        results = process_all(sources, output, settings, overwrite, workers, scheduler)
        for count, (source, made, outcome, error) in enumerate(results, 1):  # noqa: B007
            if error:
                print(f"error: {error}", file=sys.stderr)
                failures += 1
            elif not outcome:
                print(f"{made}: done before; skipped")
            else:
                for problem in outcome.problems:
                    print(f"warning: {source}: {problem}", file=sys.stderr)
                for sonar in outcome.sonars:
                    fed = (f"{name.rpartition('/')[2]}={topic}" for name, topic in sonar.items())
                    print(f"{source}: sonar from", *fed)
                print(f"{made}: {outcome.kept} messages kept, and added")
                print(
                    *(f"  {n} on {topic}" for topic, n in sorted(outcome.added.items())), sep="\n"
                )
    if failures:
        raise InputError(f"{failures} of {count} bags failed (see above)")


@command(
    "dive.bag --model realtime --model my_model",
    *(one for one in (KIND, parameters.FPS, *CAMERAS, *SONARS) if one not in COMPARED),
)
def evaluate(
    settings: Settings,
    source: Source,
    output: Annotated[
        Path | None, output_option("A folder, or the page's name. None: NAME_report, here.")
    ] = None,
    model: Annotated[list[str], Option(help="A camera model or bundle, or all; repeatable.")] = [  # noqa: B006
        parameters.MODEL.default
    ],
    method: Annotated[list[str], Option(help=f"Of {METHODS}, or all; repeatable.")] = [  # noqa: B006
        parameters.METHOD.default
    ],
    reference: Annotated[
        Path | None, Option(help="The true pictures or labels: a folder, picture or video.")
    ] = None,
    niqe_model: Annotated[Path | None, Option(help="LIVE's modelparameters.mat, for NIQE.")] = None,
    sample: Annotated[int, Option(min=0, help="Score so many, evenly spread; 0 means all.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Score camera models and sonar methods on a recording, and write a report."""
    from uie_ros.evaluation import evaluate as evaluation
    from uie_ros.evaluation.report import ReportFiles
    from uie_ros.evaluation.scores import MEASURES, counted, verdicts

    trial = evaluation.Trial(settings, tuple(model), tuple(method), reference, niqe_model, sample)
    name = source.resolve().name if source.is_dir() else source.resolve().stem
    files = ReportFiles.at(output or Path(f"{name}_report"))
    with progress_bar("scoring"):
        sections, notes = evaluation.evaluate(source, files, trial, overwrite)
    for note in notes[:MOST_WARNINGS]:
        print(f"warning: {note}", file=sys.stderr)
    if notes[MOST_WARNINGS:]:
        print(f"warning: {len(notes) - MOST_WARNINGS} more in {files.json}", file=sys.stderr)
    for section in sections:
        measures = {key: MEASURES[key] for key in section.main_measures}
        print(f"{section.title}: means over {counted(section.count, section.unit)}")
        rows = [
            [name, *(measure.text(means.get(key)) for key, measure in measures.items())]
            for name, means in section.means().items()
        ]
        print_table(["", *(measure.label for measure in measures.values())], rows)
        print(*(f"{one.headline}. {one.detail}" for one in verdicts(section)), sep="\n", end="\n\n")
    print(files.page)


@command("realtime --data dive.mp4 -o my_model", *parameters.SONAR_READING)
def train(
    settings: Settings,
    recipe: Annotated[
        str, Argument(help="realtime, attention_gan, bcgan, lowlight_gan or sonar_fcn.")
    ],
    output: Annotated[Path, output_option("The bundle's folder.")],
    data: Annotated[
        list[str] | None, Option(help="A recording, as PATH or ROLE=PATH; see docs/training.md.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", help="Fine-tune this model: a name, a folder, or none.")
    ] = None,
    minutes: Annotated[
        float, Option(help="Fit the training into this time.", show_default="no limit")
    ] = math.inf,
    changes: Annotated[
        list[str] | None, Option("--set", help="NAME=VALUE: change a setting of the recipe.")
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="A GAN's published settings, for a GPU.")
    ] = False,
    mixed_precision: Annotated[
        bool, Option("--mixed-precision", help="Run the networks in bfloat16.")
    ] = False,
    credit: Annotated[
        list[str] | None, Option(help="A data set's authors and terms, for the card.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seed of the weights and the samples.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model and write its bundle. The same command resumes a stopped run."""
    from uie_ros.runtime.backends import export_if_possible
    from uie_ros.training.train import train as run_training

    reading = {key: str(settings[parameters.BY_KEY[key]]) for key in settings.changes()}
    with progress_bar("training"):
        outcome = run_training(
            recipe,
            data or [],
            output,
            changes=reading | dict(change.partition("=")[::2] for change in changes or []),
            start=start,
            paper=paper,
            minutes=minutes,
            mixed_precision=mixed_precision,
            credits=credit or [],
            seed=seed,
            overwrite=overwrite,
        )
    if not outcome:
        return
    rows = [(name, str(outcome.before.get(name)), str(new)) for name, new in outcome.after.items()]
    if rows:
        print_table(("validation", outcome.start, output.name), rows)
    else:
        print("warning: no scores, because no picture was set aside for validation")
    if outcome.sheet:
        print(f"before and after: {outcome.sheet}")
    if outcome.worse:
        print(f"warning: the new model is worse than {outcome.start} in {', '.join(outcome.worse)}")
    print(output, *export_if_possible(output), sep="\n")


@command("my_model")
def export(
    bundles: Annotated[
        list[str] | None, Argument(help="Names or folders. None: the default pipeline's.")
    ] = None,
) -> None:
    """Build and check TensorRT engines for this machine. Needs no torch."""
    from uie_ros.runtime.backends import export_engines

    for path in export_engines(bundles or []):
        print(path)


@command("dive.mp4", *COMPARED, parameters.SONAR_MODEL)
def bench(
    settings: Settings,
    source: Annotated[Path | None, Argument(help="A camera's recording. None: made up.")] = None,
    through: Annotated[
        list[Interface] | None, Option(help="What to time; repeat it for more. Default: python.")
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Every shipped model and method, through all three.")
    ] = False,
    rounds: Annotated[int, Option(min=1, help="Times that each frame is timed.")] = 8,
) -> None:
    """Time calls, commands and nodes beside their baselines."""
    from uie_ros.tools.bench import benchmark

    interfaces = [one.value for one in through or (Interface if everything else [Interface.PYTHON])]
    lines = []
    with progress_bar("timing"):
        for row in benchmark(settings, interfaces, source, rounds, everything):
            ours, theirs = row.ours_ms, row.baseline_ms
            times = [f"{ms:.2f}" if ms else "" for ms in (ours, theirs)]
            ratio = f"{theirs / ours:.1f}x" if ours and theirs else ""
            lines.append((row.case, times[0], row.baseline, times[1], ratio, row.note))
            report(len(lines))
    print_table(("case", "ms", "baseline", "its ms", "speed-up", ""), lines)


@command("")
def doctor() -> None:
    """Say what this machine has and lacks."""
    from uie_ros.tools.doctor import examine

    findings = list(examine())
    print_table(("check", "state", "detail"), findings)
    raise typer.Exit(int(any(finding.state == "FAULT" for finding in findings)))
