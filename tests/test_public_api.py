import importlib
import inspect
import pkgutil
import re

import pytest

import covey
from tools import api


@pytest.fixture(scope="module")
def package():
    """What mkdocstrings is given to show. It leaves out whatever has no docstring."""
    return api.load()


def public_modules():
    """Return those with an `__all__`, except the compiler, whose list is for Covey's own use."""
    paths = ["covey", *(f"covey.{each.name}" for each in pkgutil.iter_modules(covey.__path__))]
    modules = [importlib.import_module(path) for path in paths if "._" not in path]
    return [each for each in modules if hasattr(each, "__all__") and each is not covey.compiler]


def test_public_names_and_signatures_are_the_pinned_ones(package):
    pinned = set(api.PINNED.read_text(encoding="utf-8").splitlines())
    assert set(api.signatures(package)) == pinned, "If this change is meant: python -m tools.api"


def test_reference_has_each_public_module_once():
    text = "".join(page.read_text("utf-8") for page in api.ROOT.glob("docs/reference*.md"))
    shown = re.findall(r"^::: (\S+)$", text, re.MULTILINE)
    assert sorted(shown) == sorted(module.__name__ for module in public_modules())


def test_reference_has_a_docstring_for_each_public_name_method_and_property(package):
    shown = {each.path: each for each in api.exported(package) if each.docstring}
    modules = [each for each in public_modules() if each is not covey.math]  # It has `math`'s.
    names = [f"{module.__name__}.{name}" for module in modules for name in module.__all__]
    missing = [name for name in names if name not in shown]
    classes = {pkgutil.resolve_name(it.target_path): it for it in shown.values() if it.is_class}
    missing += [f"{cls.__name__}.{name}" for cls in classes for name in undescribed(cls, classes)]
    private = {"SolidTiles.grid"}  # It is how collision reads the tiles.
    assert set(missing) == private, "Give each a docstring, or a name that starts with _."


def undescribed(cls, shown):
    """Give the methods and properties that neither its entry nor that of a base describes."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("covey")]
    described = {name for base in bases if base in shown for name in shown[base].members}
    described |= {name for base in cls.__mro__ if base not in bases for name in vars(base)}
    for base in bases:
        for name, value in vars(base).items():
            is_member = inspect.isroutine(value) or isinstance(value, property)
            if is_member and not name.startswith("_") and name not in described:
                yield name
