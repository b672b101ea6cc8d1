"""How the touch detector's loops are compiled. After editing one, run `make install`."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """A kernel cannot allocate. That spares it counting references, which took most of its time."""
    # Numba takes `_nrt`, but its type stubs leave it out.
    jit = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]
    return cast(_Function, jit(function))
