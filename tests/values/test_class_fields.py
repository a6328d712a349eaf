from dataclasses import dataclass, field
from typing import NamedTuple

import attrs
import pytest

from covey import packed
from tests.internals import ClassFields, field_type


@dataclass
class Data:
    x: float
    n: int = field(default_factory=lambda: 3)


@packed
class Packed:
    x: float
    n: int = 3


@attrs.define
class Attrs:
    x: float
    n: int = attrs.Factory(lambda: 3)


class Named(NamedTuple):
    x: float
    n: int = 3


class Plain:
    def __init__(self, x: "float", n: int = 3):
        self.x = x
        self.n = n


@pytest.mark.parametrize("cls", [Data, Packed, Attrs, Named, Plain])
def test_every_sort_of_class_gives_the_same_answers(cls):
    found = ClassFields(cls)
    assert found.fields == list(found.parameters) == ["x", "n"]
    assert found.defaults["x"] is None
    assert found.defaults["n"](None) == 3
    assert field_type(*found.argument_annotation("x")) is float
    assert found.is_strict == (cls is not Plain)
