"""Writes bodies from what docs/compiled.md allows, and runs each compiled and as Python.

    python -m tests.compiler.fuzz FIRST_SEED SECONDS [TOPIC...]

The grammar avoids the differences that the manual lists, though a long run meets one now and then.
"""

import itertools
import math
import random
import re
import sys
import time
import warnings
from collections import Counter, namedtuple
from enum import IntEnum, IntFlag

import numpy as np

from covey import CompileError, Res, World, compiled, packed

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
DTYPES = [*INTEGERS, "float32", "float64", "bool"]
Arrays = namedtuple("Arrays", [*DTYPES, "grid", "seen"])
INPUTS = 12


class Mood(IntEnum):
    IDLE = 0
    HUNT = 1
    FLEE = 2


class Status(IntFlag):
    WET = 1
    HOT = 2
    SLOW = 4


@packed
class Given:
    body: int = 0
    i: int = 0
    j: int = 0
    x: float = 0.0
    y: float = 0.0
    mood: Mood = Mood.IDLE
    status: Status = Status.WET


def scaled(value, by):
    return value * by


def see(seen, values):
    at = 4
    for value in values:
        seen[at] = value
        at += 1
    seen[3] = at


SCOPE = {
    "math": math,
    "np": np,
    "Mood": Mood,
    "Status": Status,
    "scaled": scaled,
    "see": see,
    "itertools": itertools,
    "Res": Res,
    "Given": Given,
    "Arrays": Arrays,
    "PRIMES": [2, 3, 5, 7],
    "STEPS": [(0, 1), (1, 0), (-1, 0)],
    "SPEEDS": {Mood.IDLE: 0.5, Mood.HUNT: 2.0},
    "COSTS": {1: 10, -2: 20, 3: 30},
}

