"""What fields a class has: their names, defaults and types, whatever sort of class it is."""

from __future__ import annotations

import dataclasses
import inspect
import types
from collections.abc import Callable
from functools import cached_property, partial
from inspect import Parameter
from typing import Any, NamedTuple

from covey.values.attributes import attributes_of
from covey.values.bytecode import uses_of_self
from covey.values.copying import Copier
from covey.values.hints import (
    declared_signature,
    module_names,
    nested_classes,
    own_annotations,
    resolve,
)
from covey.values.introspection import is_named_tuple

Default = Callable[[Any], Any]
"""Makes a field's default, given the instance so far."""

ABSENT: Any = dataclasses.MISSING


class DeclaredField(NamedTuple):
    """A field that its class lists."""

    name: str
    default: Any = ABSENT
    factory: Default | None = None
    init: bool = True
    kw_only: bool = False

    def maker(self) -> Default | None:
        """Return what makes its default; None if it has none."""
        return self.factory or (None if self.default is ABSENT else _constant(self.default))


def declared_fields(cls: Any) -> list[DeclaredField] | None:
    """Return the fields of a named tuple, attrs class or dataclass; None for a plain class."""
    if is_named_tuple(cls):
        return [DeclaredField(name, cls._field_defaults.get(name, ABSENT)) for name in cls._fields]
    if hasattr(cls, "__attrs_attrs__"):
        return list(map(_of_attrs, cls.__attrs_attrs__))
    if hasattr(cls, "__dataclass_fields__"):
        return list(map(_of_dataclass, dataclasses.fields(cls)))
    return None


