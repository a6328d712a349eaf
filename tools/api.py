"""Says what is public, for the manual's reference and for `tests/public_api.txt`.

A module's public names are its `__all__`. A class's public members are those with a docstring,
and its operators. `python -m tools.api` writes them all to `tests/public_api.txt`.
"""

from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).parent.parent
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
REFUSED = ("Entity", "__setitem__")
"""This operator only raises an error that says what to write."""
HANDED_OUT = {
    "covey": [
        "ecs.entities.spawning.Spawned",
        "systems.parameters.links.Neighbours",
        "spatial.space.Offset",
        "systems.states.States",
    ],
    "covey.batch": ["batch.collecting.Collector"],
}
"""Classes that programs use without importing them."""
MADE_BY_COVEY = {
    *("Collisions", "Commands", "Entity", "Events", "Inspector", "Links", "LiveNear", "Lookup"),
    *("MapLayer", "MapObject", "Near", "Prefab", "Property", "Query", "RayHit", "Resources"),
    *("Scene", "Snapshot", "SolidTiles", "Subscription", "TileMap", "Time", "Timer", "View"),
}
"""The other classes whose constructors are not public."""


class PublicOnly(griffe.Extension):
    """Cuts the source's classes down to what a program may use, for mkdocstrings."""

    def on_class_instance(self, *, cls: griffe.Class, **_: object) -> None:
        if any(each.callable_path.endswith(".packed") for each in cls.decorators):
            cls.labels.add("packed")
        if "packed" in cls.labels or "NamedTuple" in map(str, cls.bases):
            # Griffe writes a constructor from the fields only for a dataclass.
            dataclass = griffe.ExprName("dataclasses.dataclass")
            cls.decorators.append(griffe.Decorator(dataclass, lineno=None, endlineno=None))

    def on_function_instance(self, *, func: griffe.Function, **_: object) -> None:
        if func.overloads:
            func.overloads = func.overloads[:2]  # `World.query` has one for each count of terms.

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for path, homes in HANDED_OUT.items():
            module = pkg.modules_collection[path]
            for cls in (pkg[home] for home in homes):
                cls.labels.add("not importable")
                module.set_member(cls.name, griffe.Alias(cls.name, cls))
                module.exports = sorted([*module.exports, cls.name])
        classes = [each.final_target for each in exported(pkg) if each.is_class]
        # All are read before any is changed, since they inherit from each other.
        shown = [(cls, bases_of(cls, classes), members_of(cls, classes)) for cls in classes]
        for cls, bases, members in shown:
            # As plain text, a base does not lend its constructor to a class that shows none.
            cls.bases = [it if "__init__" in members else str(it) for it in bases]
            cls.members = members
            if signs := [sign for name, sign in OPERATORS.items() if name in members]:
                cls.docstring.value += f"\n\nSupports {', '.join(signs)}."


def exported(package: griffe.Module) -> list[griffe.Alias]:
    modules = [package.modules_collection[f"covey{end}"] for end in MODULES]
    return [module[name] for module in modules for name in module.exports]


def bases_of(cls: griffe.Class, public: list[griffe.Class]) -> list[griffe.Expr]:
    """Return its bases, with each private one replaced by that one's own."""
    private = {base.name: base for base in cls.resolved_bases if base not in public}
    bases = []
    for base in cls.bases:
        name = base.canonical_name
        if name in private:
            bases += bases_of(private[name], public)
        else:
            bases.append(str(base).replace(",]", "]") if "*" in str(base) else base)
    return bases


def members_of(cls: griffe.Class, public: list[griffe.Class]) -> dict[str, griffe.Object]:
    """Return its public members and those of its private bases."""
    found = {}
    for each in reversed([cls, *cls.mro()]):
        if each is cls or each not in public:
            found |= each.members
    is_made = cls.name not in MADE_BY_COVEY and "not importable" not in cls.labels
    return {
        name: member if member.parent is cls else griffe.Alias(name, member, parent=cls)
        for name, member in found.items()
        if (name == "__init__" and is_made)
        or (name in OPERATORS and member.is_function and (cls.name, name) != REFUSED)
        or (member.docstring and not name.startswith("_"))
    }


def load() -> griffe.Module:
    extensions = griffe.load_extensions("dataclasses", PublicOnly)
    return griffe.load("covey", search_paths=[ROOT / "src"], extensions=extensions)


def signatures(package: griffe.Module) -> Iterator[str]:
    for each in exported(package):
        yield each.path + call_of(each)
        if each.is_class:
            yield from (f"{each.path} < {base}" for base in each.bases)
            for name, member in each.members.items():
                if name != "__init__":
                    yield f"{each.path}.{name}{call_of(member)}"


def call_of(thing: griffe.Alias) -> str:
    """Return its parameters without their types, or " = value" for a property that can be set."""
    if thing.is_attribute:
        return " = value" * ("writable" in thing.labels)
    if not thing.parameters:
        return "()" * thing.is_function
    untyped = [
        griffe.Parameter(each.name, kind=each.kind, default=each.default)
        for each in thing.parameters
        if each.name != "self"
    ]
    return griffe.Function("", parameters=griffe.Parameters(*untyped)).signature()


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted(signatures(load()))) + "\n", encoding="utf-8")
