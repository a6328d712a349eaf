import random
import sys

import pytest

from covey import Events, SystemDefinitionError, World, kit
from tests.internals import KIT_SYSTEMS


class Ping: ...


def a_system():
    def system(pings: Events[Ping]): ...

    return system


def add_all(pattern, count):
    world, fns = World(), [a_system() for _ in range(count + 2)]
    for at in range(count):
        world.add_system(fns[at], **pattern(fns, at))
    world.step()


def calls_made(fn, *args):
    calls = 0

    def count(frame, event, arg):
        nonlocal calls
        calls += 1

    before = sys.getprofile()
    sys.setprofile(count)
    try:
        fn(*args)
    finally:
        sys.setprofile(before)
    return calls


PATTERNS = {
    "free": lambda fns, at: {},
    "after the last": lambda fns, at: {"after": [fns[at - 1]]},
    "after the next": lambda fns, at: {"after": [fns[at + 1]]},
    "before the last": lambda fns, at: {"before": [fns[at - 1]]},
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_adding_systems_that_can_close_no_cycle_takes_work_in_step_with_their_number(pattern):
    few, many = (calls_made(add_all, PATTERNS[pattern], count) for count in (100, 500))
    assert many < 5.5 * few


def test_the_names_that_may_follow_kit_are_those_of_the_kits_systems(world):
    for part in (
        kit.add_motion,
        kit.add_collision,
        kit.add_drawing,
        kit.add_pointer,
        kit.add_sound,
    ):
        part(world)
    kit.add_input(world, {})
    assert set(world.timings()) == set(KIT_SYSTEMS)


def by_definition(wishes):
    """The running order of {name: (stage, before, after)}, or None if there is none."""
    pairs = {(name, other) for name, wish in wishes.items() for other in wish[1]}
    pairs |= {(other, name) for name, wish in wishes.items() for other in wish[2]}
    pairs = {pair for pair in pairs if set(pair) <= set(wishes)}
    left, order = sorted(wishes, key=lambda name: wishes[name][0] == "update"), []
    while left:
        stage = [name for name in left if wishes[name][0] == wishes[left[0]][0]]
        free = [name for name in stage if not any((other, name) in pairs for other in left)]
        if not free:
            return None
        order.append(free[0])
        left.remove(free[0])
    return order


@pytest.mark.parametrize("seed", range(20))
def test_exactly_the_impossible_orders_are_refused_and_change_nothing(seed):
    chance, world, wishes = random.Random(seed), World(), {}
    names = [f"s{number}" for number in range(24)]
    for name in chance.choices(names, k=80):
        if name in wishes:
            if chance.random() < 0.2:
                world.remove_system(name)
                del wishes[name]
            continue
        stage = "input" if chance.random() < 0.1 else "update"
        wish = stage, *(chance.sample(names, chance.randrange(3)) for _ in range(2))
        if by_definition(wishes | {name: wish}):
            world.add_system(a_system(), *wish, name=name)
            wishes[name] = wish
        else:
            with pytest.raises(SystemDefinitionError, match=r"cycle|comes after"):
                world.add_system(a_system(), *wish, name=name)
        assert list(world.timings()) == by_definition(wishes)
