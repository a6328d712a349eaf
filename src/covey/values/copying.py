"""Deep copies by Covey's rules: entities stay references, signals come unconnected, and
`Transient` fields are shared."""

from __future__ import annotations

import copyreg
import sys
import types
import warnings
from collections.abc import Callable, Iterable
from enum import Enum
from functools import partial
from operator import is_
from typing import Any, NoReturn, Self

import numpy as np

from covey.errors import CoveyError, CoveyTypeError
from covey.values.attributes import (
    Attributes,
    attributes_of,
    is_own_dict,
    native_base,
    own_picklers,
)
from covey.values.introspection import is_named_tuple
from covey.values.refilling import refill

IMMUTABLE = frozenset(
    {type(None), bool, int, float, complex, str, bytes, range}
    | {types.FunctionType, types.BuiltinFunctionType, types.ModuleType, types.EllipsisType}
)
_DEEPEST = 60
"""Below this depth an object is filled in later, so a long chain cannot overflow the stack."""


def is_bare_tuple(cls: type) -> bool:
    """Return whether an instance is nothing but its items: a tuple or a named tuple."""
    has_more = cls.__dictoffset__ or hasattr(cls, "__deepcopy__")
    return cls is tuple or (is_named_tuple(cls) and not has_more)


def _extends_native_reduce(cls: type) -> bool:
    """Return whether a class adds attributes that its base, such as a pygame vector, leaves out."""
    reduce: object = cls.__reduce__
    native = isinstance(reduce, types.MethodDescriptorType) and reduce is not object.__reduce__
    return native and "__reduce__" not in vars(cls)


def same(value: Any) -> Any:
    """The plan for a class whose instances need no copy."""
    return value


class Shared:
    """A base for what has no copy: whatever holds one and is copied keeps a reference to it."""

    __slots__ = ()

    def _instead_of_a_copy(self) -> str:
        raise NotImplementedError

    def __copy__(self) -> NoReturn:
        raise CoveyTypeError(f"{self!r} cannot be copied. {self._instead_of_a_copy()}")

    def __deepcopy__(self, memo: object) -> Self:
        # The memo is still empty inside a tuple, or dataclasses.asdict: so see who is asking.
        asker = sys._getframe(1).f_back
        module, function = (
            (asker.f_globals.get("__name__"), asker.f_code.co_name) if asker else ("", "")
        )
        if not (memo or module in ("copy", "dataclasses") or function == "__deepcopy__"):
            self.__copy__()
        warnings.warn(
            f"This copy refers to the same {self!r} as its original. {self._instead_of_a_copy()}",
            stacklevel=2,
        )
        return self


