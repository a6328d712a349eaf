"""Work grows with what is asked for, and not with its square. Calls are counted, not timed."""

import cProfile
import pstats

from covey import Dying, World


def calls(work, size):
    with cProfile.Profile() as profile:
        work(size)
    return pstats.Stats(profile).total_calls


class Common:
    pass


def kinds_and_queries(count):
    world = World()
    for number in range(count):
        kind = type(f"Kind{number}", (), {})
        world.query(kind, Common).on_exit(print)
        world.spawn(kind(), Common())
        assert len(list(world.query(Common, kind))) == 1


def chain(length):
    world = World()
    links = [world.spawn()]
    for _ in range(length):
        links.append(world.spawn(parent=links[-1]))
    return world, links


def die_from_the_tail(length):
    for link in reversed(chain(length)[1]):
        link.die()


def test_a_class_and_a_query_for_each_kind():
    assert calls(kinds_and_queries, 400) < 9 * calls(kinds_and_queries, 50)


def test_die_up_a_chain():
    assert calls(die_from_the_tail, 400) < 9 * calls(die_from_the_tail, 50)


def test_die_reaches_what_was_attached_or_revived_below_the_dying():
    world, (top, *links) = chain(5)
    links[0].die()
    late = world.spawn(parent=links[2])
    top.die()
    assert Dying in late
    links[4].remove(Dying)
    top.parent = world.spawn()
    top.parent.die()
    assert Dying in links[4]