# Each <name> is replaced by one of its lines. Those before the blank line end a deep expression.
GRAMMAR = {
    "k": "0 ; 1 ; 2 ; -1 ; 3 ; -2 ; g.i % 4 ; g.j",
    "int": """g.i ; g.j ; 1 ; 3 ; -2 ; 100 ; 200

        (<int> <whole> <int>) ; (<int> <whole> <int>) ; int(<float>) ; int(<item>) ; int(<item>)
        round(<float>) ; math.floor(<float>) ; math.ceil(<item>) ; abs(<int>) ; (-<int>) ; (~<int>)
        min(<int>, <int>) ; max(<int>, <int>, <int>) ; (<int> if <bool> else <int>) ; int(<bool>)
        (<bool> <sum> <bool>) ; (<int> or <int>) ; (<int> and <int>) ; divmod(<int>, <int>)[<k> % 2]
        (<int> << <k>) ; (<int> >> <k>) ; (<int> ** 2) ; m.<integer>[<k>].item() ; round(<item>)
        (g.mood <whole> <int>) ; int(<flags>) ; PRIMES[<k>] ; COSTS[<k>] ; COSTS.get(<k>, <int>)
        STEPS[<k>][1] ; (<int>, <int>, <int>)[<k>] ; len(range(<int>, <int>, <k>))
        math.gcd(<int>, <int>) ; (<bool> <whole> <int>) ; (-<bool>) ; abs(<bool>)""",
    "float": """g.x ; g.y ; 0.1 ; -2.5 ; 0.75

        (<float> <real> <float>) ; (<float> <real> <int>) ; (<int> / <int>) ; float(<item>)
        float(<int>) ; float(<bool>) ; abs(<float>) ; min(<float>, <float>) ; max(<float>, <float>)
        math.sqrt(abs(<float>)) ; math.sqrt(<item>) ; math.copysign(<float>, <float>)
        (<float> if <bool> else <float>) ; (<float> or <float>) ; m.float32[<k>].item()
        divmod(<float>, <float>)[<k> % 2] ; SPEEDS[g.mood] ; SPEEDS.get(g.mood, <float>)
        math.fabs(<item>) ; (<float> * <bool>) ; (<float> ** 2)""",
    "bool": """(g.i > 0) ; (g.x < g.y) ; True

        (<int> <compare> <int>) ; (<float> <compare> <int>) ; bool(<item> <compare> <number>)
        (not <number>) ; (<bool> and <bool>) ; (<bool> <bits> <bool>) ; bool(<number>)
        (<int> in (<int>, <int>)) ; (<int> in PRIMES) ; (<int> not in COSTS) ; (<flags> in <flags>)
        ((<int>, <float>) <compare> (<int>, <float>)) ; (<int> < <int> <= <float>)
        (<int> in range(<int>, <int>, <k>)) ; (g.mood <compare> <int>) ; bool(<flags>)
        (<flags> <compare> <flags>) ; (<flags> <compare> <int>) ; (<flags> is <flags>)""",
    "flags": """g.status ; Status.HOT ; Status.WET

        (<flags> <bits> <flags>) ; (~<flags>)""",
    "item": """m.<dtype>[<k>] ; m.<dtype>[<k>] ; m.uint8[<k>] ; m.float32[<k>] ; m.grid[<k>, <k>]

        (<item> <real> <item>) ; (<item> <real> <number>) ; (<number> <real> <item>) ; (-<item>)
        (<item> <whole> <int>) ; (<item> <bits> <item>) ; (~<item>) ; abs(<item>) ; (<item> >> 1)
        (<item> << 3) ; (<item> <compare> <number>) ; scaled(<item>, <number>) ; np.<dtype>(<int>)
        np.float32(<float>) ; sum(m.<integer>) ; <array>.max() ; m.<integer>.sum() ; max(<array>)
        (m.<integer>[<k>] ** 2) ; divmod(<item>, <int>)[1] ; <array>.argmin() ; np.abs(<item>)""",
    "array": """m.<dtype> ; m.<dtype> ; m.<dtype>[::-1] ; m.grid[<k>] ; m.grid[:, <k>]

        (<array> <real> <array>) ; (<array> <real> <number>) ; (<number> <sum> <array>) ; (-<array>)
        (<array> <bits> <int>) ; <mask> ; <array>[<slice>] ; <array>[<mask>] ; <array>.copy()
        np.abs(<array>) ; np.sort(<array>) ; <array>[np.array([<k>, <k>])] ; (<array> >> 1)
        np.array([<int>, <int>], np.<dtype>) ; np.full(4, <int>, np.<dtype>)
        np.minimum(<array>, <number>) ; np.where(<mask>, <array>, <array>) ; np.diff(<array>)""",
    "mask": """m.bool ; (m.<dtype> <compare> <number>)

        (<array> <compare> <array>) ; (<mask> <bits> <mask>) ; (~<mask>)""",
    "list": """[<int>, <int>, <int>] ; [<int>, 1, <int>, 3, 1] ; [0] * 4 ; list(range(<k>, 5))

        [<each> for v in <list>] ; [v for v in <list> if <test>] ; (<list> + <list>)
        <list>[<slice>] ; sorted(<list><order>) ; list(reversed(<list>)) ; (<list> * <k>)
        sorted(<each> for v in <list>) ; [a * b for a, b in zip(<list>, <list>)] ; list(PRIMES)
        [n + v for n, v in enumerate(<list>, <k>)] ; sorted(range(30 + g.i)<order>)
        [int(v) for v in m.<dtype>] ; [k + v for k, v in COSTS.items()]""",
    "change": """a[<k>] = <int> ; a[<k>] += <int> ; a.append(<int>) ; a.insert(<k>, <int>) ; a.pop()
        a.pop(<k>) ; a.remove(<int>) ; a.reverse() ; a.sort() ; a.sort(key=<key>, reverse=<bool>)
        a.extend(<list>) ; a += <list> ; a *= <k> ; a[<slice>] = <list> ; del a[<k>] ; a.extend(a)
        del a[<slice>] ; a.append(a.count(<int>)) ; a.append(a.index(<int>)) ; a[<slice>] = a
        a[0], a[<k>] = a[<k>], a[0] ; b.append(<int>) ; a = a.copy() ; a.append(<reduced>)
        a.append(a <compare> <list>) ; a += a ; a.append(<int> in a)""",
    "reduced": """sum(<each> for v in <list>) ; sum((v for v in <list> if <test>), <int>)
        any(<test> for v in <list>) ; all(<test> for v in <list>) ; sum(<list>) ; min(<list>)
        <extreme>(<each> for v in <list> if <test>) ; <extreme>(<list>, key=<key>) ; len(<list>)
        <extreme>((v for v in <list> if <test>), default=<int>, key=<key>) ; any(<list>)
        <extreme>(<int>, <int>, key=<key>) ; next((v for v in <list> if <test>), <int>)
        sum(v * w for v in <list> for w in range(v % 3)) ; <extreme>((v % 2, v) for v in <list>)[1]
        sum(<extreme>(w - v for w in PRIMES) for v in <list>) ; sum(<test> for v in <list>)""",
    "write": """<place> = <number> ; <place> = <item> ; <place> <real>= <number> ; <place> += <item>
        m.<dtype>[<slice>] = <array>[<slice>] ; m.<dtype>.fill(<int>) ; m.<dtype>[:2] = [<int>, 1]
        m.<dtype>[:] <sum>= <array> ; m.int64[1:] += m.int64[:-1] ; m.grid[<k>] = <array>
        m.uint8[1:] = m.uint8[:-1] ; m.<dtype>.sort() ; m.grid[<slice>, <k>] = <int>""",
    "place": "m.<dtype>[<k>] ; m.<dtype>[<slice>] ; m.<dtype>[<mask>] ; m.grid[<k>, <k>]",
    "number": "<int> ; <float> ; <int> ; <float> ; <item>",
    "each": "v * <int> ; v - <int> ; 12 // v ; v % 3",
    "test": "v <compare> <int> ; v % 2 ; 6 // v > 1",
    "key": "abs ; lambda v: v % 3 ; lambda v: abs(v - g.i) ; lambda v: (v % 2, -v * g.x) ; None",
    "order": " ; , reverse=True ; , key=<key> ; , key=<key>, reverse=<bool>",
    "slice": "<k>: ; :<k> ; <k>:<k> ; ::-1 ; <k>::2 ; <k>:<k>:<k>",
    "extreme": "min ; max",
    "sum": "+ ; - ; *",
    "real": "+ ; - ; * ; + ; - ; * ; / ; // ; %",
    "whole": "+ ; - ; * ; // ; % ; & ; | ; ^",
    "bits": "& ; | ; ^",
    "compare": "< ; <= ; == ; != ; > ; >=",
    "dtype": " ; ".join(DTYPES),
    "integer": " ; ".join(INTEGERS),
}
TOPICS = {
    "numbers": ["m.seen[0] = <int>", "m.seen[1] = <float>", "m.seen[2] = <bool>"],
    "items": ["m.seen[0] = <item>", "m.seen[1] = <item>"],
    "arrays": ["see(m.seen, <array>)"],
    "writes": ["<write>"],
    "lists": ["a = b = <list>", "<change>", "<change>", "m.seen[0] = len(b)", "see(m.seen, a)"],
    "floats": ["a = [<int>, 0, 1]", "a[<k>] <real>= <float>", "a += [<float>]", "see(m.seen, a)"],
    "reductions": ["m.seen[0] = <reduced>"],
}


