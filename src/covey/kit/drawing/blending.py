"""The software painter's innermost step, in LLVM's vectors. Imported only to compile that.

Numba cannot vectorise a loop that gathers, and pixel by pixel it took twice as long. Where
the processor has narrower vectors or no gather, LLVM splits these up.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from covey.kit.drawing.software import AT_ONCE

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_PIXELS = ir.VectorType(_I32, AT_ONCE)
_CHANNELS = ir.VectorType(ir.IntType(16), 2 * AT_ONCE)
"""Two of each pixel's four, with room for a product: blue and red, or green and alpha."""


@extending.intrinsic  # type: ignore[untyped-decorator]
def blend(
    _: Any, pixels: Any, count: Any, texels: Any, side: Any, walk: Any, tint: Any, smooth: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _Emitter(builder).blend(*args)
        return context.get_dummy_value()

    return types.none(pixels, count, texels, side, walk, tint, smooth), emit


class _Emitter:
    def __init__(self, builder: Any) -> None:
        self._b = builder

    def blend(
        self, pixels: Any, count: Any, texels: Any, side: Any, walk: Any, tint: Any, smooth: Any
    ) -> None:
        b, numbers = self._b, _PIXELS(list(range(AT_ONCE)))
        self._mask = b.icmp_signed("<", numbers, self._each(count))
        u, v, u_step, v_step = map(self._each, cgutils.unpack_tuple(b, walk))
        u, v = b.add(u, b.mul(numbers, u_step)), b.add(v, b.mul(numbers, v_step))
        near = b.add(b.mul(b.ashr(v, _PIXELS(16)), self._each(side)), b.ashr(u, _PIXELS(16)))

        found = [cgutils.alloca_once(b, _CHANNELS) for _ in range(2)]
        with b.if_else(smooth) as (filtered, sharp):
            with filtered:
                upper = self._between(texels, near, u)
                lower = self._between(b.gep(texels, [side]), near, u)
                for half, cell in zip(self._mixed(upper, lower, v), found, strict=True):
                    b.store(half, cell)
            with sharp:
                halves = self._split(self._gather(texels, near, _I32))
                for half, cell in zip(halves, found, strict=True):
                    b.store(half, cell)
        factors = [b.bitcast(self._each(it), _CHANNELS) for it in cgutils.unpack_tuple(b, tint)]
        over = [self._scaled(b.load(it), by) for it, by in zip(found, factors, strict=True)]

        alpha = b.lshr(b.bitcast(over[1], _PIXELS), _PIXELS(16))
        rest = self._twice(b.sub(_PIXELS(256), b.add(alpha, b.lshr(alpha, _PIXELS(7)))))
        row = b.bitcast(pixels, _PIXELS.as_pointer())
        under = self._masked(f"load.v{AT_ONCE}i32.p0", _PIXELS, row)
        even, odd = (
            b.add(top, self._scaled(bottom, rest))
            for top, bottom in zip(over, self._split(under), strict=True)
        )
        joined = b.bitcast(b.or_(even, b.shl(odd, _CHANNELS(8))), _PIXELS)
        self._masked(f"store.v{AT_ONCE}i32.p0", None, joined, row)

    def _each(self, number: Any) -> Any:
        b = self._b
        first = b.insert_element(_PIXELS(None), b.trunc(number, _I32), _I32(0))
        return b.shuffle_vector(first, first, _PIXELS(0))

    def _twice(self, numbers: Any) -> Any:
        """Give both channels of each pixel the same number."""
        return self._b.bitcast(self._b.or_(numbers, self._b.shl(numbers, _PIXELS(16))), _CHANNELS)

    def _split(self, pixels: Any) -> list[Any]:
        both = self._b.bitcast(pixels, _CHANNELS)
        return [self._b.and_(both, _CHANNELS(255)), self._b.lshr(both, _CHANNELS(8))]

    def _scaled(self, channels: Any, of_256: Any) -> Any:
        return self._b.lshr(self._b.mul(channels, of_256), _CHANNELS(8))

    def _mixed(self, first: list[Any], second: list[Any], places: Any) -> list[Any]:
        """Go from the first pixels towards the second, by the fractions of some places."""
        b = self._b
        share = self._twice(b.and_(b.lshr(places, _PIXELS(9)), _PIXELS(127)))
        return [
            b.add(start, b.ashr(b.mul(b.sub(end, start), share), _CHANNELS(7)))
            for start, end in zip(first, second, strict=True)
        ]

    def _between(self, texels: Any, near: Any, u: Any) -> list[Any]:
        """Mix each texel with the next on its right, which the same load brings."""
        b, pairs = self._b, self._gather(texels, near, _I64)
        left, right = b.trunc(pairs, _PIXELS), b.trunc(b.lshr(pairs, pairs.type(32)), _PIXELS)
        return self._mixed(self._split(left), self._split(right), u)

    def _gather(self, texels: Any, indexes: Any, item: Any) -> Any:
        addresses = self._b.gep(texels, [indexes], source_etype=_I32)
        addresses.type = ir.VectorType(texels.type, AT_ONCE)  # llvmlite expects one index.
        addresses = self._b.bitcast(addresses, ir.VectorType(item.as_pointer(), AT_ONCE))
        name = f"gather.v{AT_ONCE}{item}.v{AT_ONCE}p0"
        return self._masked(name, ir.VectorType(item, AT_ONCE), addresses)

    def _masked(self, name: str, result: Any, *operands: Any) -> Any:
        args = [*operands, _I32(4), self._mask, *([] if result is None else [result(None)])]
        kind = ir.FunctionType(ir.VoidType() if result is None else result, [a.type for a in args])
        function = cgutils.get_or_insert_function(self._b.module, kind, f"llvm.masked.{name}")
        return self._b.call(function, args)
