"""Where Numba's own meaning would show through, compiled code gives Python's, or is refused."""

import itertools
import re
import warnings
from dataclasses import dataclass

import numpy as np
import pytest

from covey import CompileError, Res, World, compiled, kit
from tests.compiler import fuzz
from tests.compiler.newcomer import Position

PINNED = """
a = [0, 0]; a[0] += 0.75; b = [[0], [0]]; b[1][0] = g.x; see(m.seen, a + b[1])
a = [0]; pair = (a, 1); pair[0].append(0.5); m.seen[0] = a[1]
m.seen[0] = int(m.uint8[0]) - int(m.uint8[1]); m.seen[1] = float(m.float32[0]) * m.float32[1].item()
m.uint8[0] = g.i
m.int8[:2] = g.x
m.seen[0] = m.uint8[0] + 100; m.seen[1] = m.uint8[0] + m.int64[0]; m.seen[2] = sum(m.uint8)
m.seen[1] = m.float32[0] == 0.1
m.seen[0] = (m.float64[0] > 0) + (m.float64[1] > 0); m.seen[1] = divmod(m.float32[1], 0.3)[1]
m.int64[1:] += m.int64[:-1]; m.seen[0] = (m.uint8 + 100)[0]; m.uint8[:] += 1
view = scaled(m.int64, 1); rest = m.int8.ravel(); rest[0] = 9; m.seen[0] = [v for v in view][0]
see(m.seen, sorted(range(40), key=lambda v: (v * g.i) % 3, reverse=g.j > 0))
m.seen[0] = any(6 // v > 1 for v in (1, 0)); m.seen[1] = max(PRIMES, key=lambda v: -abs(v - g.j))
m.seen[0] = min(v for v in PRIMES if v < g.j); m.seen[1] = SPEEDS[g.mood]
m.seen[0] = ~Status.WET; m.seen[2] = g.status in g.status
m.seen[1] = Status.HOT in Status.WET | g.status
m.seen[:3] = (g.i, g.x, g.j > 0); m.uint8[1:3] = (g.j, 2.7)
m.seen[:3] = np.mean([g.i, 4]), np.argmax((g.x, g.j, 1)), np.median(PRIMES)
see(m.seen, [a * 3 + b for a, b in itertools.product(range(-1, 2), range(g.j % 3))])
cells = itertools.product((0, 2.5), repeat=2); m.seen[:2] = len(list(cells)), len(list(cells))
"""


def test_a_body_that_numba_alone_gets_wrong_gives_pythons_result():
    sources = [f"def body(g, m):\n    {line}\n" for line in PINNED.strip().splitlines()]
    pack = [(source, fuzz.in_python(source)) for source in sources]
    assert all(wanted for _, wanted in pack)
    assert list(fuzz.findings(pack)) == []


def test_a_helper_tells_numpys_float_from_pythons():
    source = "def body(g, m):\n    m.seen[0] = scaled(m.float32[0], m.float64[1])\n"
    assert list(fuzz.findings([(source, fuzz.in_python(source))])) == []


def test_generated_bodies_give_pythons_result():
    pack = list(itertools.islice(fuzz.bodies(7, fuzz.TOPICS), 14))
    assert list(fuzz.findings(pack)) == []


@dataclass(frozen=True)
class Kind:
    speed: float


@dataclass(frozen=True, slots=True)
class Rules:
    gain: float
    kind: Kind
    cells: np.ndarray

    @property
    def pace(self):
        return self.gain * self.kind.speed


KINDS = {"walk": Kind(1.0), "run": Kind(4.0)}
CONFIG = {"laps": 3, "drag": 0.5, "name": "race"}


def race(pos: Position, rules: Res[Rules]):
    pos.x = rules.pace + sum(KINDS["run"].speed * CONFIG["drag"] for _ in range(CONFIG["laps"]))
    pos.y = rules.cells[0] * 2


def test_a_frozen_dataclass_is_a_resource_and_an_item_warns_when_it_wraps(either_way):
    world = World()
    entity = world.spawn(Position())
    world.add_system(compiled(race))
    world.resources.add(Rules(2.0, Kind(3.0), np.array([100], np.uint8)))
    world.step()
    assert entity[Position] == Position(12.0, 200.0)
    world.resources.add(Rules(0.5, Kind(3.0), np.array([200], np.uint8)))
    with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning, match="overflow"):
        world.step()
    with pytest.warns(RuntimeWarning, match="overflow"):
        world.step()
    assert entity[Position] == Position(7.5, 144.0)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("a = list(range(3)); a[0] = 0.5", "0.0 in place of 0"),
        ("list(itertools.combinations(PRIMES, 2))", "Write nested `for` loops"),
        ("list(itertools.product(PRIMES, repeat=g.i))", "must be a constant"),
        ("g.x = np.linalg.norm((g.x, 1.0))", "as from np.array(...)"),
        ("g.x = np.mean([(g.x, 1.0)], axis=0)[0]", "Take each row or column in turn"),
        ("PRIMES[0] = 1", "cannot be changed"),
        ("g.x = (m.int8[0] > 0) - (m.int8[1] > 0)", "int(...)"),
        ("a = (v for v in PRIMES); g.i = sum(a) + sum(a)", "[brackets]"),
        ("g.x = (1, 2) + [3]", "no `+` for a tuple and a list"),
        ("a = m.int8 if g.i else None if g.j else g.x; g.i += a is None", "array of int8"),
    ],
)
def test_a_refusal_is_in_the_users_words(line, advice):
    source = f"def body(g, m):\n    {line}\n"
    with pytest.raises(CompileError, match=re.escape(advice)) as caught:
        fuzz.compiled_world({0: (source, None)})
    assert not re.search(r"packed|UniTuple|int64|float64|iv=|getitem", str(caught.value))


def test_the_user_is_not_told_to_pack_one_of_coveys_own_classes():
    def watch(pos: Position, camera: Res[kit.Camera]):
        pos.x = camera.zoom

    world = World()
    world.add_system(compiled(watch))
    with pytest.raises(CompileError, match=r"Covey's Camera .* a @packed class of your own"):
        world.compile()
