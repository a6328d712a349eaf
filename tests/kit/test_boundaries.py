"""The kit and the demos use what any program can, and the kit shows nothing private."""

import ast
import importlib
import inspect
from pathlib import Path

import pytest

import covey
import covey.kit

PUBLIC = (
    "covey",
    "covey.math",
    "covey.app",
    "covey.kit",
    "covey.persist",
    "covey.scenes",
    "covey.spatial",
)


def imports(file):
    """Each name that a file imports from Covey, with its module."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("covey")):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((a.name, None) for a in node.names if a.name.startswith("covey"))


def is_public(module, name):
    if module not in PUBLIC:
        return False
    return f"{module}.{name}" in PUBLIC or name in (None, *importlib.import_module(module).__all__)


FOR_THE_KIT = (
    *(
        "covey.app.window",
        "covey.app.input",
        "covey.host.text",
        "covey.values.hints.Named",
        "covey.host.environment",
        "covey.world",
    ),
    *("covey.errors", "covey.ecs.query.query", "covey.ecs.storage.joins"),
    *("covey.host.structs", "covey.toolchain.loops", "covey.systems.when_hot"),
    *("covey.host.bundle", "covey.ecs.storage.slots", "covey.ecs.storage.addresses"),
    "covey.compiler.threads",  # One pool of threads serves systems and drawing.
    # For a kind of parameter of its own.
    *("covey.systems.parameters.base", "covey.systems.parameters.registry"),
    *("covey.compiler.bindings", "covey.compiler.parameters.iterables"),
    *("covey.compiler.jit.emit", "covey.compiler.jit.handles", "covey.compiler.jit.problems"),
    *("covey.toolchain.templates", "covey.toolchain.lowering"),
)


@pytest.mark.parametrize(("package", "shared"), [("kit", FOR_THE_KIT), ("demos", ())])
def test_only_public_names_are_imported_from_the_rest_of_covey(package, shared):
    """The kit also raises the errors that the rest of Covey does, and has loops of its own."""
    files = list(Path(covey.__file__).with_name(package).rglob("*.py"))
    private = [
        f"{file.name}: {module}.{name}"
        for file in files
        for module, name in imports(file)
        if not {module, f"{module}.{name}"} & set(shared)
        and not (f"{module}.".startswith(f"covey.{package}.") or is_public(module, name))
    ]
    assert files and not private


@pytest.mark.parametrize("name", ["Actions", "Contacts", "Shape", "Sprite", "Text"])
def test_a_constructor_takes_none_of_the_kits_own_bookkeeping(name):
    taken = inspect.signature(getattr(covey.kit, name)).parameters
    assert not [each for each in taken if each.startswith("_") or each in ("died", "started")]
