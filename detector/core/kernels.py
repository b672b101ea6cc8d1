"""How the detectors' loops are compiled. After editing one, run `make install`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

_Function = TypeVar("_Function", bound=Callable[..., object])


class _Cache(FunctionCache):
    """Numba's own imports its whole compiler and SciPy before it loads anything: half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        cast(Any, rtsys).initialize(context)
        with suppress(OSError):
            return cast(Any, self)._load_overload(signature, context)


def compiled(function: _Function, **options: Any) -> _Function:
    """Compile on first use, and keep the result on disk wherever Numba finds a place to write."""
    options = {"nogil": True, "no_cfunc_wrapper": True} | options
    dispatcher: Any = njit(**options)(function)
    with suppress(RuntimeError):  # The install is read-only, and there is no home folder either.
        dispatcher._cache = cast(Any, _Cache)(function)
    return cast(_Function, dispatcher)


def kernel(function: _Function) -> _Function:
    """A kernel cannot allocate. That spares it counting references, which took most of its time."""
    return compiled(function, error_model="numpy", _nrt=False)


def inlined(function: _Function) -> _Function:
    """A kernel that is copied into those that call it, which spares them handing arrays over."""
    return compiled(function, error_model="numpy", _nrt=False, forceinline=True)