def write(text, chance, depth):
    def choose(found):
        parts = GRAMMAR[found[1]].split("\n\n")
        part = parts[-1] if depth > 0 and chance.random() < 0.55 + depth / 6 else parts[0]
        line = chance.choice(re.split(r" ; |\n +", part.lstrip("\n"))).strip()
        return write(line, chance, depth - (len(parts) > 1))

    return re.sub(r"<([a-z]+)>", choose, text)


def inputs(number):
    chance = np.random.default_rng(number)
    i, j = chance.integers(-3, 5, 2).tolist()
    x, y = (chance.choice([0.0, 0.5, -1.5, 2.0, 0.1, 300.7, -7.3]).item() for _ in "xy")
    arrays = []
    for name in DTYPES:
        values = [1, 2, 3, 7, 100, 127, 0, 200, -1, -128] if number % 2 else [1, 2, 3, 5, 9]
        items = chance.choice(values, 4)
        items = abs(items) if name in ("uint32", "uint64") else items
        items = items / 10 if "float" in name else items % 2 if name == "bool" else items
        arrays.append(items.astype(name))
    grid = chance.integers(0, 256, (4, 4)).astype(np.uint8)
    fields = i, j, x, y, Mood(number % 3), Status(number % 8)
    return fields, Arrays(*arrays, grid, np.zeros(200))


