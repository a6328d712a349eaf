"""Makes each mistake of docs/errors.md, to hold the page to the real messages."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from covey import Res, World, compiled, load, packed, save

PAGE = Path(__file__).parent.parent / "docs" / "errors.md"
QUOTED = re.findall(r"^- `(.+)`<br>$", PAGE.read_text(encoding="utf-8"), re.MULTILINE)


@packed
class Position:
    x: float = 0.0


@packed
class Velocity:
    x: float = 0.0


@dataclass
class Health:
    points: int = 100


class Score: ...


@dataclass
class Look:
    image: object


def step_with(world, system):
    world.add_system(system)
    world.step()


def compile_in(world, system):
    pytest.importorskip("numba")
    step_with(world, compiled(system))


def spawn_a_class(world, hero):
    world.spawn(Position)


def ask_for_an_absent_component(world, hero):
    hero[Velocity]


def use_a_dead_entity(world, hero):
    hero.despawn()
    hero[Health]


def use_its_handle(world, hero):
    pos = hero[Position]
    hero.despawn()
    print(pos.x)


def unpack_one_term(world, hero):
    _entity, _pos = world.query(Position).first()


def define_a_class_again(world, hero):
    hero[type("Health", (), {"__module__": __name__})]


def take_dt_as_a_float(world, hero):
    def move(pos: Position, dt: float): ...

    step_with(world, move)


def take_a_resource_as_a_component(world, hero):
    def show(score: Score): ...

    world.resources.add(Score())
    step_with(world, show)


def forget_a_resource(world, hero):
    def show(score: Res[Score]): ...

    step_with(world, show)


def compile_a_dataclass(world, hero):
    def heal(health: Health): ...

    compile_in(world, heal)


def compile_random(world, hero):
    def jitter(pos: Position):
        pos.x += random.random()

    compile_in(world, jitter)


def save_in_a_step(world, hero):
    step_with(world, lambda: save(world, "game.save"))


def load_without_types(world, hero):
    save(world, "game.save")
    load(World(), "game.save", types=[Position])


def save_a_surface(world, hero):
    world.spawn(Look(pytest.importorskip("pygame").Surface((1, 1))))
    save(world, "game.save")


MISTAKES = [
    spawn_a_class,
    ask_for_an_absent_component,
    use_a_dead_entity,
    use_its_handle,
    unpack_one_term,
    define_a_class_again,
    take_dt_as_a_float,
    take_a_resource_as_a_component,
    forget_a_resource,
    compile_a_dataclass,
    compile_random,
    save_in_a_step,
    load_without_types,
    save_a_surface,
]


@pytest.mark.parametrize(("mistake", "quoted"), list(zip(MISTAKES, QUOTED, strict=True)))
def test_the_page_quotes_the_real_message(mistake, quoted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COVEY_COMPILE", "1")
    world = World()
    hero = world.spawn(Health(), Position(), name="hero")
    with pytest.raises(Exception, match=re.escape(quoted)):
        mistake(world, hero)
