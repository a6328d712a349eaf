"""A scene's structure: prefabs and entities, with what each inherits merged in."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from covey.ecs.components.packed import layout_of
from covey.ecs.components.relation import rules_of
from covey.persist.classes import name_of
from covey.persist.old_files import todays_name
from covey.scenes.document import MOST_ENTITIES, MOST_NESTING, MOST_VALUES, Location, quote
from covey.scenes.recipes import Instance, Recipe, no_entities
from covey.scenes.values import Reader

VERSION = 1

_TRIAL_VALUES = 2_000_000
"""Past this, no more trial instances: many heirs of one huge component would take hours."""
_TOP_KEYS = ("version", "prefabs", "entities")
_PREFAB_KEYS = ("extends", "components", "links", "children", "disabled")
_ENTITY_KEYS = ("name", "prefab", "components", "links", "children", "disabled")


class WrittenLink(NamedTuple):
    target: str
    value: Recipe
    location: Location


@dataclass(slots=True)
class Template:
    """One entity to be, with its descendants. Prefabs are shared here and expanded by a spawn."""

    location: Location
    name: str | None = None
    components: dict[type, Recipe] = field(default_factory=dict)
    records: dict[type, tuple[Any, ...]] = field(default_factory=dict)
    """The packed components that are the same in every spawn, ready to store."""
    converted: frozenset[type] = frozenset()
    """The components that stand for a class which has gone. That one overruled them."""
    links: dict[type, tuple[WrittenLink, ...]] = field(default_factory=dict)
    disabled: tuple[type, ...] = ()
    child_lists: tuple[list[Template], ...] = ()
    """The children: those of each prefab that it extends, then its own."""
    descendants: int = 0
    weight_below: int = 0
    depth: int = 0
    """The longest chain of prefabs and children that it is made of."""

    @property
    def weight(self) -> int:
        recipes = (*self.components.values(), *(e.value for v in self.links.values() for e in v))
        return self.weight_below + sum(recipe.weight for recipe in recipes)

    def children(self) -> Iterator[Template]:
        for children in self.child_lists:
            yield from children


class Outline:
    """Reads the prefabs and entities of one document."""

    def __init__(self, document: Any, location: Location, reader: Reader) -> None:
        self._reader = reader
        top = location.table(document, 'a table with "prefabs" and "entities"')
        _check_version(top.get("version", VERSION), location.at("version"))
        _check_keys(top, _TOP_KEYS, location)
        self._location = location.at("prefabs")
        written = self._location.table(_given(top, "prefabs", {}), "a table of prefabs by name")
        self._written = {same_form(name): entry for name, entry in written.items()}
        if len(self._written) < len(written):
            raise self._location.error("Two prefabs have names that differ only in Unicode form.")
        self._read: dict[str, Template] = {}
        self._reading: list[str] = []
        self._level = 0
        self._trials_left = _TRIAL_VALUES
        self.prefabs = {name: self._prefab(name, self._location) for name in self._written}
        self.entities = self._entities(_given(top, "entities", []), location.at("entities"))
        everything = Template(location.at("entities"))
        _adopt(everything, self.entities)
        for template in (*self.prefabs.values(), everything):
            _check_size(template, template is not everything)
        for template in self.entities:
            check_complete(template, template.components)
        _check_names(self.entities)

    def _prefab(self, name: str, used_at: Location) -> Template:
        name = same_form(name)
        if name in self._reading:
            cycle = " -> ".join(map(quote, [*self._reading[self._reading.index(name) :], name]))
            raise used_at.error(f"These prefabs form a cycle: {cycle}.")
        if name not in self._written:
            raise used_at.unknown("prefab", name, self._written)
        if name not in self._read:
            self._reading.append(name)
            self._read[name] = self._template(
                self._written[name], self._location.at(name), "extends"
            )
            self._reading.pop()
        return self._read[name]

    def _entities(self, entries: Any, location: Location) -> list[Template]:
        entries = location.items(entries, "a list of entities ([[double brackets]] in TOML)")
        if len(entries) > MOST_ENTITIES:
            raise _too_many(location, len(entries))
        return [self._template(entry, location.at(i), "prefab") for i, entry in enumerate(entries)]

    def _template(self, entry: Any, location: Location, base_key: str) -> Template:
        is_prefab = base_key == "extends"
        entry = location.table(
            entry, "a prefab, as a table" if is_prefab else "an entity, as a table"
        )
        name = None if is_prefab else entry.get("name")
        if name is not None:
            if not isinstance(name, str) or not name:
                raise location.at("name").mismatch(name, "a name in quotes")
            name = same_form(name)
            location = location._replace(name=name)
        _check_keys(entry, _PREFAB_KEYS if is_prefab else _ENTITY_KEYS, location)
        self._level += 1
        if self._level > MOST_NESTING:
            raise _too_deep(location)
        made = Template(location, name)
        if entry.get(base_key) is not None:
            at = location.at(base_key)
            _inherit(made, self._prefab(at.text(entry[base_key], "one prefab's name"), at))
        self._components(made, _given(entry, "components", {}), location.at("components"))
        if entry.get("links") is not None:
            made.links = made.links | _read_links(
                self._reader, entry["links"], location.at("links")
            )
        if entry.get("disabled") is not None:
            made.disabled = self._disabled(made, entry["disabled"], location.at("disabled"))
        if entry.get("children") is not None:
            children = self._entities(entry["children"], location.at("children"))
            _adopt(made, children)
            for child in children:
                check_complete(child, child.components)
        self._level -= 1
        if made.depth >= MOST_NESTING:
            raise _too_deep(location)
        return made

    def _components(self, made: Template, written: Any, location: Location) -> None:
        names: dict[type, str] = {}
        for name, value in location.table(written, "a table of components by class").items():
            at = location.at(name)
            cls = self._reader.component_class(name, location)
            if rules_of(cls):
                raise at.error(f'{cls.__name__} is a relation. Write links.{name} = "its target".')
            is_converted = name != todays_name(name) == name_of(cls)
            if cls in made.converted and not is_converted:
                continue
            if is_converted and cls not in made.converted:
                made.converted |= {cls}
                made.components.pop(cls, None)
            elif names.setdefault(cls, name) != name:
                raise at.error(f"That is the same class as {quote(names[cls])}. Keep one.")
            recipe = self._reader.read(value, cls, at)
            if isinstance(recipe, Instance):
                if recipe.factory.cls is not cls:
                    raise at.error(
                        f"Write {recipe.factory.cls.__name__} as a component of its own."
                    )
                recipe = recipe.over(made.components.get(cls))
            made.components[cls] = recipe
            made.records.pop(cls, None)
            self._trials_left -= recipe.weight
            if not recipe.refers and recipe.lack is None and self._trials_left > 0:
                trial = recipe.make(no_entities)  # What the class refuses shows now, not in play.
                if not recipe.varies and (layout := layout_of(cls)):
                    made.records[cls] = layout.record(trial)

    def _disabled(self, made: Template, written: Any, location: Location) -> tuple[type, ...]:
        classes = {}
        for index, name in enumerate(location.items(written, "a list of class names")):
            at = location.at(index)
            cls = self._reader.component_class(at.text(name, "a class name in quotes"), at)
            if cls not in made.components:
                has = ", ".join(each.__name__ for each in made.components) or "no components"
                raise at.error(f"There is no {name} here to switch off (it has {has}).")
            classes[cls] = name
        return tuple(classes)


def same_form(name: str) -> str:
    """Return a name with its accents composed: editors differ, and it looks the same."""
    return unicodedata.normalize("NFC", name)


def check_complete(template: Template, components: dict[type, Recipe]) -> None:
    for recipe in components.values():
        if recipe.lack is not None:
            location, name = recipe.lack
            inherited = not location.path.startswith(template.location.path + ".")
            raise (template.location if inherited else location).error(
                f"{name} has no default, so it needs a value."
            )


def _read_links(
    reader: Reader, written: Any, location: Location
) -> dict[type, tuple[WrittenLink, ...]]:
    """Read, for each relation, a target's name, a list of names, or a table of values by name."""
    links: dict[type, tuple[WrittenLink, ...]] = {}
    for name, given in location.table(written, "a table of targets by relation").items():
        at, cls = location.at(name), reader.component_class(name, location)
        if (rules := rules_of(cls)) is None:
            raise at.error(f'{cls.__name__} is no relation. A component goes under "components".')
        if cls in links:
            raise at.error("That relation is given twice. Keep one.")
        if isinstance(given, dict):
            entries = [(target, value, at.at(target)) for target, value in given.items()]
        elif isinstance(given, str):
            entries = [(given, {}, at)] if given else []
        else:
            names = at.items(given, "a name, a list of names, or a table of values by name")
            entries = [(target, {}, at.at(index)) for index, target in enumerate(names)]
        if rules.exclusive and len(entries) > 1:
            raise at.error(f"{cls.__name__} is exclusive, so it takes one target.")
        links[cls] = tuple(_link(reader, cls, *entry) for entry in entries)
    return links


