"""Turns `sum`, `min`, `sorted` and their like into loops, which can take generators and closures.

The generator's body is inlined where it is consumed, and each `yield` becomes one step of the
consumer. So nothing is allocated, and `any` stops as early as in Python. Sorting is stable, as
Python's is and Numba's is not.
"""

import inspect
import operator
from collections.abc import Iterator
from typing import Any

from numba.core import types

from covey.compiler.jit import maths
from covey.compiler.jit.calls import Require, active
from covey.compiler.jit.statements import Writer, constant, expression, refusal, source
from covey.toolchain import passes
from covey.toolchain.passes import definition, index_definitions, ir
from covey.toolchain.templates import overload

_RUN = 12  # Up to this many items are sorted in place, with nothing allocated.


def sort(items: Any, keys: Any, reverse: Any) -> None:
    """Sort the lists `items` and `keys`, which may be one list, by `keys`. Only compiled."""


def _may_be_nan(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(isinstance(item, types.Number) for item in kind) and any(map(_may_be_nan, kind))
    return isinstance(kind, types.Float)


def _check_order(key: Any) -> Any:
    def check(key: Any) -> None:
        if key != key:
            raise ValueError("NaN has no place in a sorted list. Leave it out first.")

    return check if _may_be_nan(key) else lambda key: None


def _choose_sort(items: Any, keys: Any, reverse: Any) -> Any:
    if isinstance(items, types.Array):
        return lambda items, keys, reverse: items.sort()

    def merge_sort(items: Any, keys: Any, reverse: Any) -> None:
        count = len(items)
        for at in range(count):
            item, key, to = items[at], keys[at], at
            if count > 1:
                _check_order(key)
            while to % _RUN and (keys[to - 1] < key if reverse else key < keys[to - 1]):
                items[to], keys[to] = items[to - 1], keys[to - 1]
                to -= 1
            items[to], keys[to] = item, key
        width = _RUN
        while width < count:
            old_items, old_keys = items[:], keys[:]
            for start in range(0, count - width, 2 * width):
                left, right = start, start + width
                to = start
                while left < start + width:
                    taken = left
                    if right < count and right < start + 2 * width:
                        first, second = old_keys[left], old_keys[right]
                        if first < second if reverse else second < first:
                            taken = right
                    items[to], keys[to] = old_items[taken], old_keys[taken]
                    left, right, to = left + (taken == left), right + (taken != left), to + 1
            width *= 2

    return merge_sort if isinstance(items, types.List) else None


overload(_check_order, _check_order)
overload(sort, _choose_sort)


_KEYWORDS: dict[Any, tuple[str, ...]] = {
    sum: ("start",),
    next: ("default",),
    any: (),
    all: (),
    list: (),
    min: ("key", "default"),
    max: ("key", "default"),
    sorted: ("key", "reverse"),
}
_STRAY = (
    "a generator compiles only as the argument of sum, any, all, min, max, next, sorted or list. "
    "Write a list in [brackets]."
)


def _each(items: Any) -> Iterator[Any]:
    for item in items:  # noqa: UP028  Numba has no `yield from`.
        yield item


def expand(function: Any) -> None:
    """Run before closures are inlined, which then takes care of each `key`."""
    index_definitions(function)
    changed = _take_plain_calls(function)
    while loop := next(_loops(function), None):
        loop.write()
        index_definitions(function)
        changed = True
    if changed:
        passes.drop_unused_closures(function)
    for block in function.blocks.values():
        for statement in block.body:
            if _is_generator(expression(statement, "make_function")):
                raise refusal(statement, _STRAY)


def _take_plain_calls(function: Any) -> bool:
    """Python 3.14 writes `any(x for ...)` twice: as a loop if `any` is the built-in, and a call."""
    changed = False
    for block in function.blocks.values():
        end = block.terminator
        truth = isinstance(end, ir.Branch) and source(function, end.cond, "call")
        test = truth and len(truth.args) == 1 and source(function, truth.args[0], "binop")
        if test and test.fn is operator.is_:
            left, right = (constant(function, var) for var in (test.lhs, test.rhs))
            if left is right and any(left is known for known in (any, all, tuple, list)):
                block.body[-1], changed = ir.Jump(end.falsebr, end.loc), True
    if changed:
        passes.drop_unused_closures(function)
    return changed


def _is_generator(made: Any) -> bool:
    return bool(made and made.code.co_flags & inspect.CO_GENERATOR)


def _loops(function: Any) -> Iterator["_Loop"]:
    for block in function.blocks.values():
        for statement in block.body:
            call = expression(statement, "call")
            if call and not call.vararg and (loop := _loop_for(function, block, statement)):
                yield loop


def _loop_for(function: Any, block: Any, statement: Any) -> "_Loop | None":
    call = statement.value
    consumer, args, options = constant(function, call.func), list(call.args), dict(call.kws)
    method = source(function, call.func, "getattr")
    own = any(name == "sort" for _, name in active().graph.members)
    local = method and constant(function, method.value) is None
    if local and method.attr == "sort" and not (args or own):
        consumer, args = sorted, [method.value]
    else:
        method = None
    if not (args and any(consumer is known for known in _KEYWORDS)):
        return None
    if consumer in (sum, next) and len(args) == 2:
        options[_KEYWORDS[consumer][0]] = args.pop()
    if options.keys() - _KEYWORDS[consumer] or (len(args) > 1 and consumer not in (min, max)):
        return None
    key = definition(function, options["key"]) if "key" in options else None
    if isinstance(key, ir.Const) and key.value is None:
        del options["key"]
    loop = _Loop(function, block, statement, consumer, args, options, bool(method))
    needed = consumer in (sum, sorted) or (call.kws and consumer in (min, max))
    return loop if needed or loop.generator else None


class _Loop:
    """One call of a consumer."""

    def __init__(
        self,
        function: Any,
        block: Any,
        statement: Any,
        consumer: Any,
        args: list[Any],
        options: dict[str, Any],
        in_place: bool,
    ) -> None:
        self.function, self.block, self.statement = function, block, statement
        self.consumer, self.args, self.options, self.in_place = consumer, args, options, in_place
        # One that has a name may be consumed twice, or much later.
        begun = len(args) == 1 and args[0].is_temp and source(function, args[0], "call")
        made = begun and source(function, begun.func, "make_function")
        self.generator = (begun, made) if _is_generator(made) else None
        self.out = Writer(block.scope, statement.loc, [])
        self.result, self.keys, self.found, self.error = (self.out.variable() for _ in range(4))
        self.corrects = consumer is sum and maths.SUM_IS_CORRECTED

    def write(self) -> None:
        block, out = self.block, self.out
        if self.generator:
            for other in self.function.blocks.values():
                other.body = [
                    s for s in other.body if expression(s, "call") is not self.generator[0]
                ]
        at = next(at for at, other in enumerate(block.body) if other is self.statement)
        out.body, rest = block.body[:at], block.body[at + 1 :]
        if self.consumer is sorted and "key" not in self.options and not self.generator:
            items = self.args[0] if self.in_place else out.call(list, self.args[0])
            self.result = self.keys = items
            self._finish()
            block.body = out.body + rest
            return
        self._start()
        if self.generator:
            begun, callee = self.generator
        else:
            several = len(self.args) > 1
            items = out.assign(ir.Expr.build_tuple(self.args, out.loc)) if several else self.args[0]
            begun, callee = ir.Expr.call(items, [items], (), out.loc), _each
        at = len(out.body)
        out.assign(begun)
        self._finish()
        block.body = out.body + rest
        inlined, done = passes.inline(self.function, block, at, callee)
        for inner in inlined:
            for statement in inner.body if callee is _each else ():
                statement.loc = out.loc
                if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
                    statement.value.loc = out.loc
            for at, statement in reversed(list(enumerate(inner.body))):
                if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Yield):
                    rest, inner.body = inner.body[at + 1 :], inner.body[:at]
                    onward = self._block(
                        [ir.Assign(ir.Const(None, out.loc), statement.target, out.loc), *rest]
                    )
                    out.body = inner.body
                    self._step(statement.value.value, onward, done)

    def _block(self, body: list[Any]) -> int:
        label = passes.new_label(self.function)
        self.function.blocks[label] = ir.Block(self.out.scope, self.out.loc)
        self.function.blocks[label].body = body
        return label

    def _start(self) -> None:
        out, given = self.out, self.options.get("start") or self.options.get("default")
        out.constant(False, self.found)
        if self.corrects:
            out.constant(0.0, self.error)
        if given:
            out.assign(given, self.result)
        elif self.consumer in (sum, any, all):
            out.constant({sum: 0, any: False, all: True}[self.consumer], self.result)
        elif self.consumer in (list, sorted):
            out.assign(ir.Expr.build_list([], out.loc), self.result)
            if "key" in self.options:
                out.assign(ir.Expr.build_list([], out.loc), self.keys)

    def _step(self, item: Any, onward: int, done: int) -> None:
        out, consumer, loc = self.out, self.consumer, self.out.loc
        key = out.call(self.options["key"], item) if "key" in self.options else item
        if consumer in (any, all):
            out.call(bool, item, target=self.result)
            ways = (done, onward) if consumer is any else (onward, done)
            out.body.append(ir.Branch(self.result, *ways, loc))
            return
        if self.corrects:
            error = out.call(maths.SumError("sum error"), self.result, item)
            out.assign(ir.Expr.binop(operator.add, self.error, error, loc), self.error)
        if consumer is sum:
            out.assign(ir.Expr.binop(operator.add, self.result, item, loc), self.result)
        elif consumer in (list, sorted):
            out.method(self.result, "append", item)
            if key is not item:
                out.method(self.keys, "append", key)
        else:
            if consumer is not next:
                taking: list[Any] = []
                comparing: list[Any] = []
                take = self._block(taking)
                out.body.append(ir.Branch(self.found, self._block(comparing), take, loc))
                out.body, beats = comparing, operator.lt if consumer is min else operator.gt
                better = out.assign(ir.Expr.binop(beats, key, self.keys, loc))
                out.body.append(ir.Branch(better, take, onward, loc))
                out.body = taking
                out.assign(key, self.keys)
            out.assign(item, self.result)
            out.constant(True, self.found)
        out.body.append(ir.Jump(done if consumer is next else onward, loc))

    def _finish(self) -> None:
        out, target = self.out, self.statement.target
        if self.consumer is sorted:
            items = self.args[0] if self.in_place else self.result
            keys = self.keys if "key" in self.options else items
            out.call(sort, items, keys, self.options.get("reverse") or out.constant(False))
        elif self.corrects:
            out.call(maths.CorrectedSum("corrected sum"), self.result, self.error, target=target)
            return
        elif self.consumer in (min, max, next) and "default" not in self.options:
            text = f"{self.consumer.__name__}() is given an empty sequence. Give it a default."
            error = StopIteration if self.consumer is next else ValueError
            out.call(Require(error, text), self.found)
        out.assign(ir.Const(None, out.loc) if self.in_place else self.result, target)
