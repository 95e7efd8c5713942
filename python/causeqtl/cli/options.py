"""Command-line options made from the declared settings, so that the two cannot drift apart."""

import inspect
import os
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, get_origin

import typer

from causeqtl.base.settings import Setting, declared

Given = dict[str, Any]


def add_command(
    app: typer.Typer,
    name: str,
    summary: str | None,
    kinds: Sequence[type],
    run: Callable[..., None],
    skip: Collection[str] = (),
) -> None:
    """`run` gets, for each class of settings, those that the user typed."""
    options = {
        f"{setting_name}_{number}": (number, setting)
        for number, kind in enumerate(kinds)
        for setting_name, setting in declared(kind).items()
        if setting_name not in skip
    }

    def command(context: Any, **values: Any) -> None:
        given: list[Given] = [{} for _ in kinds]
        for key, (number, setting) in options.items():
            typed = context.get_parameter_source(key).name != "DEFAULT"
            if typed or setting.parameter.name == "progress":
                given[number][setting.parameter.name] = _parsed(setting, values[key])
        run(*given)

    parameters = [
        inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context),
        *(_option(key, setting) for key, (_, setting) in options.items()),
    ]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {item.name: item.annotation for item in parameters}
    app.command(name, help=summary)(command)


def _option(key: str, setting: Setting) -> inspect.Parameter:
    name, default, text = setting.parameter.name, setting.parameter.default, setting.help
    flag = "--" + (setting.about.option or name.replace("_", "-"))
    flags, origins = [flag], [get_origin(kind) or kind for kind in setting.kinds]
    kind: Any = origins[0] if origins in ([bool], [int], [float]) else str
    if kind is bool:
        default = True if name == "progress" else default
        can_be_on = default is not False or setting.about.published
        flags = [f"{flag}/--no-{flag[2:]}" if can_be_on else flag]
    elif Sequence in origins:
        kind, default = list[str], default if default is inspect.Parameter.empty else None
        text += " Part several with commas."
    elif name == "output":
        flags, default = [flag, "-o"], inspect.Parameter.empty
    is_path = os.PathLike in origins and (kind is str or name == "genotypes")
    option = typer.Option(
        *flags, help=text, metavar="PATH" if is_path else "NAMES" if Sequence in origins else None
    )
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _parsed(setting: Setting, value: Any) -> Any:
    if isinstance(value, list):
        names = [
            name
            for item in value
            for name in ([item] if os.path.lexists(item) else item.split(","))
        ]
        return names[0] if len(names) == 1 else names
    counts = int in setting.kinds and len(setting.kinds) > 1
    return int(value) if counts and value.isdecimal() else value
