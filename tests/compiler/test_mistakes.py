"""A newcomer's slips. Each gets a short error with the line marked `# here`, and a way out."""

import inspect
import math
import random
import time
import traceback
from random import uniform

import numpy as np
import pytest

from covey import (
    Commands,
    CompileError,
    Dt,
    During,
    Entity,
    Lookup,
    Res,
    Rng,
    World,
    compiled,
    kit,
)
from tests.compiler.newcomer import (
    Half,
    Health,
    Position,
    Score,
    Sprite,
    Terrain,
    marked_line,
    step_with,
)

SEEN = []
SPEEDS = {"walk": 1.0}
SPRITE = Sprite()
TABLE = np.arange(3.0)
ORIGIN = Position()
kills = 0


def countdown(n):
    return 0 if n == 0 else ping(n)


def ping(n):
    return countdown(n - 1)  # here


def misspelling_helper(pos):
    return pos.why  # here


def inverse(x):
    return 1 / x  # here


def spawns_a_during(pos: Position, commands: Commands):
    commands.spawn(During(pos))  # here


def spawns_a_sprite(pos: Position, commands: Commands):
    commands.spawn(kit.Sprite("ship"))  # here


def misspelt_field(pos: Position):
    pos.z += 1  # here


def misspelt_assignment(pos: Position):
    pos.xx = 1.0  # here


def misspelt_in_a_helper(pos: Position):
    pos.x = misspelling_helper(pos)


def misspelt_name(pos: Position):
    pos.x = TABEL[0]  # here  # noqa: F821


def misspelt_math(pos: Position):
    pos.x = math.sqroot(2.0)  # here


def misspelt_method(pos: Position, rng: Rng):
    pos.x = rng.randrage(0, 3)  # here


def global_list(pos: Position):
    SEEN.append(pos.x)  # here


def global_dict(pos: Position):
    SPEEDS["walk"] = pos.x  # here


def global_counter(pos: Position):
    global kills
    kills = 1  # here


def global_array_write(pos: Position):
    TABLE[0] = pos.x  # here


def global_record_write(pos: Position):
    ORIGIN.x = pos.x  # here


def object_component(pos: Position, sprite: Sprite):  # here
    pos.x = sprite.frame


def entity_parameter(pos: Position, entity: Entity):  # here
    entity.despawn()


def world_parameter(pos: Position, world: World):  # here
    world.spawn()


def object_resource(pos: Position, sprite: Res[Sprite]):  # here
    pos.x = sprite.frame


def object_method(pos: Position):
    SPRITE.advance()  # here


def object_spawned(pos: Position, commands: Commands):
    commands.spawn(Sprite())  # here


def random_module(pos: Position):
    pos.x = random.random()  # here


def random_function(pos: Position):
    pos.x = uniform(0, 1)  # here


def numpy_random(pos: Position):
    pos.x = np.random.rand()  # here


def clock(pos: Position):
    pos.x = time.time()  # here


def float_into_int(health: Health, dt: Dt):
    health.points -= 5 * dt  # here


def float_into_new_int(pos: Position, commands: Commands):
    commands.spawn(Health(points=pos.x))  # here


def string_into_float(pos: Position):
    pos.x = "left"  # here


def half_precision(half: Half):
    half.value += 1.0  # here


def float_index(pos: Position, terrain: Res[Terrain]):
    pos.y = terrain.heights[pos.x]  # here


def indexed_component(pos: Position):
    pos.x = pos[1]  # here


def recursive_helper(health: Health):
    health.points = countdown(health.points)


def recursive_method(pos: Position):
    pos.x = pos.spiral()


def two_types(pos: Position):
    side = "left" if pos.x < 0 else 1.0  # here
    print(side)


def class_for_value(pos: Position, commands: Commands):
    commands.spawn(Position)  # here


def class_for_component(pos: Position):
    pos.x = Health.points  # here


def component_for_id(pos: Position, commands: Commands):
    commands.despawn(pos)  # here


def unknown_keyword(pos: Position, commands: Commands):
    commands.spawn(Position(z=1.0))  # here


def missing_argument(pos: Position):
    pos.x = inverse()  # here


def local_import(pos: Position):
    import cmath  # here

    pos.x = cmath.pi


def file_access(pos: Position):
    open("log.txt")  # here  # noqa: SIM115


def unchecked_index(pos: Position):
    pos.x = TABLE.flat[10**9]  # here


def parallel_whole_array_write(health: Health, terrain: Res[Terrain]):
    heights = terrain.heights
    heights += 1.0  # here


def identity(pos: Position, health: Health, places: Lookup[Position]):
    if places[health.foe] is not pos:  # here
        pos.x = 1.0


