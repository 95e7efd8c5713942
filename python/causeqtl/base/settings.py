"""Settings, each declared once: a field of a dataclass, with its type, default, range and help.

The flat keywords of a public function, their checks and help, the command's options, R's arguments
and run.json all come from these declarations.
"""

import dataclasses
import functools
import inspect
import math
import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Concatenate,
    Literal,
    ParamSpec,
    TypeAlias,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
import pydantic
from pydantic_core import core_schema
from typing_extensions import dataclass_transform

from causeqtl.base.checks import span
from causeqtl.base.errors import InputError, suggestion

FilePath: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = Sequence[str] | str

Data = TypeVar("Data")
Chosen = TypeVar("Chosen")
Returned = TypeVar("Returned")
Keywords = ParamSpec("Keywords")


@dataclasses.dataclass(frozen=True)
class About:
    """An About gives a setting's help, its range, and where it applies."""

    help: str
    lowest: float = -math.inf
    highest: float = math.inf
    published: object = None  # its default under as_published, if that differs
    methods: tuple[str, ...] = ()  # the methods that use it, if not all do
    recorded: bool = True  # false for inputs, and for what cannot change the result
    option: str = ""  # its name on the command line, if that differs

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        is_simple = all(
            kind in (bool, int, float, NoneType) or get_origin(kind) is Literal
            for kind in _alternatives(source)
        )
        if not is_simple:
            return core_schema.any_schema()  # tables and names are checked where they are read
        return core_schema.no_info_wrap_validator_function(self._checked, handler(source))

    def _checked(self, value: object, check_type: Callable[[object], object]) -> object:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and value.is_integer():  # R passes every number as a float
            value = int(value)
        value = check_type(value)
        highest = min(self.highest, 1e300)  # infinity is refused even where there is no bound
        if isinstance(value, int | float) and not self.lowest <= value <= highest:
            raise ValueError
        return value


Seed = Annotated[int, About("For everything random.", 0, 2**53, recorded=False)]


@dataclasses.dataclass(frozen=True)
class Setting:
    """A Setting is one declared field, as a parameter of a public function."""

    parameter: inspect.Parameter
    about: About

    @property
    def kinds(self) -> tuple[Any, ...]:
        """Lists the types that the setting takes, other than None."""
        alternatives = _alternatives(self.parameter.annotation)
        return tuple(kind for kind in alternatives if kind is not NoneType)

    @property
    def help(self) -> str:
        about = self.about
        only = f" Only for {' and '.join(about.methods)}." if about.methods else ""
        published = "" if about.published is None else f" As published: {_text(about.published)}."
        return about.help + only + published

    def refusal(self, value: object) -> InputError:
        """Gives the error for a bad value, which says what the setting takes."""
        within = span(self.about.lowest, self.about.highest)
        words = {
            bool: "true or false",
            int: f"a whole number {within}",
            float: f"a number {within}",
        }
        expected = " or ".join(words.get(kind) or _one_of(get_args(kind)) for kind in self.kinds)
        return InputError(f"{self.parameter.name} must be {expected}, not {value!r}.")


@dataclass_transform()
def settings(kind: type[Chosen]) -> type[Chosen]:
    """Makes a dataclass that checks its fields, each of which is Annotated with an About."""
    config = pydantic.ConfigDict(strict=True, defer_build=True)
    return cast(type[Chosen], pydantic.dataclasses.dataclass(kind, config=config))


class UnknownSettingError(InputError, TypeError):
    """An unknown setting is bad input, and a TypeError like any unknown keyword in Python."""


@functools.cache
def declared(kind: type) -> dict[str, Setting]:
    """Lists a class's settings, in the order of the public function's parameters.

    Those that may be given by position come first. The keywords follow, the class's own before
    those of its bases.
    """
    hints = get_type_hints(kind, include_extras=True)
    depth_of_base = {
        name: depth
        for depth, base in enumerate(kind.__mro__)
        for name in inspect.get_annotations(base)
    }
    positional = [field for field in dataclasses.fields(kind) if not field.kw_only]
    keywords = [field for field in dataclasses.fields(kind) if field.kw_only]
    keywords.sort(key=lambda field: depth_of_base[field.name])
    return {field.name: _setting(field, hints[field.name]) for field in positional + keywords}


