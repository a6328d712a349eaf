"""What a class is called in a file, and what `schema` and `codec` have taught about it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from covey.core.components.namesakes import defined_again, namesake
from covey.core.errors import CoveyTypeError, CoveyValueError

T = TypeVar("T")
C = TypeVar("C", bound=type)

OWN = "covey."
_SCHEMA = "__covey_schema__"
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

    A class with no schema is version 1. `migrate(version, fields)` gets the fields of an instance
    saved by an earlier version, and returns today's. Subclasses inherit none of this.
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
        setattr(cls, _SCHEMA, Schema(name, version, migrate))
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
    found: Schema = vars(cls).get(_SCHEMA) or Schema()
    return found


def is_own(cls: type) -> bool:
    """Return whether a class is Covey's. The demos' classes count as a user's."""
    package, _, rest = cls.__module__.partition(".")
    return package == "covey" and rest.partition(".")[0] != "demos"


def name_of(cls: type) -> str:
    """Return the name in files: "Health", "Door.State" for a nested class, or "covey.Dying"."""
    name = schema_of(cls).name or cls.__qualname__.rpartition("<locals>.")[2]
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
