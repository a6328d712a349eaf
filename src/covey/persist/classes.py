"""What a class is called in a file, what `schema` and `codec` teach, and finding it by name."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from covey.ecs.components.classes import SCHEMA, saved_name
from covey.ecs.components.namesakes import defined_again, namesake
from covey.ecs.components.packed import layout_of
from covey.errors import CoveyTypeError, CoveyValueError, FormatError, suggest
from covey.host import bundle
from covey.values.hints import imported
from covey.values.introspection import is_coveys

T = TypeVar("T")
C = TypeVar("C", bound=type)

OWN = "covey."
_SCALARS = (type(None), bool, int, float, str, bytes)


class Schema(NamedTuple):
    name: str | None = None
    version: int = 1
    migrate: Callable[[int, Any], Any] | None = None


class Codec(NamedTuple):
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


CODECS: dict[type, Codec] = {}
"""By exact class, in the order taught."""


def schema(
    *,
    name: str | None = None,
    version: int = 1,
    migrate: Callable[[int, dict[str, Any]], dict[str, Any]] | None = None,
) -> Callable[[C], C]:
    """Set a class's name in files, its version, and how to read the versions before it.

    A file names a class without its module, as "Bag" or "Door.State". So two of your classes need
    different names, but yours never clash with Covey's.

    A class with no schema is version 1. `migrate(version, fields)` gets the fields of an instance
    saved by an earlier version, and returns today's. A save from a later version is refused.
    Subclasses inherit none of this.

    A class that is nested in a packed one has its own version. The outer class's `migrate` gets
    today's instance of it, or a dict if that class has gone.
    """
    if name is not None and (not isinstance(name, str) or not name or name.startswith(OWN)):
        raise CoveyValueError(
            f'A schema\'s name is a str that is not empty and not "{OWN}...", but it is {name!r}.'
        )
    if type(version) is not int or not 1 <= version < 1 << 31:
        raise CoveyValueError(f"A schema's version is a whole number from 1 up, not {version!r}.")
    if migrate is not None and not callable(migrate):
        raise CoveyTypeError(f"migrate is a function of (version, fields), not {migrate!r}.")
    if migrate is not None and version == 1:
        raise CoveyValueError(
            "migrate would never be called: a class with no schema is version 1 already. "
            "Write version=2."
        )

    def mark(cls: C) -> C:
        if not isinstance(cls, type):
            raise CoveyTypeError(f"@schema goes on a class, not on {cls!r}.")
        setattr(cls, SCHEMA, Schema(name, version, migrate))
        return cls

    return mark


def codec(cls: type[T], encode: Callable[[T], Any], decode: Callable[[Any], T]) -> None:
    """Teach saves, snapshots and scenes exactly this class, in every world.

    `encode(value)` returns anything that can be saved, and `decode` turns that back. The class need
    not be listed in `types`.
    """
    if not isinstance(cls, type):
        raise CoveyTypeError(f"codec() takes a class first, not {cls!r}.")
    if cls in (*_SCALARS, list, tuple, dict, set) or is_own(cls):
        raise CoveyValueError(f"Covey saves {cls.__name__} itself, and that cannot be changed.")
    if not (callable(encode) and callable(decode)):
        raise CoveyTypeError(f"codec({cls.__name__}, encode, decode) takes two functions.")
    CODECS.pop(cls, None)
    CODECS[cls] = Codec(encode, decode)


def schema_of(cls: type) -> Schema:
    found: Schema = vars(cls).get(SCHEMA) or Schema()
    return found


def is_own(cls: type) -> bool:
    """Return whether a class is Covey's. The demos' classes count as a user's."""
    return is_coveys(cls.__module__)


def name_of(cls: type) -> str:
    """Return the name in files: "Health", "Door.State" for a nested class, or "covey.Dying"."""
    name = saved_name(cls)
    return OWN + name if is_own(cls) else name


def clash(first: type, second: type) -> str:
    """Return the message for two classes of one name."""
    if namesake(first, [second]) and "<locals>" not in first.__qualname__:
        return f'Two classes are called "{name_of(first)}". {defined_again(first)}'
    return (
        f'Two classes are called "{name_of(first)}": {first.__module__}.{first.__qualname__} and '
        f"{second.__module__}.{second.__qualname__}. A file names classes without their module, so "
        'rename one, or mark it @covey.persist.schema(name="...").'
    )


Types: TypeAlias = Iterable[type | ModuleType]

_PACKAGES = ("covey", "covey.app", "covey.kit")
"""All that a file can cause to be imported, besides pygame for pygame's values."""
_own: dict[str, type] = {}


