"""The calls into libgtime.so within this process."""

import contextlib
import ctypes
import functools
import gc
from collections.abc import Iterator
from typing import Any

from ._commands import Error, native_files

PROCESS = ctypes.PyDLL(None)


def update_ctypes_functions() -> None:
    """ctypes keeps the functions that it has looked up on the heap, where the shim does not look.
    Numba, for one, calls the driver so."""
    for library in gc.get_objects():
        if type(library) not in (ctypes.CDLL, ctypes.PyDLL):
            continue
        for name, function in list(vars(library).items()):
            if name.startswith(("cu", "hip", "nccl")) and isinstance(function, library._FuncPtr):
                with contextlib.suppress(AttributeError):
                    wrapped = ctypes.cast(library[name], ctypes.c_void_p)
                    ctypes.c_void_p.from_buffer(function).value = wrapped.value


@functools.cache
def accepting_function() -> Any:
    # The library that is there already, if there is one: two would count each launch twice.
    path = None if hasattr(PROCESS, "gtime_start_range") else str(native_files()[1])
    try:
        accept = ctypes.CDLL(path).gtime_accept_attach
    except (OSError, AttributeError) as error:
        raise Error(f"cannot load gtime, or the process has an older one: {error}") from None
    accept.restype = None
    accept(True)
    update_ctypes_functions()
    return accept


def accept_attach() -> None:
    """Loads the shim, if need be. It then answers the command at once."""
    accepting_function()(True)


@functools.cache
def range_functions() -> tuple[Any, Any]:
    start = ctypes.PYFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p, ctypes.c_size_t)
    end = ctypes.PYFUNCTYPE(None, ctypes.c_uint64)
    return start(("gtime_start_range", PROCESS)), end(("gtime_end_range", PROCESS))


@contextlib.contextmanager
def range(label: str) -> Iterator[None]:
    """Labels this thread's launches, for by="range". It also decorates a function, and does nothing
    in a process without gtime."""
    text = str.encode(label, errors="replace")
    if not hasattr(PROCESS, "gtime_start_range"):
        yield
        return
    start, end = range_functions()
    number = start(text, len(text))
    try:
        yield
    finally:
        end(number)
