"""How the detectors' loops are compiled. After editing one, run `make install`."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(function: _Function, **options: Any) -> _Function:
    """Compile on first use, and keep the result on disk wherever Numba finds a place to write."""
    options = {"nogil": True, "no_cfunc_wrapper": True} | options
    try:
        return cast(_Function, njit(cache=True, **options)(function))
    except RuntimeError:  # The install is read-only, and there is no home folder either.
        return cast(_Function, njit(**options)(function))


def kernel(function: _Function) -> _Function:
    """A kernel cannot allocate. That spares it counting references, which took most of its time."""
    return compiled(function, error_model="numpy", _nrt=False)


def inlined(function: _Function) -> _Function:
    """A kernel that is copied into those that call it, which spares them handing arrays over."""
    return compiled(function, error_model="numpy", _nrt=False, forceinline=True)
