"""Lists the public API. `python -m tools.api` rewrites the manual's reference page from it.

`python -m tools.api --pin` also writes today's names and signatures to `tests/public_api.txt`.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from covey.kit import Renderable
from covey.values import hints

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference.md"
PINNED = ROOT / "tests" / "public_api.txt"
MODULES = ["", ".spatial", ".persist", ".scenes", ".app", ".kit", ".inspector", ".batch", ".cli"]
OPERATORS = {
    "__getitem__": "`[]`",
    "__setitem__": "`[] =`",
    "__contains__": "`in`",
    "__iter__": "`for`",
    "__len__": "`len`",
    "__lt__": "`<`",
    "__enter__": "`with`",
}
HANDED_OUT = {
    "covey": [
        "ecs.entities.spawning.Spawned",
        "systems.parameters.links.Neighbours",
        "spatial.space.Offset",
        "systems.states.States",
    ],
    "covey.batch": ["batch.collecting.Collector"],
}
"""Classes that programs use without importing them. Their constructors are not public."""
MADE_BY_COVEY = {
    *("Commands", "Entity", "Events", "Inspector", "Links", "LiveNear", "Lookup", "MapLayer"),
    *("MapObject", "Near", "Prefab", "Property", "Query", "RayHit", "Resources", "Scene"),
    *("Snapshot", "SolidTiles", "Subscription", "TileMap", "Time", "Timer", "View"),
}
"""The other classes whose constructors are not public."""
ATTRIBUTES = {
    "covey.Offset": "x y z length",
    "covey.kit.MapLayer": "name opacity",
    "covey.kit.MapObject": (
        "id name kind x y width height angle shape points properties visible text image"
    ),
    "covey.kit.PygameInput": "others",
    "covey.kit.RayHit": "entity x y normal_x normal_y",
    "covey.kit.SolidTiles": "layer mask",
}
"""The public attributes that are neither properties nor a public constructor's parameters."""


class Member(NamedTuple):
    name: str
    parameters: str = ""
    doc: str = ""
    is_settable: bool = False
    is_override: bool = False


class Entry(NamedTuple):
    """One name of a module."""

    module: str
    name: str
    doc: str
    parameters: str = ""
    members: tuple[Member, ...] = ()
    bases: tuple[str, ...] = ()
    """For an error, the classes that catch it."""
    is_importable: bool = True


class Written(str):
    def __repr__(self) -> str:
        return self


def parameters(fn: object, method: bool = False) -> str:
    listed = []
    for each in list(inspect.signature(fn).parameters.values())[method:]:
        default = each.default
        if default is not each.empty and repr(default).startswith("<"):
            default = Written("...")
        listed.append(each.replace(annotation=each.empty, default=default))
    return str(inspect.Signature(listed))


def own_doc(thing: object) -> str:
    doc = inspect.cleandoc(thing.__doc__ or "")
    first = "" if doc.startswith(f"{getattr(thing, '__name__', '')}(") else doc.partition("\n\n")[0]
    return " ".join(first.split())


def alias_doc(name: str) -> str:
    """Return the string that follows the definition of an alias in `values/hints.py`."""
    body = ast.parse(inspect.getsource(hints)).body
    for place, node in enumerate(body):
        if isinstance(node, ast.AnnAssign) and node.target.id == name:
            return body[place + 1].value.value
    raise LookupError(name)


@cache
def public_names() -> set[str]:
    return {name for end in MODULES for name in importlib.import_module(f"covey{end}").__all__}


def own_bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith("covey")]


