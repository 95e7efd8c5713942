"""Command-line options made from a function's own keywords, so that the two cannot drift apart."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])


def keywords_of(
    function: Callable[..., Any],
    skip: Collection[str] = (),
    rename: Mapping[str, str] | None = None,
) -> list[inspect.Parameter]:
    """Typer options for the arguments of `function`, with help from its docstring."""
    described = re.findall(
        r"^    (\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(function) or "", re.MULTILINE
    )
    helps = {name: " ".join(text.replace("`", "").split()) for name, text in described}
    return [
        _option(parameter.replace(name=(rename or {}).get(name, name)), helps[name])
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in skip
    ]


def _option(parameter: inspect.Parameter, help_text: str) -> inspect.Parameter:
    kind, written = parameter.annotation, str(parameter.annotation)
    flags = [f"--{parameter.name.replace('_', '-')}"] if parameter.default is False else []
    if "TableLike" in written or "PathLike" in written:
        kind = Path | None
    elif "Sequence" in written or "Names" in written:
        kind = list[str] | None
        help_text += " Part several with commas."
    elif written.startswith("int | str") or kind is Any:
        kind = str | None
    if parameter.name == "progress":
        return _keyword("progress", bool, True, typer.Option(help="Report on standard error."))
    return _keyword(parameter.name, kind, parameter.default, typer.Option(*flags, help=help_text))


def _keyword(name: str, kind: Any, default: Any, option: Any) -> inspect.Parameter:
    annotation = Annotated[kind, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def mirrors(*options: inspect.Parameter) -> Callable[[Command], Command]:
    """Gives a command these options too; it receives them through its `**` parameter."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [
            *options,
            *(parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own),
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {item.name: item.annotation for item in parameters}
        return command

    return decorate


def call(function: Callable[..., Any], options: dict[str, Any], *arguments: object) -> Any:
    """Calls `function` with those of the options that it takes."""
    taken = inspect.signature(function).parameters
    keywords = {
        name: [part for item in value for part in item.split(",")]
        if isinstance(value, list)
        else value
        for name, value in options.items()
        if name in taken
    }
    return function(*arguments, **keywords)
