"""The calls into libgtime.so within this process."""

import contextlib
import ctypes
import functools
import gc
from collections.abc import Callable, Iterator

from ._commands import Error, native_files

PROCESS = ctypes.PyDLL(None)


def swap_ctypes_functions(shim: ctypes.CDLL) -> None:
    """ctypes keeps the functions that it has looked up on the heap, where the shim does not look.
    Numba, for one, calls the driver so."""
    kind = ctypes.CFUNCTYPE(None).__base__ or object
    # One that does not own its pointer, such as a field of a struct, may have outlived it.
    functions = [
        each for each in gc.get_objects() if issubclass(type(each), kind) and each._b_needsfree_
    ]
    addresses = (ctypes.c_void_p * len(functions))(*map(ctypes.addressof, functions))
    shim.gtime_swap_pointers(addresses, ctypes.c_size_t(len(functions)))


@functools.cache
def load_shim() -> ctypes.CDLL:
    # The library that is there already, if there is one: two would count each launch twice.
    path = None if hasattr(PROCESS, "gtime_start_range") else str(native_files()[1])
    try:
        shim = ctypes.CDLL(path)
        shim.gtime_accept_attach(True)
    except (OSError, AttributeError) as error:
        raise Error(f"cannot load gtime, or the process has an older one: {error}") from None
    swap_ctypes_functions(shim)
    return shim


def accept_attach() -> None:
    """Loads the shim, if need be. It then answers the command at once."""
    load_shim().gtime_accept_attach(True)


@functools.cache
def range_functions() -> tuple[Callable[[bytes, int], int], Callable[[int], None]]:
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
