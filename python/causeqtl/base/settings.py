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
    """An About says what a setting's type and default leave unsaid."""

    help: str
    lowest: float = -math.inf
    highest: float = math.inf
    published: object = None  # its default under as_published, if that differs
    methods: tuple[str, ...] = ()  # those that use it, if not all do
    recorded: bool = True  # false for inputs, and for what cannot change the result
    option: str = ""  # its name on the command line, if that differs

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        kinds = _alternatives(source)
        if not all(
            kind in (bool, int, float, NoneType) or get_origin(kind) is Literal for kind in kinds
        ):
            return core_schema.any_schema()  # tables and names are checked where they are read
        return core_schema.no_info_wrap_validator_function(self._checked, handler(source))

    def _checked(self, value: object, check_type: Callable[[object], object]) -> object:
        value = value.item() if isinstance(value, np.generic) else value
        value = check_type(int(value) if isinstance(value, float) and value.is_integer() else value)
        if isinstance(value, int | float) and not self.lowest <= value <= min(self.highest, 1e300):
            raise ValueError
        return value


Seed = Annotated[int, About("For everything random.", 0, 2**53, recorded=False)]


@dataclasses.dataclass(frozen=True)
class Setting:
    parameter: inspect.Parameter
    about: About

    @property
    def kinds(self) -> tuple[Any, ...]:
        """Lists the types that the setting takes, other than None."""
        return tuple(k for k in _alternatives(self.parameter.annotation) if k is not NoneType)

    @property
    def help(self) -> str:
        about = self.about
        only = f" Only for {' and '.join(about.methods)}." if about.methods else ""
        published = "" if about.published is None else f" As published: {_text(about.published)}."
        return about.help + only + published

    def refusal(self, value: object) -> InputError:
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
    """This is also the TypeError that Python raises for an unknown keyword."""


@functools.cache
def declared(kind: type) -> dict[str, Setting]:
    """Lists a class's settings: those that may be given by position, and then the others."""
    hints, found = get_type_hints(kind, include_extras=True), {}
    own_first = {name: rank for rank, base in enumerate(kind.__mro__) for name in _own(base)}
    for field in sorted(
        dataclasses.fields(kind), key=lambda f: bool(f.kw_only) * (1 + own_first[f.name])
    ):
        annotation, about = get_args(hints[field.name])
        parameter = inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY
            if field.kw_only
            else inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=inspect.Parameter.empty
            if field.default is dataclasses.MISSING
            else field.default,
            annotation=annotation,
        )
        found[field.name] = Setting(parameter, about)
    return found


def recorded(chosen: Any) -> dict[str, Any]:
    """Gives the settings as run.json holds them."""
    known = declared(chosen.__class__)
    return {name: getattr(chosen, name) for name in known if known[name].about.recorded}


def resolve(kind: type[Chosen], given: Mapping[str, Any]) -> Chosen:
    """Whatever is None, or not given, takes its default; under as_published, the paper's value."""
    known = declared(cast(type, kind))
    values = {
        name: value
        for name, value in given.items()
        if value is not None or known[name].parameter.default is inspect.Parameter.empty
    }
    papers = {name: s.about.published for name, s in known.items() if s.about.published is not None}
    preset = known.get("as_published")
    if preset and np.array_equal(values.get("as_published", preset.parameter.default), True):
        values = papers | values
    try:
        chosen = kind(**values)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:  # from the class's own __post_init__
            raise problem["ctx"]["error"] from None
        name = str(problem["loc"][0])
        raise known[name].refusal(values[name]) from None
    method = getattr(chosen, "method", None)
    for name in values:
        users = known[name].about.methods
        if users and method not in users and values[name] != known[name].parameter.default:
            raise InputError(
                f"{name} is for method {' or '.join(users)}; {method} would ignore it."
            )
    return chosen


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
    own, known = inspect.signature(function), declared(kind)
    leading = list(own.parameters.values())[:-1]
    signature = own.replace(parameters=[*leading, *(s.parameter for s in known.values())])

    @functools.wraps(function)
    def public(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - signature.parameters.keys():
            raise UnknownSettingError(
                f"There is no setting called {name!r}.{suggestion(name, known)}"
            )
        given = signature.bind(*arguments, **keywords).arguments
        data = [given.pop(parameter.name) for parameter in leading]
        return function(*data, resolve(kind, given))

    lines = (
        textwrap.fill(f"{name}: {s.help}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, s in known.items()
    )
    public.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Args:", *lines])
    public.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
    vars(public).update(__signature__=signature, settings=kind)
    return public


def _own(kind: type) -> list[str]:
    return list(inspect.get_annotations(kind))


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _one_of(choices: tuple[str, ...]) -> str:
    return choices[0] if len(choices) == 1 else f"one of {', '.join(choices)}"


def _text(value: object) -> str:
    return ", ".join(value) if isinstance(value, tuple) else str(value)