def named_parameters(parameters: list[Parameter]) -> dict[str, Parameter]:
    """Return those that can be given by name."""
    return {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


class ClassFields:
    """The fields of a dataclass, attrs class, packed class, named tuple or plain class.

    Each answer is worked out when first asked for, and does not follow later edits of the class.
    """

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.attributes = attributes = attributes_of(cls)
        self.is_tuple, self.transient = attributes.is_tuple, attributes.transient

    @cached_property
    def is_strict(self) -> bool:
        """Whether the class lists its fields. A plain class's are what its `__init__` sets."""
        return declared_fields(self.cls) is not None

    @cached_property
    def defaults(self) -> dict[str, Default | None]:
        """Every field in order, transient ones included, with what makes its default, or None."""
        if (declared := declared_fields(self.cls)) is None:
            return _set_by_init(self.cls)
        found = {field.name: field.maker() for field in declared}
        for name in () if self.is_tuple else sorted(self.transient - found.keys()):
            shared = class_value(self.cls, name)
            found[name] = _constant(None if shared is ABSENT else shared)
        return found

    @cached_property
    def fields(self) -> list[str]:
        """Those that are state. An instance may lack some, and may have others."""
        return [name for name in self.defaults if name not in self.transient]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """What calling the class takes by name."""
        found = named_parameters(_signature(self.cls))
        for taken in self._inits.values():
            found |= {k: v for k, v in named_parameters(taken).items() if k not in found}
        return found

    @cached_property
    def annotations(self) -> dict[str, tuple[Any, type]]:
        """Each annotation in a class body, as written, with the class that has it."""
        bases = reversed(self.cls.__mro__)
        return {k: (v, base) for base in bases for k, v in own_annotations(base).items()}

    def argument_annotation(self, name: str) -> tuple[Any, type] | None:
        """Like `annotations`, but a hand-written `__init__` has its say before its class's body."""
        written = self.annotations.get(name)
        for base, taken in self._inits.items():
            if written and self.cls.__mro__.index(written[1]) < self.cls.__mro__.index(base):
                break
            if not (self.is_strict and own_annotations(base)):
                for each in taken:
                    if each.name == name and each.annotation is not each.empty:
                        return each.annotation, base
        return written

    def accepts(self, name: str) -> bool:
        """Return whether an instance can hold this name as data, and not as machinery."""
        if self.is_tuple:
            return name in self.defaults
        if name in self.attributes.slots:
            return True
        # Setting a name that the class guards, such as __class__ or a property, would run code.
        guard = next((vars(base)[name] for base in self.cls.__mro__ if name in vars(base)), None)
        return self.attributes.has_dict and not hasattr(type(guard), "__set__")

    @cached_property
    def _inits(self) -> dict[type, list[Parameter]]:
        """The parameters of each `__init__` that a call's keywords may reach."""
        found = {}
        for base in self.cls.__mro__:
            if inspect.isfunction(init := vars(base).get("__init__")):
                taken = found[base] = _signature(init)[1:]
                if all(each.kind is not each.VAR_KEYWORD for each in taken):
                    break  # With **keywords, it hands the rest on to its base.
        return found


def field_type(written: Any, owner: type, supply: Callable[[str], Any] | None = None) -> Any:
    """Evaluate an annotation of `owner`. Raises whatever evaluating raises.

    `supply` is asked for each name that the class's module lacks, and gives None if it has none.
    """
    extra = nested_classes(owner)
    while True:
        try:
            return resolve(written, module_names(owner), extra)
        except NameError as error:
            name = error.name or ""
            if supply is None or name in extra or (found := supply(name)) is None:
                raise
            extra[name] = found


def _constant(value: Any) -> Default:
    return lambda instance: value


def _called(factory: Callable[[], Any]) -> Default:
    return lambda instance: factory()


def _of_dataclass(field: Any) -> DeclaredField:
    factory = None if field.default_factory is ABSENT else _called(field.default_factory)
    return DeclaredField(field.name, field.default, factory, field.init, field.kw_only)


def _of_attrs(field: Any) -> DeclaredField:
    default, factory = field.default, None
    if hasattr(default, "takes_self"):
        factory = default.factory if default.takes_self else _called(default.factory)
    if factory or repr(default) == "NOTHING":
        default = ABSENT
    return DeclaredField(field.name, default, factory, field.init, field.kw_only)


def _signature(target: Callable[..., Any]) -> list[Parameter]:
    try:
        return list(declared_signature(target).parameters.values())
    except (TypeError, ValueError):
        return []


def class_value(cls: type, name: str) -> Any:
    """Return what the class body gives for an attribute, or `ABSENT`."""
    value = getattr(cls, name, ABSENT)
    return ABSENT if isinstance(value, types.MemberDescriptorType) else value


def _assigned_by_init(cls: type) -> dict[str, None]:
    """Return what the `__init__` methods, and the methods that they use, assign to `self`."""
    names: dict[str, None] = {}
    methods = [vars(base).get("__init__", object) for base in reversed(cls.__mro__)]
    followed: set[str] = set()
    for method in methods:
        method = inspect.unwrap(method)
        if isinstance(method, types.FunctionType) and method.__code__.co_argcount:
            assigned, read = uses_of_self(method.__code__)
            names.update(dict.fromkeys(assigned))
            used = (inspect.getattr_static(cls, n, None) for n in read if n not in followed)
            methods += [each for each in used if isinstance(each, types.FunctionType)]
            followed.update(read)
    return names


def _set_by_init(cls: type) -> dict[str, Default | None]:
    """Return a plain class's fields, with what makes the value that `__init__` would give."""
    parameters = {each.name: each for each in _signature(cls)}
    needs_arguments = any(
        each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        for each in parameters.values()
    )
    found: dict[str, Default | None] = {}
    transient = attributes_of(cls).transient
    for name in _assigned_by_init(cls) | dict.fromkeys(sorted(transient)):
        shared = class_value(cls, name)
        if isinstance(shared, property):
            continue
        if shared is not ABSENT:
            found[name] = _constant(shared)
        elif name in parameters and parameters[name].default is not Parameter.empty:
            found[name] = _called(partial(Copier().copy, parameters[name].default))
        elif not needs_arguments and name not in transient:
            found[name] = _called(partial(_from_fresh, cls, name))
        else:
            found[name] = None
    return found


def _from_fresh(cls: type, name: str) -> Any:
    return getattr(cls(), name, None)