class Copier:
    """Copies values, keeping shared whatever they share, until `forget` is called."""

    rebinds = False
    """Whether a value that cannot change, such as an entity, may have another in its place."""

    def __init__(self) -> None:
        self.memo: dict[int, Any] = {}
        """Copies by the id of their original, as in `copy.deepcopy`."""
        self.originals: list[object] = []
        """What has been copied, kept alive so that its id is not reused."""
        self.targets: dict[int, Any] = {}
        """By the id of an original: an object that is to be its copy, once `refills` have run."""
        self.refills: list[Callable[[], object]] = []
        self.self_made: list[Any] = []
        """The copies that their class's own code has made, which may have read their parts."""
        self._depth = 0
        self._unfilled: list[tuple[Callable[[Any, Any], None], Any, Any]] = []
        self._plain: dict[type, Attributes] = {}
        self._fillers: dict[type, Callable[[Any, Any], None]] = {}
        self._plans: dict[type, Callable[[Any], Any]] = {
            list: self._shell(list, self._fill_list),
            dict: self._shell(dict, self._fill_dict),
            set: self._shell(set, self._fill_set),
            types.MethodType: lambda m: types.MethodType(m.__func__, self._copy(m.__self__)),
        }

    def copy(self, value: Any) -> Any:
        try:
            result = self._copy(value)
            while self._unfilled:
                fill, original, shell = self._unfilled.pop()
                fill(original, shell)
        except (CoveyError, MemoryError):
            raise
        except Exception as error:
            raise CoveyTypeError(
                f"A {type(value).__name__} cannot be copied ({error}). "
                "Annotate the field that holds it as Transient[...], so that copies share it."
            ) from error
        return result

    def forget(self) -> None:
        """Make the next copies share nothing with those before."""
        self.memo.clear()
        self.originals.clear()
        self.targets, self.refills, self.self_made = {}, [], []

    def _copy(self, value: Any) -> Any:
        cls = type(value)
        if cls in IMMUTABLE:
            return value
        found = self.memo.get(id(value))
        if found is not None:
            return found
        made = (self._plans.get(cls) or self._plan_for(cls))(value)
        target = self.targets.get(id(value))
        if target is None:
            return made
        self.refills.append(partial(refill, target, made))
        return target

    def _plan_for(self, cls: type) -> Callable[[Any], Any]:
        if cls not in self._plans:
            self._plans[cls] = self.plan(cls)
        return self._plans[cls]

    def keeps(self, cls: type) -> bool:
        """Return whether the copy of an instance is that instance."""
        return cls in IMMUTABLE or self._plan_for(cls) is same

    def copies_as_tuple(self, cls: type) -> bool:
        return self._plan_for(cls) == self._copy_tuple

    def attributes(self, cls: type, *, nested: bool) -> Attributes | None:
        """Return a class's attributes, if a copy of each is all that a copy of an instance takes.

        It is `nested` where it lies in a field.
        """
        return self._plain.get(cls) if not self.keeps(cls) else None

    def plan(self, cls: type) -> Callable[[Any], Any]:
        """Return what copies an instance of this class. A subclass may know better for some."""
        if (
            issubclass(cls, type | Shared | Enum | np.number | np.bool_ | np.character)
            or cls is object
        ):
            return same
        if cls is np.ndarray:
            return self.copy_array
        if is_bare_tuple(cls):
            return self._copy_tuple
        if hasattr(cls, "__deepcopy__"):
            return self._deep_copy
        if own_picklers(cls):
            return self._copy_reduced
        if attributes_of(cls).is_pure:
            self._plain[cls] = attributes_of(cls)
            return self._shell(partial(object.__new__, cls), self._filler(cls))
        if (base := native_base(cls)) in (list, dict):
            return self._shell(partial(base.__new__, cls), partial(self._fill_extended, base))
        return self._copy_reduced

    def remember(self, original: object, copy: Any) -> Any:
        self.memo[id(original)] = self.targets.get(id(original), copy)
        self.originals.append(original)
        return copy

    def _deep_copy(self, value: Any) -> Any:
        made = self.remember(value, value.__deepcopy__(self.memo))
        if made is not value:
            self.self_made.append(made)
        return made

    def _shell(
        self, make: Callable[[], Any], fill: Callable[[Any, Any], None]
    ) -> Callable[[Any], Any]:
        memo, keep = self.memo, self.originals.append

        def plan(value: Any) -> Any:
            # `remember` and `_fill`, inline: this runs for every component of a snapshot.
            shell = make()
            memo[id(value)] = self.targets.get(id(value), shell)
            keep(value)
            if self._depth > _DEEPEST:
                self._unfilled.append((fill, value, shell))
            else:
                self._depth += 1
                fill(value, shell)
                self._depth -= 1
            return shell

        return plan

    def _fill(self, fill: Callable[[Any, Any], None], source: Any, shell: Any) -> None:
        if self._depth > _DEEPEST:
            self._unfilled.append((fill, source, shell))
        else:
            self._depth += 1
            fill(source, shell)
            self._depth -= 1

    def _filler(self, cls: type) -> Callable[[Any, Any], None]:
        it = attributes_of(cls)
        slots, has_dict, shared, guarded = it.slots, it.has_dict, it.transient, it.guarded
        read, store, copy = it.read, it.store, self._copy

        def fill(original: Any, shell: Any) -> None:
            for name in slots:
                value = read(original, name, fill)
                if value is not fill:
                    kept = type(value) in IMMUTABLE or name in shared
                    store(shell, name, value if kept else copy(value))
            if has_dict:
                for name, value in vars(original).items():
                    if type(value) not in IMMUTABLE and name not in shared:
                        value = copy(value)
                    if name in guarded:
                        vars(shell)[name] = value
                    else:
                        store(shell, name, value)

        return fill

    def _fill_extended(self, base: type, original: Any, shell: Any) -> None:
        """Fill a subclass of list or dict, whose own methods might count each item as new."""
        if base is list:
            list.extend(shell, map(self._copy, list.__iter__(original)))
        else:
            for key, value in dict.items(original):
                dict.__setitem__(shell, self._copy_key(key), self._copy(value))
        if is_own_dict(original):
            object.__setattr__(shell, "__dict__", shell)
        else:
            self.copy_attributes(original, shell)

    def _fill_list(self, original: list[Any], shell: list[Any]) -> None:
        flat = IMMUTABLE.issuperset(map(type, original))
        shell.extend(original if flat else map(self._copy, original))

    def _fill_set(self, original: set[Any], shell: set[Any]) -> None:
        shell.update(map(self._copy_key, original))

    def _fill_dict(self, original: dict[Any, Any], shell: dict[Any, Any]) -> None:
        self._set_each(original.items(), shell)

    def _copy_key(self, key: Any) -> Any:
        if type(key) in IMMUTABLE or getattr(type(key), "__hash__", None) is object.__hash__:
            return self._copy(key)
        return self.copy_whole(key)  # Its hash needs its fields.

    def copy_whole(self, value: Any) -> Any:
        """Copy a part of the value in hand, and fill it in now: a hash or constructor needs it."""
        depth, self._depth = self._depth, 0
        try:
            return self._copy(value)
        finally:
            self._depth = depth

    def copy_array(self, array: Any) -> Any:
        made = self.remember(array, array.copy("K"))
        if array.dtype.hasobject:  # NumPy's own deep copy would not follow these rules.
            self._fill(self._fill_array, array, made)
        return made

    def _fill_array(self, original: Any, shell: Any) -> None:
        for name in original.dtype.names or ():
            self._fill_array(original[name], shell[name])
        if original.dtype == object:
            items = np.fromiter(map(self._copy, original.flat), object, original.size)
            shell[...] = items.reshape(original.shape)

    def _copy_tuple(self, value: tuple[Any, ...]) -> Any:
        if IMMUTABLE.issuperset(map(type, value)):
            return value
        if self._depth > _DEEPEST:
            self._copy_inner_tuples(value)
        return self._join_tuple(value)

    def _join_tuple(self, value: tuple[Any, ...]) -> Any:
        self._depth += 1
        items = tuple.__new__(type(value), [*map(self._copy, value)])
        self._depth -= 1
        # A tuple cannot be refilled, so its target must fit as it is.
        target = self.targets.pop(id(value), None)
        if target is not None and all(map(is_, target, items)):
            items = target
        return self.memo.get(id(value)) or self.remember(value, items)

    def _copy_inner_tuples(self, value: tuple[Any, ...]) -> None:
        """Copy the innermost first, with no recursion: a tuple cannot be filled in later."""
        work = [(value, iter(value))]
        while work:
            outer, items = work[-1]
            inner = next(
                (i for i in items if is_bare_tuple(type(i)) and id(i) not in self.memo), None
            )
            if inner is not None:
                work.append((inner, iter(inner)))
            elif work.pop() and work:
                self._join_tuple(outer)

    def _copy_reduced(self, value: Any) -> Any:
        """Copy by the pickle protocol, as `copy.deepcopy` would, but under these rules."""
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return value
        padded: tuple[Any, ...] = (*reduced, None, None, None)
        make, args, state, items, pairs = padded[:5]
        copy = self.remember(value, make(*map(self.copy_whole, args)))
        if type(value).__module__ not in ("builtins", "collections"):
            self.self_made.append(copy)
        if state is not None and hasattr(copy, "__setstate__"):
            copy.__setstate__(self.copy_whole(state))
        elif state is not None or _extends_native_reduce(type(value)):
            self.copy_attributes(value, copy)
        if items is not None:
            self._fill(self._append_each, items, copy)
        if pairs is not None:
            self._fill(self._set_each, pairs, copy)
        return copy

    def copy_attributes(self, original: Any, shell: Any) -> None:
        """Give a copy the `__dict__` and slots of its original."""
        cls = type(original)
        if cls not in self._fillers:
            self._fillers[cls] = self._filler(cls)
        self._fill(self._fillers[cls], original, shell)

    def _append_each(self, items: Iterable[Any], shell: Any) -> None:
        for item in items:
            shell.append(self._copy(item))

    def _set_each(self, pairs: Iterable[tuple[Any, Any]], shell: Any) -> None:
        for key, value in pairs:
            shell[self._copy_key(key)] = self._copy(value)
