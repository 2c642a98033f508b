"""Results appear under their final name whole, or not at all, and replace nothing unasked."""

import errno
import fcntl
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from uie_ros.errors import InputError
from uie_ros.interrupts import undone_on_abort

PREFIX, LOCK = ".uie-", ".uie-lock"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A hidden folder that goes with the block or, if the process is killed, with the next run."""
    _sweep(parent := (parent or Path(tempfile.gettempdir())).absolute())
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    remove = partial(shutil.rmtree, folder, ignore_errors=True)
    try:
        with undone_on_abort(remove), (folder / f"{LOCK}.new").open("w") as lock:
            with suppress(OSError):  # a file system without locks is never swept
                fcntl.flock(lock, fcntl.LOCK_EX)
                Path(lock.name).rename(folder / LOCK)
            yield folder
    finally:
        remove()


@cache
def _sweep(parent: Path) -> None:
    """A lock ends with its process, so a folder whose lock is free has been left behind."""
    for path in parent.glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError), path.open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path.parent)


@contextmanager
def staged(final: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to; it takes the place of `final` on success."""
    final = final.resolve() if final.is_dir() else final  # a link may lead to a larger disk
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(final.parent) as scratch:
            yield (draft := scratch / final.name)
            if draft.is_dir() and final.is_dir():
                final.rename(scratch / f"{final.name}.replaced")
            draft.replace(final)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise OSError(error.errno, error.strerror, str(final)) from None


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Refuse, before any work, outputs that would replace an input or an earlier result."""
    taken = {_identity(path) for path in inputs}
    for output, count in Counter(outputs).items():
        if count > 1:
            raise InputError(f"{count} inputs would be written to {output}: rename one")
        if not output.exists():
            continue
        if _identity(output) in taken:
            raise InputError(f"{output} is an input: choose another output")
        if not overwrite:
            raise InputError(f"{output} exists: choose another output, or pass --overwrite")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def checksums(files: Iterable[Path]) -> list[str]:
    sums = []
    for path in files:
        checksum = 0
        with path.open("rb") as file:
            while piece := file.read(2**20):
                checksum = zlib.crc32(piece, checksum)
            sums.append(f"{file.tell()}:{checksum:08x}")
    return sums