def _setting(field: dataclasses.Field[Any], hint: Any) -> Setting:
    annotation, about = get_args(hint)
    default = inspect.Parameter.empty if field.default is dataclasses.MISSING else field.default
    parameter = inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY
        if field.kw_only
        else inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=default,
        annotation=annotation,
    )
    return Setting(parameter, about)


def recorded(chosen: Any) -> dict[str, Any]:
    """Gives the settings as run.json holds them."""
    known = declared(chosen.__class__)
    return {name: getattr(chosen, name) for name in known if known[name].about.recorded}


def resolve(kind: type[Chosen], given: Mapping[str, Any]) -> Chosen:
    """Makes checked settings from the values given.

    A setting that is None or not given takes its default, or under as_published the paper's value.
    """
    known = declared(cast(type, kind))
    values = {
        name: value
        for name, value in given.items()
        if value is not None or known[name].parameter.default is inspect.Parameter.empty
    }
    values = _published_defaults(known, values) | values
    try:
        chosen = kind(**values)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:  # from the class's own __post_init__
            raise problem["ctx"]["error"] from None
        name = str(problem["loc"][0])
        raise known[name].refusal(values[name]) from None
    _refuse_ignored(known, values, getattr(chosen, "method", None))
    return chosen


def _published_defaults(known: Mapping[str, Setting], values: Mapping[str, Any]) -> dict[str, Any]:
    """Gives the paper's values if as_published is set, and otherwise none."""
    if "as_published" not in known:
        return {}
    as_published = values.get("as_published", known["as_published"].parameter.default)
    if not np.array_equal(as_published, True):  # it is not checked yet, so it may be an array
        return {}
    return {
        name: setting.about.published
        for name, setting in known.items()
        if setting.about.published is not None
    }


def _refuse_ignored(
    known: Mapping[str, Setting], values: Mapping[str, Any], method: str | None
) -> None:
    """Refuses a setting that was changed from its default, but that this method does not use."""
    for name, value in values.items():
        methods = known[name].about.methods
        if methods and method not in methods and value != known[name].parameter.default:
            raise InputError(
                f"{name} is for method {' or '.join(methods)}; {method} would ignore it."
            )


def with_keywords(
    kind: Callable[Keywords, Chosen],
) -> Callable[
    [Callable[[Data, Chosen], Returned]], Callable[Concatenate[Data, Keywords], Returned]
]:
    """Turns function(data, settings) into function(data, the settings as flat keywords)."""
    return functools.partial(_flattened, kind)


def from_keywords(
    kind: Callable[Keywords, Chosen],
) -> Callable[[Callable[[Chosen], Returned]], Callable[Keywords, Returned]]:
    """Turns function(settings) into function(the settings as flat keywords)."""
    return functools.partial(_flattened, kind)


def _flattened(kind: Any, function: Any) -> Any:
    known = declared(kind)
    original = inspect.signature(function)
    data_parameters = list(original.parameters.values())[:-1]  # the last takes the settings
    setting_parameters = [setting.parameter for setting in known.values()]
    signature = original.replace(parameters=data_parameters + setting_parameters)

    @functools.wraps(function)
    def public(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords:
            if name not in signature.parameters:
                raise UnknownSettingError(
                    f"There is no setting called {name!r}.{suggestion(name, known)}"
                )
        given = signature.bind(*arguments, **keywords).arguments
        data = [given.pop(parameter.name) for parameter in data_parameters]
        return function(*data, resolve(kind, given))

    public.__doc__ = _docstring_with_settings(function, known)
    public.__annotations__ = {
        name: parameter.annotation for name, parameter in signature.parameters.items()
    }
    vars(public).update(__signature__=signature, settings=kind)
    return public


def _docstring_with_settings(function: Any, known: Mapping[str, Setting]) -> str:
    lines = [inspect.getdoc(function) or "", "", "Args:"]
    for name, setting in known.items():
        entry = f"{name}: {setting.help}"
        lines.append(textwrap.fill(entry, 96, initial_indent=" " * 4, subsequent_indent=" " * 8))
    return "\n".join(lines)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    """Lists the types of a union, or else the one type."""
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _one_of(choices: tuple[str, ...]) -> str:
    return choices[0] if len(choices) == 1 else f"one of {', '.join(choices)}"


def _text(value: object) -> str:
    return ", ".join(value) if isinstance(value, tuple) else str(value)
