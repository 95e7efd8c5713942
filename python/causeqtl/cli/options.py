"""Command-line options made from the declared settings, so that the two cannot drift apart."""

import inspect
import os
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, get_origin

import typer

from causeqtl.base.settings import Setting, declared
from causeqtl.cli.overview import COMMANDS

Given = dict[str, Any]  # the settings that the user typed, by name


def add_command(
    app: typer.Typer,
    name: str,
    kinds: Sequence[type],
    run: Callable[..., None],
    skip: Collection[str] = (),
) -> None:
    """Adds a command with an option for each setting of the classes `kinds`, other than `skip`.

    `run` gets one argument for each class: those of its settings that the user typed.
    """
    # Each key has its class's number, since two classes may have a setting of the same name.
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
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, help=COMMANDS[name])(command)


def _option(key: str, setting: Setting) -> inspect.Parameter:
    """Describes a setting as the parameter from which Typer makes an option."""
    name = setting.parameter.name
    default = setting.parameter.default
    help_text = setting.help
    flag = "--" + (setting.about.option or name.replace("_", "-"))
    flags = [flag]
    accepted_types = [get_origin(kind) or kind for kind in setting.kinds]
    takes_several = Sequence in accepted_types

    option_type: Any = accepted_types[0] if accepted_types in ([bool], [int], [float]) else str
    if option_type is bool:
        if name == "progress":
            default = True
        may_be_on_unasked = default is not False or setting.about.published
        if may_be_on_unasked:
            flags = [f"{flag}/--no-{flag[2:]}"]
    elif takes_several:
        option_type = list[str]
        if default is not inspect.Parameter.empty:
            default = None
        help_text += " Part several with commas."
    elif name == "output":
        flags = [flag, "-o"]
        default = inspect.Parameter.empty  # a command must save its result

    if os.PathLike in accepted_types and (option_type is str or name == "genotypes"):
        placeholder = "PATH"
    elif takes_several:
        placeholder = "NAMES"
    else:
        placeholder = None
    option = typer.Option(*flags, help=help_text, metavar=placeholder)
    return inspect.Parameter(
        key,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[option_type, option],
    )


def _parsed(setting: Setting, value: Any) -> Any:
    """Converts what Typer read into the value that the setting takes."""
    if isinstance(value, list):
        names = []
        for typed in value:
            if os.path.lexists(typed):  # a file's name may have a comma
                names.append(typed)
            else:
                names += typed.split(",")
        return names[0] if len(names) == 1 else names
    takes_number_or_text = int in setting.kinds and len(setting.kinds) > 1
    return int(value) if takes_number_or_text and value.isdecimal() else value