def members_of(cls: type) -> Iterator[Member]:
    """Give the properties, operators and documented methods, but not those of a public base."""
    public = [base for base in own_bases(cls)[1:] if base.__name__ in public_names()]
    fields = {f.name for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else ()
    found = {}
    for base in reversed(own_bases(cls)):
        found.update({} if base in public else vars(base))
    for name, value in found.items():
        if (name.startswith("_") and name not in OPERATORS) or name in fields:
            continue
        if isinstance(value, property):
            yield Member(name, "", own_doc(value), is_settable=value.fset is not None)
        elif inspect.isroutine(value) and (value.__doc__ or name in OPERATORS):
            taken = parameters(getattr(cls, name), inspect.isfunction(value))
            is_override = any(hasattr(base, name) for base in public)
            if (cls.__name__, name) != ("Entity", "__setitem__"):  # It only says what to write.
                yield Member(name, taken, own_doc(value), is_override=is_override)


def class_entry(module: str, cls: type, is_importable: bool = True) -> Entry:
    name, ours = cls.__name__, own_bases(cls)
    if issubclass(cls, Exception):
        direct = {base for each in ours for base in each.__bases__}
        built_in = [base for base in cls.__mro__ if base in direct and base not in ours]
        public = [base for base in ours[1:] if base.__name__ in public_names() - {"CoveyError"}]
        bases = [base.__name__ for base in built_in + public if base is not Exception]
        return Entry(module, name, own_doc(cls), bases=tuple(bases or ["Exception"]))
    is_made = is_importable and name not in MADE_BY_COVEY and not issubclass(cls, enum.Enum)
    is_made &= any({"__init__", "__new__"} & set(vars(base)) for base in ours)
    is_made &= not getattr(cls, "_is_protocol", False)
    attributes = ATTRIBUTES.get(f"{module}.{name}", "").split()
    members = (*map(Member, attributes), *members_of(cls))
    taken = parameters(cls) if is_made else ""
    return Entry(module, name, own_doc(cls), taken, members, is_importable=is_importable)


def entries() -> Iterator[Entry]:
    for suffix in MODULES:
        module = importlib.import_module(path := f"covey{suffix}")
        found = []
        for name in module.__all__:
            value = getattr(module, name)
            if isinstance(value, type):
                found.append(class_entry(path, value))
            elif inspect.isfunction(value):
                found.append(Entry(path, name, own_doc(value), parameters(value)))
            else:
                found.append(Entry(path, name, alias_doc(name)))
        for home, _, name in (each.rpartition(".") for each in HANDED_OUT.get(path, ())):
            cls = getattr(importlib.import_module(f"covey.{home}"), name)
            found.append(class_entry(path, cls, is_importable=False))
        yield from sorted(found, key=lambda entry: entry.name.lower())


def signatures() -> list[str]:
    lines = []
    for entry in entries():
        path = f"{entry.module}.{entry.name}"
        lines += [f"{path} < {base}" for base in entry.bases] or [path + entry.parameters]
        for member in entry.members:
            lines.append(f"{path}.{member.name}{member.parameters}")
            lines += [f"{path}.{member.name} = value"] * member.is_settable
    return lines


def call_of(entry: Entry) -> str:
    """Return how it is called, with `...` for the keywords that every renderable takes."""
    inherited = parameters(Renderable).removeprefix("(*, ").removesuffix(")")
    taken = entry.parameters
    if entry.name != "Renderable":
        taken = taken.replace(inherited, "...")
    return f"`{entry.name}{taken}`"


def summary(entry: Entry) -> str:
    sentence = re.split(r"(?<=\.) (?=[A-Z`])", entry.doc)[0]
    return brief(sentence) + " Not importable." * (not entry.is_importable)


def brief(doc: str) -> str:
    """Make "Return the row." into "The row.", unless the sentence has a second verb."""
    found = re.match(r"(?:Return|Say) (\w)((?!.*\b(?:raise|return)\b).*)", doc)
    return found[1].upper() + found[2] if found else doc


def item(entry: Entry) -> str:
    bases = f" ({', '.join(f'`{base}`' for base in entry.bases)})" if entry.bases else ""
    return " ".join([f"- {call_of(entry)}{bases}: {summary(entry)}", *undescribed(entry)])


def described(entry: Entry) -> list[Member]:
    return [member for member in entry.members if member.doc and not member.is_override]


def undescribed(entry: Entry) -> list[str]:
    """Return a sentence for the attributes, and one for the operators, that need no more."""
    names = [member.name for member in entry.members if not member.doc]
    attributes = ", ".join(f"`{name}`" for name in names if name not in OPERATORS)
    operators = ", ".join(shown for name, shown in OPERATORS.items() if name in names)
    return [f"Has {attributes}."] * bool(attributes) + [f"Supports {operators}."] * bool(operators)


def section(entry: Entry) -> list[str]:
    call = [f"{call_of(entry)}:"] * (entry.parameters not in ("", "()"))
    text = " ".join([*call, summary(entry), *undescribed(entry)])
    members = [f"- `{it.name}{it.parameters}`: {brief(it.doc)}" for it in described(entry)]
    return ["", f"### {entry.name}", "", text, "", *members]


def reference() -> str:
    lines = [
        "# API reference",
        "",
        "Every public name. Anything not listed here is private, and may change.",
        "Each has the start of its docstring; `help(name)` shows the rest.",
        "A renderable's `...` stands for the keywords of `Renderable`.",
        "`python -m tools.api` makes this page.",
    ]
    for module, group in groupby(entries(), lambda entry: entry.module):
        found = list(group)
        plain = [entry for entry in found if not described(entry)]
        lines += ["", f"## {module}"] + [""] * bool(plain)
        lines += map(item, sorted(plain, key=lambda entry: (bool(entry.bases), entry.name < "a")))
        lines += (line for entry in found if described(entry) for line in section(entry))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8")
    if "--pin" in sys.argv:
        PINNED.write_text("\n".join(sorted(set(signatures()))) + "\n", encoding="utf-8")
