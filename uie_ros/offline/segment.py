"""`uie segment`: waterfall pictures and XTF files."""

import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import InputError
from uie_ros.io.bags.files import refuse_bag
from uie_ros.io.drafts import check_outputs
from uie_ros.io.exports.tables import contact_table, write_contacts_csv, write_contacts_geojson
from uie_ros.io.pictures import read_image, write_image
from uie_ros.io.sonar_sources import is_xtf, sonar_files
from uie_ros.offline.batch import Report, for_each, unreported
from uie_ros.sonar.contacts import Contact
from uie_ros.sonar.maps.mosaic import Mosaic
from uie_ros.sonar.maps.overlay import WholeWaterfall, overlay
from uie_ros.sonar.navigation import Mounting
from uie_ros.sonar.segmenter import Segmenter

PICTURE_RESULTS = ("labels.png", "overlay.png", "contacts.csv")
LINE_RESULTS = (*PICTURE_RESULTS, "contacts.geojson", "mosaic.tif", "mosaic_labels.tif")
LARGEST_LINE = (10**6, 2**30)  # pings, which is libpng's limit, and samples

Outputs = Callable[[str], Path]
logger = logging.getLogger(__name__)


def segment_path(
    segment: Segmenter,
    source: Path,
    folder: Path,
    *,
    crs: str = "",
    mounting: Mounting = Mounting(),  # noqa: B008
    overwrite: bool = False,
    report: Report = unreported,
) -> tuple[int, int]:
    """Write each file's results, and return the number of files and of contacts."""
    refuse_bag(source)
    files, found = sonar_files(source), []
    if folder.is_file():
        raise InputError(f"{folder} is a file: give a folder for the results")
    stems = Counter(path.stem.lower() for path in files)

    def outputs(path: Path) -> Outputs:
        name = path.stem if stems[path.stem.lower()] == 1 else path.name
        return lambda result: folder / f"{name}_{result}"

    def job(path: Path) -> None:
        if is_xtf(path):
            own_report = report if len(files) == 1 else unreported
            found.append(_segment_line(segment, path, outputs(path), crs, mounting, own_report))
            return
        segmented = segment.examine(read_image(path))
        contacts = segmented.contacts()
        _write(outputs(path), segmented.samples, segmented.labels, segmented.nadir, contacts)
        found.append(len(contacts))

    planned = (
        outputs(path)(result)
        for path in files
        for result in (LINE_RESULTS if is_xtf(path) else PICTURE_RESULTS)
    )
    check_outputs(planned, files, overwrite=overwrite)
    for_each(files, job, report)
    return len(files), sum(found)


def _segment_line(
    segment: Segmenter, path: Path, outputs: Outputs, crs: str, mounting: Mounting, report: Report
) -> int:
    from uie_ros.io.exports.geotiff import write_mosaic, write_mosaic_labels
    from uie_ros.io.xtf import XtfReader

    reader = XtfReader(path, crs, mounting)
    if reader.length > LARGEST_LINE[0] or reader.size > LARGEST_LINE[1]:
        raise InputError(f"{path} has over a million pings or 2^30 samples: split it")
    waterfall, mosaic, contacts, done = WholeWaterfall(), Mosaic(), [], 0
    for findings in segment.line().run(reader):
        waterfall.add(findings.pings)
        mosaic.add(findings.pings)
        contacts += findings.contacts
        report(done := done + len(findings.pings), reader.length)
    grey, labels, nadir = waterfall.pictures()
    _write(outputs, grey, labels, nadir, contacts)
    write_contacts_geojson(outputs("contacts.geojson"), contact_table(contacts, nadir))
    for name, write in (("mosaic.tif", write_mosaic), ("mosaic_labels.tif", write_mosaic_labels)):
        if mosaic.tiles:
            write(outputs(name), mosaic)
        else:
            outputs(name).unlink(missing_ok=True)  # an earlier run's would pass for this one's
    if not mosaic.tiles:
        logger.warning("%s lacks positions, headings, ranges or a bottom: no mosaic", path)
    elif not mosaic.crs:
        logger.warning(
            "%s is in a projection that it does not name: give --crs for latitudes", path
        )
    return len(contacts)


def _write(
    outputs: Outputs,
    samples: NDArray[np.generic],
    labels: NDArray[np.uint8],
    nadir: int | None,
    contacts: list[Contact],
) -> None:
    write_image(outputs("labels.png"), labels)
    write_image(outputs("overlay.png"), overlay(samples, labels))
    write_contacts_csv(outputs("contacts.csv"), contact_table(contacts, nadir))
