"""Covey changes nothing for the functions that a user gives to `numba.njit`."""

SOURCE = """
    import math
    from enum import IntEnum
    import numba
    import numpy as np
    from covey import World, compiled, packed

    class Size(IntEnum):
        SMALL = 1
        BIG = 2

    @packed
    class Total:
        n: float = 0.0

    def pattern(x):
        match (x, 2.0):
            case (a, b):
                return a + b
        return 0.0

    def as_float(x):
        return Size.BIG if x > 0 else x

    cases = [
        pattern,
        as_float,
        lambda x: np.clip(x, 0.0, 1.0),
        lambda x: math.fmod(x, 2.0),
        lambda x: math.log(x, 2.0),
        lambda x: math.hypot(x, x, x),
        lambda x: math.dist((x, x), (0.0, 0.0)),
        lambda x: math.isclose(x, 3.0),
        lambda x: any((x, x)),
        lambda x: all((x, x)),
        lambda x: reversed((x, 1.0))[0],
        lambda x: (1, x)[int(x) - 2],
        lambda x: sum((1, x)),
        lambda x: float(Size.BIG),
        lambda x: max(Size.BIG, Size.SMALL).value,
        lambda x: Size.BIG << 1,
        lambda x: x * 2,
    ]

    def outcome(case):
        try:
            return numba.njit(case)(3.0)
        except Exception as error:
            return type(error).__name__

    before = [outcome(case) for case in cases]

    terms = " + ".join(f"case{at}(3.0)" for at in range(len(cases)))
    scope = {f"case{at}": case for at, case in enumerate(cases)} | {"Total": Total}
    exec(f"def add(total: Total): total.n = {terms}", scope)
    world = World()
    entity = world.spawn(Total())
    world.add_system(compiled(scope["add"]))
    world.step()
    assert entity[Total].n > 30  # Covey has compiled them all, after Numba refused most.

    after = [outcome(case) for case in cases]
    assert after == before, list(zip(before, after))
    print(before[-1], sum(isinstance(result, str) for result in before) > 8)
"""


def test_njit_compiles_and_refuses_the_same_before_and_after_covey_has_compiled(launch):
    assert launch(SOURCE)()[0] == "6.0 True\n"