def parallel_runs_once(dt: Dt):  # here
    print(dt)


def printed_component(pos: Position):
    print(pos)  # here


def too_few_names(pos: Position):
    pos.x, pos.y = divmod(pos.x, 2.0) + (1.0,)  # here  # noqa: RUF005


def keyword_in_raise(pos: Position):
    raise ImportError("no", name="this")  # here


def specific_except(pos: Position):
    try:
        pos.x = 1 / pos.y
    except ZeroDivisionError:  # here
        pos.x = 0.0


def generator(pos: Position):
    for x in (n for n in range(3)):  # here
        pos.x = x


def parallel_lookup_write(health: Health, places: Lookup[Position]):
    places[health.foe].x = 1.0  # here


def parallel_resource_write(health: Health, score: Res[Score]):
    score.total += 1  # here


def parallel_array_write(health: Health, terrain: Res[Terrain]):
    terrain.heights[0] = 1.0  # here


def parallel_own_lookup(health: Health, others: Lookup[Health]):
    health.points = others[health.foe].points  # here


REFUSED = [
    (misspelt_field, 'Position has no field "z" (it has x, y)'),
    (misspelt_assignment, 'Did you mean "x"?'),
    (misspelt_in_a_helper, 'no field "why"', misspelling_helper),
    (misspelt_name, 'Did you mean "TABLE"?'),
    (misspelt_math, 'Did you mean "sqrt"?'),
    (misspelt_method, "randrange"),
    (global_list, "SEEN is a list"),
    (global_dict, "cannot be changed"),
    (global_counter, "Res[...]"),
    (global_array_write, "read-only"),
    (global_record_write, "Make it a resource"),
    (object_component, "Mark Sprite @packed"),
    (entity_parameter, "EntityId"),
    (world_parameter, "Commands"),
    (object_resource, "NamedTuple"),
    (object_method, "SPRITE.advance belongs to an ordinary Python object"),
    (object_spawned, "Mark Sprite @packed"),
    (random_module, "rng: Rng"),
    (random_function, "rng: Rng"),
    (numpy_random, "rng: Rng"),
    (clock, "dt: Dt"),
    (float_into_int, "Use int(...)"),
    (float_into_new_int, "Use int(...)"),
    (string_into_float, "holds a float, not a str"),
    (half_precision, "numpy.float32"),
    (float_index, "an index must be an integer"),
    (indexed_component, "Name a field"),
    (recursive_helper, "Write it as a loop", ping),
    (recursive_method, "Write it as a loop", Position.spiral),
    (two_types, "one type"),
    (class_for_value, "Write Position(...)"),
    (class_for_component, "Take a parameter of type Health"),
    (component_for_id, "EntityId"),
    (unknown_keyword, "Its fields are: x, y"),
    (missing_argument, "missing a required argument"),
    (local_import, "top of the file"),
    (file_access, "remove @compiled"),
    (unchecked_index, ".ravel()"),
    (parallel_whole_array_write, "read-only"),
    (identity, "Compare ids"),
    (parallel_runs_once, "no rows to spread"),
    (printed_component, "Print its numbers"),
    (too_few_names, "3 values are unpacked into 2 names"),
    (keyword_in_raise, "by position"),
    (specific_except, "with `if` first"),
    (generator, "[brackets]"),
    (spawns_a_during, "by ChildOf to one that has a During"),
    (spawns_a_sprite, "kit.PackedSprite"),
    (parallel_lookup_write, "Use Commands"),
    (parallel_resource_write, "in a second system that is not parallel"),
    (parallel_array_write, "write the array in a second system"),
    (parallel_own_lookup, "also has a Lookup"),
]


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case[0].__name__)
def test_what_cannot_compile_is_refused_with_its_line_and_a_way_out(case):
    system, advice, culprit = (*case, case[0])[:3]
    with pytest.raises(CompileError) as caught:
        step_with(system)
    text, place = str(caught.value), f"{inspect.getfile(culprit)}:{marked_line(culprit)}"
    assert text.startswith(f'{place} in system "{system.__name__}": ')
    assert advice in text
    assert "# here" in text
    assert len(text.splitlines()) <= 3
    assert "numba" not in "".join(traceback.format_exception(caught.value)).lower()


def test_a_refused_system_is_refused_again_and_can_be_removed():
    world = World()
    entity = world.spawn(Position())
    world.add_system(compiled(misspelt_field))
    for attempt in (world.compile, world.step):
        with pytest.raises(CompileError):
            attempt()
    world.remove_system(misspelt_field)
    world.step()
    assert entity[Position].x == 0.0
