"""The demo's files, which show each input beside its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

from uie_ros.io.images import write_image
from uie_ros.io.video_writer import write_video
from uie_ros.live.pictures import Picture, fitted_size, sheet, side_by_side

PANEL = 640  # pixels along a panel's longer side
SHEET_PICTURES = 24
Show = Callable[[float, Picture, Picture], None]


@contextmanager
def as_video(path: Path, length: int) -> Iterator[Show]:
    first: list[Any] = []
    with write_video(path, Fraction(30)) as writer:

        def show(stamp: float, before: Picture, after: Picture) -> None:
            first[:] = first or (stamp, fitted_size(before, PANEL))
            writer.write(
                stamp - first[0], side_by_side({"raw": before, "enhanced": after}, first[1])
            )

        yield show


@contextmanager
def as_sheet(path: Path, length: int) -> Iterator[Show]:
    """An even spread of the waterfalls."""
    shown = {index * length // SHEET_PICTURES for index in range(SHEET_PICTURES)}
    cells: list[Picture] = []
    sizes: list[tuple[int, int]] = []

    def show(stamp: float, before: Picture, after: Picture) -> None:
        sizes.append(fitted_size(before, min(max(*before.shape, 256), 1024)))
        if len(sizes) - 1 in shown:
            cells.append(side_by_side({"side-scan": before, "labelled": after}, sizes[0]))

    yield show
    write_image(path, sheet(cells))


@contextmanager
def as_last_picture(path: Path, length: int) -> Iterator[Show]:
    """The rolling waterfall as it stands at the end."""
    latest: dict[str, Picture] = {}
    yield lambda stamp, before, after: latest.update({"side-scan": before, "labelled": after})
    write_image(path, side_by_side(latest, fitted_size(latest["labelled"], 1024)))
