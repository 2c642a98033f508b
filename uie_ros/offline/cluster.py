"""Many bags at once, on Dask. Each fails alone."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, NamedTuple

from uie_ros.errors import InputError, UieError, explained
from uie_ros.io.bags.files import METADATA, STORAGE_NAME
from uie_ros.io.drafts import scratch_folder, staged
from uie_ros.io.formats import find_recordings, format_of
from uie_ros.offline.origins import check_bag_output, is_done
from uie_ros.offline.process import Outcome, process_recording
from uie_ros.parameters import BY_KEY, Settings
from uie_ros.progress import report
from uie_ros.runtime.bundle import open_bundle, shipped_names
from uie_ros.runtime.threads import thread_count

CONNECT_S = 10
# In a session of its own it misses the terminal's Ctrl-C, which each worker would report. It ends
# when its input closes, and so with this process, however that ends.
LOCAL_CLUSTER = """
import os, signal, sys, threading
threading.Thread(target=lambda: (os.read(0, 1), os.killpg(0, signal.SIGTERM)), daemon=True).start()
from distributed import LocalCluster
cluster = LocalCluster(
    n_workers=int(sys.argv[1]), threads_per_worker=1, memory_limit=0, local_directory=sys.argv[2],
    host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
)
print(cluster.scheduler_address, flush=True)
signal.pause()
"""


class Result(NamedTuple):
    source: Path
    output: Path
    outcome: Outcome | None = None  # none if it failed, or had been done before
    error: str = ""


def process_all(
    paths: Sequence[Path],
    folder: Path,
    settings: Settings,
    overwrite: bool = False,
    workers: int = 0,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Each bag's result, as it comes. A cluster's workers must see the files at the same paths."""
    sources = [one for path in paths for one in _recordings_in(path)]
    if len(paths) == 1 and sources == [*paths] and scheduler is None:
        outcome = process_recording(paths[0], folder, settings, overwrite=overwrite)
        yield Result(paths[0], folder, outcome)
        return
    settings = _portable(settings)
    if folder.is_file():
        raise InputError(f"{folder} is a file: give a folder for the results")
    jobs = {}
    for source, output in _outputs(sources, folder).items():
        try:
            if not overwrite and is_done(output, source, settings):
                yield Result(source, output)
                continue
            for other in sources:
                check_bag_output(output, other, overwrite=overwrite)
            jobs[source] = output
        except (UieError, OSError) as error:
            yield Result(source, output, error=str(error))
    if jobs:
        for done, result in enumerate(_run(jobs, folder, settings, workers, scheduler), 1):
            yield result
            report(done, len(jobs))


def _recordings_in(path: Path) -> list[Path]:
    """Beside bags, a folder's videos and pictures are taken for extracts of them."""
    found = find_recordings(path)
    return [one for one in found if (kind := format_of(one)) and kind.has_topics] or found


def _run(
    jobs: dict[Path, Path], folder: Path, settings: Settings, workers: int, scheduler: str | None
) -> Iterator[Result]:
    workers = min(workers or thread_count(), len(jobs))
    threads = max(thread_count() // workers, 1) if scheduler is None else 1
    folder.mkdir(parents=True, exist_ok=True)
    # Workers write to `drafts`, so that one that is killed leaves nothing behind.
    with scratch_folder(folder) as drafts, _client(workers, scheduler) as client:
        from distributed import as_completed

        start = partial(client.submit, _job, settings=settings, threads=threads, pure=False)
        futures = {start(one.absolute(), drafts / jobs[one].name): one for one in jobs}
        for future in as_completed(futures):
            source = futures[future]
            try:
                outcome, cause = future.result()
                if outcome:
                    with staged(jobs[source]) as draft:
                        (drafts / draft.name).rename(draft)
            except Exception as error:  # such as a worker that died
                outcome, cause = None, f"{source}: {error!r}"
            yield Result(source, jobs[source], outcome, cause.replace(str(drafts), str(folder)))


def _job(source: Path, output: Path, settings: Settings, threads: int) -> tuple[Any, str]:
    """An outcome or an error, since Dask would log a raised one with its traceback."""
    try:
        settings = Settings(**settings.changes())  # so that it knows what this bag has asked for
        outcome = process_recording(source, output, settings, overwrite=True, codecs=threads)
        outcome.problems.extend(f"{key} has no effect on it" for key in settings.unused())
        return outcome, ""
    except Exception as error:
        return None, explained(error) or f"{source}: {error!r}"


@contextmanager
def _client(workers: int, scheduler: str | None) -> Iterator[Any]:
    with ExitStack() as stack:
        if scheduler is None:
            scratch = stack.enter_context(scratch_folder())
            command = [sys.executable, "-c", LOCAL_CLUSTER, str(workers), str(scratch)]
            pipes: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
            cluster: Any = stack.enter_context(Popen(command, start_new_session=True, **pipes))
        from distributed import Client

        if not (address := scheduler or cluster.stdout.readline().decode().strip()):
            raise UieError("Dask's local cluster did not start: process the bags one by one")
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_S))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        yield client


def _portable(settings: Settings) -> Settings:
    """Checked once, and with paths that hold in a worker's own folder."""

    def whole(model: str, kind: str) -> str:
        folder = open_bundle(model, kind).folder
        return model if model in shipped_names() else str(folder)

    given = {key: settings[parameter] for key, parameter in BY_KEY.items()}
    return settings.changed(
        model=whole(given["model"], "camera"),
        sonar_model=whole(given["sonar_model"], "sonar"),
        msgs=[str(Path(one).absolute()) for one in given["msgs"]],
    )


def _outputs(sources: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Each is named after its bag; namesakes also after its suffix, then its folders."""
    paths = {
        (one.parent if one.name == METADATA else one).resolve(): one for one in reversed(sources)
    }

    def name(path: Path, detail: int) -> str:
        match = STORAGE_NAME.fullmatch(path.name)
        own = match[1] + (match[2] or "") + (f"_{match[3]}" * (detail > 0)) if match else path.name
        return "_".join([*path.parent.parts[1:][::-1][: max(detail - 1, 0)][::-1], own])

    details = dict.fromkeys(reversed(paths), 0)
    for _ in range(max(len(path.parts) for path in paths) + 1):
        counts = Counter(name(*item).lower() for item in details.items())
        details = {path: n + (counts[name(path, n).lower()] > 1) for path, n in details.items()}
    outputs = {paths[path]: folder / name(path, detail) for path, detail in details.items()}
    if len(set(outputs.values())) < len(outputs):
        raise InputError("two of the bags would have one output: give one of them, or rename it")
    return outputs
