"""The commands, and how their errors reach the user."""

import io
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Annotated, Any, get_type_hints

import typer
from typer.core import TyperCommand

import photoalign

from .console import FAILED, complain, relaying
from .spelling import OPTIONS

# The module of each command, in the order of --help. Only the one that runs is imported.
COMMAND_MODULES = {
    "demo": "demo",
    "enroll": "enroll",
    "identify": "identify",
    "find": "find",
    "inspect": "inspect",
    "explain": "explain",
    "calibrate": "calibrate",
    "calibrate-camera": "calibrate_camera",
    "set-tolerances": "set_tolerances",
    "remove": "manage",
    "info": "manage",
    "evaluate": "evaluate",
    "surface": "surface",
    "relight": "relight",
    "lights": "lights",
    "segment": "segment",
}


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        given = {name for name, value in ctx.params.items() if value is not None}
        OPTIONS.set({flag: each.name in given for each in self.params for flag in each.opts})
        return super().invoke(ctx)


def _add_command(app: typer.Typer, command: Callable[..., None]) -> None:
    # A file that cannot be read is no slip of the keyboard, and must not stop the other files.
    command.__annotations__ = get_type_hints(command, include_extras=True)
    for hint in command.__annotations__.values():
        for parameter in getattr(hint, "__metadata__", ()):
            parameter.readable = False
    app.command(cls=_Command)(command)


def create_app(command_names: Iterable[str] = COMMAND_MODULES) -> typer.Typer:
    """Import the named commands, and return an application that has only those."""
    app = typer.Typer(
        callback=_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in command_names:
        module = import_module(f".{COMMAND_MODULES[name]}", __package__)
        _add_command(app, getattr(module, name.replace("-", "_")))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"photoalign {photoalign.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Recognise objects under any lighting.

    Exit status: 0 done, 1 refused or failed, 2 mistyped, 3 done except for some files, 4 a piece
    failed inspection or a count is wrong, 130 interrupted.

    \b
    Example:
      photoalign enroll parts.gallery photos
      photoalign identify parts.gallery new.jpg
    """


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a table spells out what its encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    first_argument = (sys.argv[1:] if arguments is None else arguments)[:1]
    try:
        with relaying():
            app = create_app(COMMAND_MODULES.keys() & first_argument or COMMAND_MODULES)
            app(arguments, prog_name="photoalign")
    except (ValueError, OSError, ImportError) as error:
        complain(error)
        sys.exit(FAILED)
