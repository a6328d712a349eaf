from enum import Enum, Flag, auto
from typing import Annotated

import pytest

from tests.internals import UnfitTextError, guess, parse


class Gait(Enum):
    WALK = 1


class Layer(Flag):
    GROUND = auto()
    AIR = auto()


@pytest.mark.parametrize(
    ("text", "hint", "exact", "loose"),
    [
        ("1e6", int | float, 1e6, 1_000_000),
        ("1", bool | int, 1, True),
        ("none", str | None, "none", None),
        ("nan", float | str, float("nan"), "nan"),
        ("walk", Gait | str, "walk", Gait.WALK),
        ("GROUND | AIR", Layer | str, Layer.GROUND | Layer.AIR, "GROUND | AIR"),
        (" 3 ", Annotated[str, "any text"] | int, 3, 3),
    ],
)
def test_each_spelling_gives_a_text_to_its_own_type_of_a_union(text, hint, exact, loose):
    assert repr(parse(text, hint)) == repr(exact)
    assert repr(parse(text, hint, loose=True)) == repr(loose)


def test_a_guess_takes_a_capital_true_only_loosely():
    texts = ["true", "True", "2", "1e2", "yes"]
    assert repr([guess(text) for text in texts]) == "[True, 'True', 2, 100.0, 'yes']"
    assert repr([guess(text, loose=True) for text in texts]) == "[True, True, 2, 100.0, 'yes']"


def test_a_refusal_says_all_that_would_fit():
    with pytest.raises(UnfitTextError, match=r"^None or a whole number or one of WALK$"):
        parse("run", int | Gait | None)
