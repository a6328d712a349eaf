"""Each release's names and signatures stay. A signature may only gain optional parameters."""

import ast
from pathlib import Path

import pytest

from tools import api


def parameters(line):
    """Return those that can go by position, and those by keyword alone, each with its default."""
    given = ast.parse(f"def f({line.partition('(')[2].rpartition(')')[0]}): ...").body[0].args

    def pairs(names, defaults):
        defaults = [None] * (len(names) - len(defaults)) + defaults
        return [(name.arg, d and ast.unparse(d)) for name, d in zip(names, defaults, strict=True)]

    positional = pairs(given.posonlyargs + given.args, given.defaults)
    by_keyword = dict(pairs(given.kwonlyargs, given.kw_defaults))
    return positional, by_keyword, (len(given.posonlyargs), bool(given.vararg), bool(given.kwarg))


def still_holds(old, new):
    if new is None or ("(" in old) != ("(" in new):
        return False
    (was, was_named, kinds), (now, now_named, kinds_now) = parameters(old), parameters(new)
    added = [*now[len(was) :], *(pair for pair in now_named.items() if pair[0] not in was_named)]
    kept = now[: len(was)] == was and was_named.items() <= now_named.items()
    return kept and kinds == kinds_now and all(default for _, default in added)


@pytest.mark.parametrize(
    "file",
    sorted(Path(__file__).parent.glob("*/public_api.txt")),
    ids=lambda file: file.parent.name,
)
def test_what_was_released_can_be_called_as_it_was(file):
    today = {line.partition("(")[0]: line for line in api.signatures()}
    lines = file.read_text(encoding="utf-8").splitlines()
    assert [old for old in lines if not still_holds(old, today.get(old.partition("(")[0]))] == []


def test_the_check_tells_a_gain_from_a_break():
    assert still_holds("f(a, *, b=1)", "f(a, c=2, *, b=1, d=3)")
    for broken in ("f(a, c, *, b=1)", "f(c, *, b=1)", "f(a, *, b=2)", "f(a)", "f", None):
        assert not still_holds("f(a, *, b=1)", broken)
