"""The `uie` program, whose options derive from the declared parameters; and its printing."""

import inspect
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

import typer

from uie_ros import parameters, progress
from uie_ros.interrupts import undone_on_abort
from uie_ros.parameters import Parameter, Settings, TextList

FLAGS: dict[Parameter[Any], str] = {
    parameters.BAG_CAMERA: "--camera-topic",
    parameters.BAG_SONAR: "--sonar-topic",
}
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Command = Callable[..., None]

app = typer.Typer(
    help="Underwater camera enhancement and side-scan sonar segmentation.",
    epilog="Example: uie enhance dive.mp4 -o clear.mp4",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
logger = logging.getLogger(__name__)


def command(example: str, *declared: Parameter[Any], **flags: str) -> Callable[[Command], Command]:
    """A command with an option for each parameter. It gets their values as `settings`."""
    names = {
        one.key: flags.get(one.key) or FLAGS.get(one) or f"--{one.key.replace('_', '-')}"
        for one in declared
    }

    def register(function: Command) -> Command:
        @wraps(function)
        def run(**given: Any) -> None:
            settings = Settings(**{key: given.pop(key) for key in names})
            function(**given, **({"settings": settings} if declared else {}))
            for key in settings.unused():
                logger.warning("warning: %s has no effect on this input", names[key])

        own = [
            one for key, one in inspect.signature(function).parameters.items() if key != "settings"
        ]
        derived = [_option(one, names[one.key]) for one in dict.fromkeys(declared)]
        run.__signature__ = inspect.Signature([*own, *derived])  # type: ignore[attr-defined]
        return app.command(epilog=f"Example: uie {function.__name__} {example}".strip())(run)

    return register


def _option(parameter: Parameter[Any], flag: str) -> inspect.Parameter:
    is_list = isinstance(parameter, TextList)
    limits = f" Takes {parameter.allowed}." if parameter.bounds or parameter.choices else ""
    option = typer.Option(flag, help=parameter.help + limits + " Repeatable." * is_list)
    return inspect.Parameter(
        parameter.key,
        inspect.Parameter.KEYWORD_ONLY,
        default=[] if is_list else parameter.default,
        annotation=Annotated[list[str] if is_list else type(parameter.default), option],
    )


def output_option(help: str) -> Any:
    return typer.Option("--output", "-o", help=help)


@contextmanager
def progress_bar(title: str) -> Iterator[None]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(title, total=None)
    progress.listeners[:] = [lambda done, total: bar.update(task, completed=done, total=total)]
    with bar, undone_on_abort(bar.stop):  # which shows the cursor again
        yield


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table, console = Table(*headings, box=None, pad_edge=False), Console()
    for row in rows:
        table.add_row(*map(Text, row))
    console.width = console.width if console.is_terminal else 200
    console.print(table)
