"""Results appear under their final name whole, or not at all."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from uie_ros.errors import InputError


@contextmanager
def staged(final: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to; it takes the place of `final` on success."""
    final = final.resolve() if final.is_dir() else final  # a link may lead to a larger disk
    final.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".uie-", dir=final.parent) as scratch:
        draft = Path(scratch) / final.name
        yield draft
        if draft.is_dir() and final.is_dir():
            final.rename(Path(scratch) / f"{final.name}.replaced")
        draft.replace(final)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Refuse, before any work, outputs that would replace an input or an earlier result."""
    taken = {_identity(path) for path in inputs}
    for output in outputs:
        if not output.exists():
            continue
        if _identity(output) in taken:
            raise InputError(f"{output} is an input: choose another output")
        if not overwrite:
            raise InputError(f"{output} exists: choose another output, or pass --overwrite")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
