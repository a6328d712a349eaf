"""Lists the public API. `python -m tools.api` rewrites the manual's reference page from it.

`python -m tools.api --pin` also writes today's names and signatures to `tests/public_api.txt`.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference.md"
PINNED = ROOT / "tests" / "public_api.txt"
MODULES = ["", ".spatial", ".persist", ".scenes", ".app", ".kit", ".inspector", ".batch", ".cli"]
OPERATORS = {"__contains__", "__enter__", "__getitem__", "__iter__", "__len__"}
HANDED_OUT = {"covey": ["systems.states.States"]}
"""Classes that programs use without importing them."""
MADE_BY_COVEY = {
    *("Commands", "Entity", "Events", "Inspector", "Links", "Lookup", "Near", "Prefab"),
    *("Property", "Query", "Resources", "Scene", "Snapshot", "States", "Subscription", "Time"),
    "Timer",
}
"""Classes whose constructors are not public."""


class Entry(NamedTuple):
    module: str
    signature: str
    doc: str
    is_member: bool = False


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
    return "" if doc.startswith(f"{getattr(thing, '__name__', '')}(") else doc


def alias_doc(name: str) -> str:
    """Return the string that follows the definition of an alias in `core/reflect/hints.py`."""
    body = ast.parse(inspect.getsource(importlib.import_module("covey.core.reflect.hints"))).body
    for place, node in enumerate(body):
        if isinstance(node, ast.AnnAssign) and node.target.id == name:
            return body[place + 1].value.value
    raise LookupError(name)


def overrides(cls: type, member: str) -> bool:
    return any(hasattr(base, member) for base in cls.__mro__[1:] if base.__name__ in public_names())


def public_names() -> set[str]:
    return {name for end in MODULES for name in importlib.import_module(f"covey{end}").__all__}


def class_entries(module: str, cls: type) -> Iterator[Entry]:
    name = cls.__name__
    ours = [base for base in cls.__mro__ if base.__module__.startswith("covey")]
    if issubclass(cls, Exception):
        built_in = next(base for base in cls.__mro__ if base not in ours)
        yield Entry(module, f"{name} < {built_in.__name__}", own_doc(cls))
        return
    is_made = name not in MADE_BY_COVEY and not issubclass(cls, enum.Enum)
    is_made &= any({"__init__", "__new__"} & set(vars(base)) for base in ours)
    is_made &= not getattr(cls, "_is_protocol", False)
    yield Entry(module, name + (parameters(cls) if is_made else ""), own_doc(cls))
    fields = (
        {each.name for each in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else ()
    )
    members = {}
    for base in reversed(ours):
        if base is cls or base.__name__ not in public_names():
            members.update(vars(base))
    for member, value in members.items():
        if (member.startswith("_") and member not in OPERATORS) or member in fields:
            continue
        if isinstance(value, property):
            yield Entry(module, f"{name}.{member}", own_doc(value), True)
        elif inspect.isroutine(value) and not (overrides(cls, member) and not value.__doc__):
            shown = parameters(getattr(cls, member), inspect.isfunction(value))
            yield Entry(module, f"{name}.{member}{shown}", own_doc(value), True)


def entries() -> Iterator[Entry]:
    for suffix in MODULES:
        module = importlib.import_module(f"covey{suffix}")
        found = {name: getattr(module, name) for name in module.__all__}
        for path in HANDED_OUT.get(module.__name__, ()):
            home, _, name = path.rpartition(".")
            found[name] = getattr(importlib.import_module(f"covey.{home}"), name)
        for name, value in sorted(found.items(), key=lambda item: item[0].lower()):
            if isinstance(value, type):
                yield from class_entries(module.__name__, value)
            elif inspect.isfunction(value):
                yield Entry(module.__name__, name + parameters(value), own_doc(value))
            else:
                yield Entry(module.__name__, name, alias_doc(name))


def signatures() -> list[str]:
    return [f"{entry.module}.{entry.signature}" for entry in entries()]


def reference() -> str:
    lines = [
        "# API reference",
        "",
        "Every public name. Anything not listed here is private, and may change.",
        "Each has the first paragraph of its docstring; `help(name)` shows the rest.",
        "`python -m tools.api` makes this page.",
    ]
    module = ""
    for entry in entries():
        if entry.module != module:
            module = entry.module
            lines += ["", f"## {module}"]
        doc = " ".join(entry.doc.partition("\n\n")[0].split())
        if entry.is_member:
            lines += [""] * (not lines[-1].startswith("- "))
            lines.append(f"- `{entry.signature.partition('.')[2]}`" + (f": {doc}" if doc else ""))
        else:
            name = entry.signature.partition("(")[0].partition(" ")[0]
            lines += ["", f"### {name}"]
            lines += ["", f"`{entry.signature}`"] * (entry.signature not in (name, f"{name}()"))
            lines += ["", doc] * bool(doc)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8")
    if "--pin" in sys.argv:
        PINNED.write_text("\n".join(sorted(set(signatures()))) + "\n", encoding="utf-8")
