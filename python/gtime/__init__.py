"""Times the GPU kernels of a block of Python, and reads gtime's runs.

with gtime.record() as run:
    train(steps=50)
print(run)
"""

from ._commands import Error
from ._magic import load_ipython_extension, register_if_in_ipython
from ._record import record
from ._run import Run, load
from ._shim import range

__all__ = ["Error", "Run", "load", "load_ipython_extension", "range", "record"]

register_if_in_ipython()