def _link(reader: Reader, cls: type, target: Any, fields: Any, location: Location) -> WrittenLink:
    name = location.text(target, "an entity's name in quotes")
    wanted = f"a table of fields, as in {cls.__name__} = {{ its_target = {{ field = 1 }} }}"
    value = reader.read(location.table(fields, wanted), cls, location)
    if value.lack is not None:
        raise location.error(f"{value.lack[1]} has no default, so it needs a value.")
    if not value.refers and type(value.make(no_entities)) is not cls:
        raise location.error(f"A link's value is a {cls.__name__} itself, and no subclass.")
    return WrittenLink(name, value, location)


def _given(table: dict[str, Any], key: str, default: Any) -> Any:
    return default if table.get(key) is None else table[key]


def _inherit(made: Template, base: Template) -> None:
    made.components, made.records = dict(base.components), dict(base.records)
    made.links, made.converted = base.links, base.converted
    made.disabled, made.child_lists, made.depth = base.disabled, base.child_lists, base.depth + 1
    made.descendants, made.weight_below = base.descendants, base.weight_below


def _adopt(parent: Template, children: list[Template]) -> None:
    parent.child_lists += (children,) if children else ()
    for child in children:
        parent.descendants += 1 + child.descendants
        parent.weight_below += child.weight
        parent.depth = max(parent.depth, child.depth + 1)


