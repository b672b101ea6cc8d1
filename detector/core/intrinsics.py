"""Single instructions that Numba has no name for. Only kernels can call them.

None checks its bounds, and each array must be contiguous and have one dimension.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils as _cgutils
from numba.extending import intrinsic as _intrinsic

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic
cgutils: Any = _cgutils
_INT, _BYTES = ir.IntType(32), cgutils.voidptr_t


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [index]), _BYTES)


@intrinsic
def load_word(_: Any, data: Any, at: Any) -> Any:
    """The eight bytes from `data[at]`, as the machine orders them."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        address = _address(context, builder, data, *given)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.int64(data, types.int64), emit


@intrinsic
def move_bytes(_: Any, target: Any, to: Any, source: Any, at: Any, size: Any) -> Any:
    """Copy `size` bytes from `source[at]` to `target[to]`. The two may overlap."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        into = _address(context, builder, target, *given[:2])
        out_of = _address(context, builder, source, *given[2:4])
        cgutils.raw_memmove(builder, into, out_of, given[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any, skip: Any) -> Any:
    """Start to bring into the cache what lies `skip` bytes past the start of `array[index]`."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        address = builder.gep(_address(context, builder, array, *given[:2]), [given[2]])
        kind = ir.FunctionType(ir.VoidType(), [_BYTES, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.int64, types.int64), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda _context, builder, _, given: builder.fma(*given)
