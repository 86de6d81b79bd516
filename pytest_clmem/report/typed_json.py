"""Checks parsed JSON against annotated classes, and describes those same classes as a JSON Schema.

One set of annotations drives both, so the reader and the published schema cannot disagree. Fields that a class
does not name are let through: a release may add some without a new format version.
"""

from __future__ import annotations

import dataclasses
import inspect
import re
import types
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

T = TypeVar("T")
Reader = Callable[[Any], Any]

LARGEST_NUMBER = 1e100  # far past any real figure, and safe to multiply as a float
_JSON_TYPES: dict[Any, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    types.NoneType: "null",
}


@dataclasses.dataclass(frozen=True)
class Spec:
    """What an annotation adds to a type, under the names that JSON Schema uses."""

    description: str | None = None
    minimum: int | None = None
    pattern: str | None = None


class WrongShape(Exception):
    """A value is not what its place calls for. The place is filled in as the error travels outward."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.place = ""

    def __str__(self) -> str:
        return f"{self.place.lstrip('.') or 'the value'} {self.args[0]}"


def decode(kind: type[T], value: Any) -> T:
    result: T = _reader(cast(Any, kind))(value)
    return result


def schema_of(kind: Any) -> dict[str, Any]:
    origin, args = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return {key: value for key, value in vars(args[1]).items() if value is not None} | schema_of(args[0])
    if origin is Literal:
        return {"enum": list(args)}
    if origin in (Union, types.UnionType):
        return {"anyOf": [schema_of(choice) for choice in args]}
    if origin in (list, tuple):
        fixed = {} if origin is list or args[-1] is ... else {"minItems": len(args), "maxItems": len(args)}
        return {"type": "array", "items": schema_of(args[0]), **fixed}
    if origin is dict:
        keys = {} if args[0] is str else {"propertyNames": schema_of(args[0])}
        return {"type": "object", **keys, "additionalProperties": schema_of(args[1])}
    if _is_record(kind):
        fields, required = _fields(kind)
        about = {"description": inspect.cleandoc(kind.__doc__).replace("\n", " ")} if kind.__doc__ else {}
        properties = {name: schema_of(field) for name, field in fields.items()}
        return {**about, "type": "object", "required": required, "properties": properties}
    return {} if kind is Any else {"type": _JSON_TYPES[kind]}


def _is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or is_typeddict(kind)


def _fields(kind: Any) -> tuple[dict[str, Any], list[str]]:
    """Each field's type, and the names of those that must be present."""
    hints = get_type_hints(kind, include_extras=True)
    if is_typeddict(kind):
        return hints, [name for name in hints if name in kind.__required_keys__]
    missing = dataclasses.MISSING
    fields = dataclasses.fields(kind)
    return hints, [field.name for field in fields if field.default is field.default_factory is missing]


@cache
def _reader(kind: Any) -> Reader:
    origin, args = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _constrained(_reader(args[0]), args[1])
    if origin is Literal:
        return _one_of(args)
    if origin in (Union, types.UnionType):
        present = _reader(args[0])  # every union here is `X | None`
        return lambda value: None if value is None else present(value)
    if origin in (list, tuple):
        return _sequence(origin, args)
    if origin is dict:
        return _mapping(_reader(args[0]), _reader(args[1]))
    if _is_record(kind):
        return _record(kind)
    return (lambda value: value) if kind is Any else lambda value: _expect(kind, value)


def _expect(kind: type, value: Any) -> Any:
    if kind is int and type(value) is float and value.is_integer():
        value = int(value)  # to JSON Schema, 1.0 is an integer
    found = type(value)
    if found is not kind and not (kind is float and found is int):
        raise WrongShape(f"must be of type {_JSON_TYPES[kind]}, not {_JSON_TYPES[found]}")
    if kind in (int, float) and not abs(value) <= LARGEST_NUMBER:
        raise WrongShape("is out of range")
    return value


def _at(place: str | int, read: Reader, value: Any) -> Any:
    try:
        return read(value)
    except WrongShape as error:
        error.place = (f"[{place}]" if isinstance(place, int) else f".{place[:80]!a}".replace("'", "")) + error.place
        raise


def _constrained(inner: Reader, spec: Spec) -> Reader:
    def read(value: Any) -> Any:
        value = inner(value)
        if spec.minimum is not None and value < spec.minimum:
            raise WrongShape(f"must be at least {spec.minimum}")
        if spec.pattern and not re.fullmatch(spec.pattern, value):
            raise WrongShape(f"must match {spec.pattern}")
        return value

    return read


def _one_of(choices: tuple[Any, ...]) -> Reader:
    def read(value: Any) -> Any:
        if value not in choices or type(value) is bool:
            raise WrongShape(f"must be one of {', '.join(map(repr, choices))}, not {value!a:.40}")
        return choices[choices.index(value)]

    return read


def _sequence(make: type, args: tuple[Any, ...]) -> Reader:
    item = _reader(args[0])
    length = None if make is list or args[-1] is ... else len(args)

    def read(value: Any) -> Any:
        if len(_expect(list, value)) != length and length is not None:
            raise WrongShape(f"must have {length} items")
        return make(_at(index, item, each) for index, each in enumerate(value))

    return read


def _mapping(key: Reader, item: Reader) -> Reader:
    return lambda value: {_at(k, key, k): _at(k, item, v) for k, v in _expect(dict, value).items()}


def _record(kind: Any) -> Reader:
    fields, required = _fields(kind)
    readers = {name: _reader(field) for name, field in fields.items()}
    stays_a_dict = is_typeddict(kind)

    def read(value: Any) -> Any:
        _expect(dict, value)
        for name in required:
            if name not in value:
                raise WrongShape(f"lacks the field {name!r}")
        known = {name: _at(name, field, value[name]) for name, field in readers.items() if name in value}
        return value | known if stays_a_dict else kind(**known)

    return read