class TypeRegistry:
    """Finds the classes that a file may name: those in `types`, those taught, and Covey's own."""

    def __init__(self, types: Types = (), *, drops_fields: bool = False) -> None:
        self.drops_fields = drops_fields
        """Whether to leave out a field that its class has lost, unless that has gained another."""
        if isinstance(types, str | type | ModuleType) or not isinstance(types, Iterable):
            raise CoveyTypeError(
                f"types is a list of classes and modules, not {types!r}. Write types=[...]."
            )
        self._listed: dict[str, type] = {}
        self._held: dict[str, dict[type, None]] = {}
        for entry in types:
            if isinstance(entry, type):
                first = self._listed.setdefault(name_of(entry), entry)
                if first is not entry:
                    raise FormatError(clash(first, entry))
                classes: Iterable[type] = _with_nested([entry])
            elif isinstance(entry, ModuleType):
                classes = _with_nested(_held_by(entry))
            else:
                raise CoveyTypeError(
                    f"types lists classes and modules, and {entry!r} is neither. "
                    "Import it, and pass the class or the module itself."
                )
            for cls in classes:
                self._held.setdefault(name_of(cls), {})[cls] = None

    def find(self, name: str, *, bare: bool = False) -> type | None:
        """Return the class of this name, or None. With `bare`, "Dying" also finds "covey.Dying".

        Two helper classes in listed modules may share a name as long as no file uses it.
        """
        if name.startswith(OWN):
            return own_class(name)
        found = list(self._held.get(name, ())) or _taught(name)
        if len(found) > 1:
            raise FormatError(clash(found[0], found[1]))
        if found:
            return found[0]
        return own_class(OWN + name) if bare else None

    def get(self, name: str) -> type:
        """Return the class that a save names, or raise."""
        found = self.find(name)
        if found is not None:
            return found
        if name.startswith(OWN):
            raise FormatError(
                f'It names the class "{name}", which this Covey lacks. It may need a later '
                "release, or pygame: pip install pygame-ce."
            )
        raise FormatError(
            f'It names the class "{name}", which is not in types=[...].'
            f"{suggest(name, self._held)} List the class or its module; if it was renamed, mark "
            f'it @covey.persist.schema(name="{name}"); if it was removed, keep a stand-in.'
        )

    def names(self) -> list[str]:
        """Return the names to suggest from: the user's, then Covey's public ones."""
        own = [name_of(cls) for package in _own_packages() for cls in _public(package)]
        return [*self._held, *map(name_of, CODECS), *own]


def own_class(name: str) -> type | None:
    """Return the class called "covey.Name". Only a public name is kept for good, as a file is."""
    if name not in _own and (found := _search_own(name)) is not None:
        _own[name] = found
    return _own.get(name)


def _search_own(name: str) -> type | None:
    bare = name.removeprefix(OWN).partition(".")[0]
    for package in _own_packages():
        if bare in package.__all__ and isinstance(found := getattr(package, bare, None), type):
            return next((cls for cls in _with_nested([found]) if name_of(cls) == name), None)
    return None


def _own_packages() -> Iterator[ModuleType]:
    for name in _PACKAGES:
        try:
            package = importlib.import_module(name)
        except ImportError:  # An optional part, whose extra is not installed.
            continue
        if hasattr(package, "__all__"):
            yield package


def _public(package: ModuleType) -> list[type]:
    members = (vars(package).get(name) for name in package.__all__)
    return [member for member in members if isinstance(member, type) and is_own(member)]


def _taught(name: str) -> list[type]:
    # A class that was defined again, as in a notebook, replaces the earlier one.
    by_origin = {(c.__module__, c.__qualname__): c for c in CODECS if name_of(c) == name}
    return list(by_origin.values())


def _held_by(module: ModuleType) -> list[type]:
    """Return the classes in a module and its imported submodules, but not other libraries'."""
    prefix, home = module.__name__ + ".", module.__name__.partition(".")[0]
    inner = [found for name, found in list(sys.modules.items()) if name.startswith(prefix)]
    return [
        member
        for holder in (module, *inner)
        for member in _members(holder)
        if issubclass(type(member), type)
        and (member.__module__.partition(".")[0] == home or not is_library(member.__module__))
    ]


def _members(module: ModuleType) -> Iterator[Any]:
    for member in list(getattr(module, "__dict__", {}).values()):
        with contextlib.suppress(ImportError):  # A lazy import of a package that is optional.
            yield imported(member)


def is_library(module: str) -> bool:
    """Return whether the module of this name comes with Python or was installed as a package."""
    if module.partition(".")[0] in sys.stdlib_module_names or bundle.is_installed(module):
        return True
    # A module of C may have no file, so its package's counts too.
    named = module, module.partition(".")[0]
    path = str([getattr(sys.modules.get(each), "__file__", "") for each in named])
    installed = "site-packages" in path or "dist-packages" in path
    return installed and not module.startswith("covey.demos")


def _with_nested(classes: list[type]) -> list[type]:
    for cls in classes:
        classes += [
            member
            for name, member in vars(cls).items()
            if isinstance(member, type) and member.__qualname__ == f"{cls.__qualname__}.{name}"
        ]
        if (layout := layout_of(cls)) is not None:
            classes += [field.hint for field in layout.nested if field.hint not in classes]
    return classes