def outcome(run, arrays):
    """The kind of exception, or all that the body could have written."""
    try:
        run()
    except (ArithmeticError, LookupError, ValueError) as error:
        kinds = (ZeroDivisionError, OverflowError, IndexError, KeyError, ValueError)
        return next(kind.__name__ for kind in kinds if isinstance(error, kind))
    return repr([array.tolist() for array in arrays])


def in_python(source):
    """By input, what Python gives. An input that meets a listed difference is left out."""
    scope, wanted = dict(SCOPE), {}
    exec(source, scope)
    for number in range(INPUTS):
        fields, arrays = inputs(number)
        run = lambda: scope["body"](Given(0, *fields), arrays)  # noqa: B023, E731
        with warnings.catch_warnings(), np.errstate(divide="raise", invalid="raise"):
            warnings.simplefilter("ignore")
            try:
                found = outcome(run, arrays)
            except (StopIteration, FloatingPointError):
                continue
            except TypeError:
                return {}
        if abs(arrays.seen).max() < 2**53:
            wanted[number] = found
    return wanted if any(found.startswith("[") for found in wanted.values()) else {}


def bodies(seed, topics):
    chance = random.Random(seed)
    for topic in itertools.cycle(topics):
        wanted = None
        while not wanted:
            lines = [write(line, chance, chance.choice((1, 2, 2))) for line in TOPICS[topic]]
            source = "def body(g, m):\n" + "".join(f"    {line}\n" for line in lines)
            wanted = in_python(source)
        yield source, wanted


def compiled_world(pack):
    """One system that has all the bodies, each in a file named for its place."""
    scope, calls = dict(SCOPE), ""
    for at, (source, _) in pack.items():
        # Passing a body only the arrays that it uses halves the time to compile it.
        used = ", ".join(["g", *sorted(set(re.findall(r"\bm\.\w+", source)))])
        source = re.sub(r"\bm\.", "m_", source.replace("body(g, m)", f"body{at}({used})"))
        exec(compile(source, f"<body {at}>", "exec"), scope)
        calls += f"    if g.body == {at}: body{at}({used})\n"
    exec(f"def system(g: Given, m: Res[Arrays]):\n{calls}    pass", scope)
    world = World()
    world.resources.add(inputs(0)[1])
    world.add_system(compiled(scope["system"]))
    world.compile()
    return world


def findings(pack):
    """Each body that is refused or that disagrees, as (which of the two, source, details)."""
    pack = dict(enumerate(pack))
    while True:
        try:
            world = compiled_world(pack)
            break
        except CompileError as error:
            place = re.search(r"<body (\d+)>", str(error))
            if place is None:
                raise
            yield "refused", pack.pop(int(place[1]))[0], str(error)
    entity = world.spawn(Given())
    for at, (source, wanted) in pack.items():
        for number, expected in wanted.items():
            fields, arrays = inputs(number)
            entity.add(Given(at, *fields))
            world.resources.add(arrays)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found = outcome(world.step, arrays)
            if found != expected:
                pairs = itertools.zip_longest(expected.split(), found.split())
                first = next(pair for pair in pairs if pair[0] != pair[1])
                yield "differs", source, f"input {number} {fields[:4]}: Python, compiled = {first}"
                break


def main(seed, seconds, *topics):
    counts, source = Counter(), bodies(int(seed), topics or TOPICS)
    while time.process_time() < float(seconds):
        pack = list(itertools.islice(source, 7))
        counts["bodies"] += len(pack)
        for verdict, body, details in findings(pack):
            counts[verdict] += 1
            print(f"{verdict}: {details}\n{body}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