def _check_version(version: Any, location: Location) -> None:
    if type(version) not in (int, float) or version % 1 or not version >= 1:
        raise location.mismatch(version, f"the scene format's version, {VERSION}")
    if version > VERSION:
        raise location.error(
            f"It is in scene format {quote(version)}, and this Covey reads up to {VERSION}. "
            "Upgrade Covey."
        )


def _check_keys(table: dict[str, Any], known: tuple[str, ...], location: Location) -> None:
    for key in table:
        if key not in known:
            hint = ""
            if {key, *known} >= {"prefab", "extends"}:
                hint = ' A prefab "extends" another, and an entity names its "prefab".'
            elif key[:1].isupper() and "components" in known:
                hint = ' A component goes under "components".'
            raise location.unknown("key", key, known, hint)


def _check_size(template: Template, counts_itself: bool) -> None:
    if template.descendants + counts_itself > MOST_ENTITIES:
        raise _too_many(template.location, template.descendants + counts_itself)
    if template.weight > MOST_VALUES:
        raise template.location.error(
            f"It expands to {template.weight:,} values, and one spawn may make {MOST_VALUES:,}."
        )


def _check_names(entities: list[Template]) -> None:
    """Refuse a name used twice. One inside a prefab is used each time that the prefab is."""
    seen: dict[str, Location] = {}
    work = entities[::-1]
    while work:
        template = work.pop()
        if template.name in seen:
            first = seen[template.name]
            by = "an earlier use of this prefab" if first is template.location else first.path
            raise template.location.error(f"The name is taken by {by}. Names are unique.")
        if template.name is not None:
            seen[template.name] = template.location
        if template.child_lists:
            work += reversed(list(template.children()))


def _too_many(location: Location, count: int) -> Exception:
    return location.error(
        f"It expands to {count:,} entities, and one spawn may make {MOST_ENTITIES:,}."
    )


def _too_deep(location: Location) -> Exception:
    return location.error(f"Prefabs and children nest more than {MOST_NESTING} deep here.")
