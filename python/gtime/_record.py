"""Records a block: the command attaches to this process, and writes the run."""

import contextlib
import json
import os
import signal
import warnings
from collections.abc import Iterator
from pathlib import Path

from ._commands import Option, flags_of
from ._recorder import Recorder
from ._run import Run
from ._shim import accept_attach
from ._temporary import TemporaryFolder


def end_recording(recorder: Recorder) -> None:
    try:
        recorder.send_signal(signal.SIGRTMIN)
        accept_attach()
        error = recorder.await_end()
    except BaseException:
        # After a second signal it waits no longer for the GPU.
        recorder.send_signal(signal.SIGRTMIN)
        recorder.send_signal(signal.SIGRTMIN)
        recorder.await_end()
        raise
    if error:
        warnings.warn(str(error), RuntimeWarning, stacklevel=2)


@contextlib.contextmanager
def record_with_flags(flags: list[str]) -> Iterator[Run]:
    owner = os.getpid()
    has_output = any(flag.startswith(("-o", "--output")) for flag in flags)
    with contextlib.ExitStack() as unless_begun:
        scratch = None if has_output else TemporaryFolder()
        if scratch:
            unless_begun.callback(scratch.remove)
            flags = [*flags, "--output=" + str(scratch.path).replace("%", "%%")]
        recorder = Recorder(flags)
        unless_begun.callback(recorder.kill)
        recorder.await_answer("load the shim")
        accept_attach()
        begun = json.loads(recorder.await_answer("{"))
        run = Run(scratch or Path(begun["folder"]), begun["view"])
        unless_begun.pop_all()
        try:
            yield run
        finally:
            if os.getpid() == owner:
                end_recording(recorder)


def record(**options: Option) -> contextlib.AbstractContextManager[Run]:
    """Records what all threads of this process launch within the block, whose end waits for that.

    The keywords are gtime-run's options: `record(stacks=True, max_overhead="1%")`. Without `output`
    the run's folder is temporary, and goes with the run; see `Run.save`.
    """
    return record_with_flags(flags_of(options))
