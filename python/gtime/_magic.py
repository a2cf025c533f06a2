"""The cell magic %%gtime."""

import shlex
import sys
from typing import TYPE_CHECKING

from ._commands import Error
from ._record import record_with_flags

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class CellError(Exception):
    """Fails the outer cell, after IPython has shown what its code raised."""

    def _render_traceback_(self) -> list[str]:
        return []


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """For `%load_ext gtime`. Importing gtime in IPython does the same."""
    from IPython.core.error import UsageError
    from IPython.display import display

    def gtime(line: str, cell: str) -> None:
        """%%gtime [NAME] [OPTIONS]

        Times the cell's GPU kernels, and shows the run, which it also keeps in the variable NAME.
        The options are gtime-run's.
        """
        if shell.should_run_async(cell, transformed_cell=shell.transform_cell(cell)):
            raise UsageError("a cell magic cannot await; use `with gtime.record() as run:`")
        try:
            flags = shlex.split(line)
            name = flags.pop(0) if flags and flags[0].isidentifier() else None
            with record_with_flags(flags) as run:
                result = shell.run_cell(cell)
        except (Error, ValueError) as error:
            raise UsageError(str(error)) from None
        if name:
            shell.user_ns[name] = run
        display(run)
        if not result.success:
            raise CellError(repr(result.error_before_exec or result.error_in_exec))

    shell.register_magic_function(gtime, "cell")


def register_if_in_ipython() -> None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is not None:
        load_ipython_extension(shell)
