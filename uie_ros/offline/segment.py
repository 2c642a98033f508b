"""`uie segment`: a recording's side-scan, as labels, contacts and a mosaic."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.drafts import check_outputs
from uie_ros.io.exports.tables import contact_table, write_contacts_csv, write_contacts_geojson
from uie_ros.io.formats import find_recordings, format_of, open_recording
from uie_ros.io.pictures import list_images, write_image
from uie_ros.io.recording import Line, NoStreamError, name_of
from uie_ros.offline.batch import for_each
from uie_ros.parameters import Settings
from uie_ros.pipeline.sonar import SonarStage
from uie_ros.progress import report
from uie_ros.runtime.backends import Backend
from uie_ros.sonar.maps.mosaic import Mosaic
from uie_ros.sonar.maps.overlay import WholeWaterfall, overlay

MAPS = ("contacts.geojson", "mosaic.tif", "mosaic_labels.tif")
RESULTS = ("labels.png", "overlay.png", "contacts.csv", *MAPS)
LARGEST_LINE = (10**6, 2**30)  # pings, which is libpng's limit, and samples

Outputs = dict[str, Path]  # for each of the results
logger = logging.getLogger(__name__)


def segment_path(
    source: Path, folder: Path, settings: Settings, *, overwrite: bool = False
) -> tuple[int, int, Backend]:
    """Returns how many lines and waterfalls were labelled, their contacts, and the backend."""
    settings, files, found = settings.changed(kind="sonar"), list[Path](), list[int]()
    for path in find_recordings(source, "sonar"):
        files += list_images(path) if (own := format_of(path)) and own.gathers_files else [path]
    if folder.is_file():
        raise InputError(f"{folder} is a file: give a folder for the results")
    stems = Counter(path.stem.lower() for path in files)
    names = {
        path: path.stem if stems[path.stem.lower()] == 1 and path.is_file() else path.resolve().name
        for path in files
    }

    owners, stage = {name: path for path, name in names.items()}, SonarStage(settings)
    planned = (folder / f"{name}_{one}" for name in names.values() for one in RESULTS)
    check_outputs(planned, files, overwrite=overwrite)

    def outputs(name: str, path: Path) -> Outputs:
        if owners.setdefault(name, path) != path:
            raise InputError(f"{path} and {owners[name]} would have the same results: rename one")
        own = {one: folder / f"{name}_{one}" for one in RESULTS}
        check_outputs(own.values(), [path], overwrite=overwrite)
        return own

    def results(path: Path) -> Iterator[int]:
        with open_recording(path, settings) as recording:
            for stream in (streams := recording.sonars):
                name = names[path] + f"_{name_of(stream)}" * (len(streams) > 1)
                if isinstance(stream, Line):
                    yield _line(stage, stream, outputs(name, path), len(files) == 1)
                    continue
                for index, frame in stream.numbered():
                    own = outputs(name if stream.length == 1 else f"{name}_{index + 1:06}", path)
                    one = stage.examine(frame.picture)
                    table = contact_table(one.contacts(), one.nadir)
                    yield _write(own, one.samples, one.labels, table)

    def job(path: Path) -> None:
        try:
            found.extend(list(results(path)))
        except NoStreamError:
            if len(files) == 1:
                raise
            logger.warning("%s is left out: it has no usable sonar", path)

    for_each(files, job)
    if not found:
        raise InputError(f"{source} holds no side-scan")
    return len(found), sum(found), stage.segmenter.backend


def _line(stage: SonarStage, line: Line, outputs: Outputs, is_alone: bool) -> int:
    from uie_ros.io.exports.geotiff import write_mosaic, write_mosaic_labels

    if line.length > LARGEST_LINE[0] or line.samples > LARGEST_LINE[1]:
        raise InputError(f"{line.name} has over a million pings or 2^30 samples: split it")
    waterfall, mosaic, contacts, done = WholeWaterfall(), Mosaic(), [], 0
    for findings in stage.new_line().run(line.read()):
        waterfall.add(findings.pings)
        mosaic.add(findings.pings)
        contacts += findings.contacts
        if is_alone:  # or else the files are counted
            report(done := done + len(findings.pings), line.length)
    grey, labels, nadir = waterfall.pictures()
    _write(outputs, grey, labels, table := contact_table(contacts, nadir))
    write_contacts_geojson(outputs["contacts.geojson"], table)
    for name, write in (("mosaic.tif", write_mosaic), ("mosaic_labels.tif", write_mosaic_labels)):
        if mosaic.tiles:
            write(outputs[name], mosaic)
        else:
            outputs[name].unlink(missing_ok=True)  # an earlier run's would pass for this one's
    if not mosaic.tiles:
        logger.warning("%s lacks positions, headings, ranges or a bottom: no mosaic", line.name)
    elif not mosaic.crs:
        advice = "if they are in a projection, give --crs for latitudes"
        logger.warning("%s has positions in metres: %s", line.name, advice)
    return len(contacts)


def _write(outputs: Outputs, samples: NDArray[Any], labels: NDArray[Any], table: list[Any]) -> int:
    write_image(outputs["labels.png"], labels)
    write_image(outputs["overlay.png"], overlay(samples, labels))
    write_contacts_csv(outputs["contacts.csv"], table)
    return len(table)
