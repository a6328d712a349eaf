"""Only storage, and the inlined paths of `Entity` and `World`, touch the tables."""

import ast
from pathlib import Path

import covey
from covey import World
from tests.internals import Ids, Tables, internals

SOURCE = Path(covey.__file__).parent
INLINED = {"ecs/entities/entity.py", "ecs/entities/store.py", "ecs/base.py"}
READABLE = {
    "side_tables",
    "count",
    "size",
    "moves",
    "seen",
    "life_cycles",
    "borrowed",
    "small",
    "place_of",
    "place_at",
    "slot_of",
    "slot_at",
}
HELD = {*vars(Tables()), *Tables.__slots__, *Ids.__slots__} - {"__dict__", "__weakref__"}
TABLES = HELD - READABLE | {"pool", "edge", "life_cycle", "claim", "reserve"}


def names_a_store(node):
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    return name.endswith("store") or name in ("_source", "_target")


def breaches(text):
    return [
        f"{node.lineno}: {ast.unparse(node)}"
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Attribute)
        and names_a_store(node.value)
        and (node.attr in TABLES or isinstance(node.ctx, ast.Store) or node.attr.startswith("_"))
    ]


def test_nothing_above_storage_touches_the_tables():
    found = {
        name: lines
        for path in SOURCE.rglob("*.py")
        if not (name := path.relative_to(SOURCE).as_posix()).startswith("ecs/storage/")
        and name not in INLINED
        and (lines := breaches(path.read_text(encoding="utf-8")))
    }
    assert found == {}


def test_the_check_sees_a_read_of_a_table_and_any_write():
    assert all(hasattr(internals(World()).store, name) for name in TABLES | READABLE)
    text = "store.free[-1]; self._store.count = 0; store.count; store.alive(1)"
    assert sorted(breaches(text)) == ["1: self._store.count", "1: store.free"]
