"""Objects are compared with their copies in linear time, whatever they share."""

import copy
import random

import pytest

from tests.internals import Comparer


class Counted(float):
    """A number that counts how often it is compared."""

    comparisons = 0
    __hash__ = float.__hash__

    def __eq__(self, other):
        Counted.comparisons += 1
        return float(self) == float(other)


class Node:
    def __init__(self, number, *others):
        self.number, self.others = Counted(number), list(others)


def chain(count, ring):
    nodes = [Node(0)]
    for number in range(1, count):
        nodes.append(Node(number, nodes[-1]))
    if ring:
        nodes[0].others.append(nodes[-1])
    return nodes


def compare(ours, theirs):
    Counted.comparisons, same = 0, Comparer().same
    return list(map(same, ours, theirs)), Counted.comparisons


@pytest.mark.parametrize("ring", [False, True])
def test_a_change_at_the_end_of_a_chain_is_found_once(ring):
    ours, theirs = chain(300, ring), chain(300, ring)
    ours[0].number = Counted(-1)
    verdicts, work = compare(ours[::-1], theirs[::-1])
    assert not any(verdicts) and work < 600


def test_what_changed_components_share_is_compared_once():
    ours, theirs = (
        [[shared, side] for _ in range(300)] for side in (0, 1) for shared in [chain(300, False)]
    )
    verdicts, work = compare(ours, theirs)
    assert not any(verdicts) and work < 600


def test_the_members_of_a_set_are_found_by_their_contents():
    ours, theirs = ({Node(number) for number in range(300)} for _ in range(2))
    verdicts, work = compare([ours], [theirs])
    assert verdicts == [True] and work < 3000
    next(iter(ours)).others.append(1)
    assert compare([ours], [theirs])[0] == [False]


def test_alike_members_of_a_set_may_refer_to_their_holder():
    ours = Node(0)
    ours.others = {Node(1, ours) for _ in range(4)}
    assert compare([ours], [copy.deepcopy(ours)])[0] == [True]


def test_just_the_nodes_that_reach_a_change_differ():
    for seed in range(100):
        rng, nodes = random.Random(seed), [Node(number) for number in range(12)]
        for node in nodes:
            node.others = rng.sample(nodes, rng.randrange(3))
        copies, differing = copy.deepcopy(nodes), [rng.choice(nodes)]
        differing[0].number = Counted(-1)
        for found in differing:
            differing += [n for n in nodes if found in n.others and n not in differing]
        assert compare(nodes, copies)[0] == [node not in differing for node in nodes], seed
