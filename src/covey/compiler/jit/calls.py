"""The kinds of callable that Covey adds to Numba, and the build that they belong to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from numba.core import types
from numba.extending import models, register_model

from covey.compiler.call_graph import CallGraph, Unit
from covey.compiler.command_buffer import CommandKind
from covey.compiler.jit.emit import raise_if, signature_of
from covey.compiler.jit.problems import refuse
from covey.toolchain import lowering, templates
from covey.toolchain.templates import signature
from covey.values.hints import declared_signature

F = TypeVar("F", bound=Callable[..., Any])


class Build(Protocol):
    """What types and passes may ask of `build.Compilation`, which is made of them."""

    graph: CallGraph
    key: str
    parallel: bool
    findings: set[Any]
    flows: dict[Any, Any]
    origins: dict[str, Any]
    masked: set[Any]
    stack: list[Unit]

    def is_in_loop(self) -> bool: ...
    def record(self, cls: type, readonly: str = "") -> Any: ...
    def member(self, cls: type, name: str) -> Any: ...
    def command_number(self, kind: CommandKind) -> int: ...
    def unit_of(self, clone: Any) -> Unit: ...
    def class_value(self, cls: type) -> Any: ...
    def value(self, stand: Any) -> Any: ...
    def function(self, unit: Unit, result_is_masked: bool = False) -> Any: ...
    def inner_function(self, made: Any) -> Any: ...


class _Active:
    """The build under way. Numba's compiler lock lets only one thread have one."""

    def __init__(self) -> None:
        self.builds: list[Build] = []

    def __call__(self) -> Build:
        return self.builds[-1]


active = _Active()


def named(function: F, *parts: object) -> F:
    """Give a closure a name of its own: in cached code, two with one name are taken for one."""
    function.__qualname__ += "".join(f"_{getattr(part, '__name__', part)}" for part in parts)
    return function


class Native(types.Callable, types.Dummy):  # type: ignore[misc]
    """A callable written straight in IR: far quicker to compile than a Numba function."""

    origins: frozenset[Any] = frozenset()
    """The `origins.Origins` of its result, if that may hold NumPy's numbers."""
    keeps_origins = False
    """Whether they are those of its first argument instead."""

    def __init_subclass__(cls) -> None:
        register_model(cls)(models.OpaqueModel)

    def result(self, args: Any, kws: Any) -> Any:
        """The type returned for these argument types."""
        raise NotImplementedError

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        """Emit the call. Arguments are (type, value)."""
        raise NotImplementedError

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return signature(self.result(args, dict(kws)), *args, *dict(kws).values())

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, sig: Any) -> Any:
        return self


class Passes(Native):
    """Gives its first argument on, perhaps as another type."""

    def result(self, args: Any, kws: Any) -> Any:
        return args[0]

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        (kind, value), wanted = args[0], self.result([args[0][0]], {})
        value = context.cast(builder, value, kind, wanted)
        return lowering.impl_ret_borrowed(context, builder, wanted, value)


class Deferred(Native):
    """Stands for a value of the type `kind` that is read at run time, though it is a global."""

    kind: Any

    def read(self, context: Any, builder: Any) -> Any:
        raise NotImplementedError


class Fetch(Passes):
    """Reads a `Deferred`, and gives any other value on."""

    keeps_origins = True

    def result(self, args: Any, kws: Any) -> Any:
        return args[0].kind if isinstance(args[0], Deferred) else args[0]

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        if isinstance(args[0][0], Deferred):
            return args[0][0].read(context, builder)
        return super().lower(context, builder, args, kws)


class Require(Native):
    """Raises this error unless its argument is true."""

    def __init__(self, error: type[Exception], text: str) -> None:
        self._error, self._text = error, text
        super().__init__(f"require {text}")

    def result(self, args: Any, kws: Any) -> Any:
        return types.none

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        holds = context.cast(builder, args[0][1], args[0][0], types.boolean)
        raise_if(context, builder, builder.not_(holds), self._error, self._text)
        return context.get_dummy_value()


class Method(types.BoundFunction):  # type: ignore[misc]
    """A method of the user's, bound to a value."""

    def __init__(self, this: Any, name: str, dispatcher: Any) -> None:
        self.label, self.dispatcher = name, dispatcher
        key = (name, id(dispatcher))
        super().__init__(type(name, (templates.AbstractTemplate,), {"key": key}), this)

    def copy(self, this: Any) -> Method:
        return type(self)(this, self.label, self.dispatcher)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return signature_of(context, self.dispatcher, (self.this, *args), kws).as_method()

    def get_impl_key(self, sig: Any) -> Any:
        return types.Dispatcher(self.dispatcher).get_impl_key(sig)


class NativeMethod(Method):
    """A method of `Rng`, `Lookup` or `Commands`.

    Its `dispatcher` is a function that takes the argument types, by Python's own rules, and gives
    the result's type and `emit(context, builder, *values)`.
    """

    def plan(self, args: Any, kws: Any) -> tuple[Any, Callable[..., Any], list[Any]]:
        """Also gives the arguments in the order of the parameters; each is (type, value)."""
        try:
            bound = declared_signature(self.dispatcher).bind((self.this, None), *args, **kws)
        except TypeError as error:
            raise refuse(f"{self.label}(...): {error}. Check its arguments.") from None
        bound.apply_defaults()
        given = [pair or (None, None) for pair in (*bound.args, *bound.kwargs.values())]
        kinds, count = [kind for kind, _ in given], len(bound.args)
        keywords = dict(zip(bound.kwargs, kinds[count:], strict=True))
        result, emit = self.dispatcher(*kinds[:count], **keywords)
        return result, emit, [value for _, value in given[1:]]

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        named = {name: (kind, None) for name, kind in dict(kws).items()}
        result = self.plan([(kind, None) for kind in args], named)[0]
        return signature(result, *args, *dict(kws).values(), recvr=self.this)


for _kind in (Method, NativeMethod):
    register_model(_kind)(lambda manager, kind: manager[kind.this])
