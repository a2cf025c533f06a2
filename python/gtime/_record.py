"""Records a block: the command attaches to this process, and writes the run."""

import contextlib
import json
import os
import signal
import subprocess
import warnings
from collections.abc import Iterator
from pathlib import Path

from ._commands import Error, Option, flags_of, native_files
from ._run import Run
from ._shim import accept_attach
from ._temporary import TemporaryFolder


def await_answer(recorder: "subprocess.Popen[str]", start: str) -> str:
    assert recorder.stdout and recorder.stderr
    answer: str = recorder.stdout.readline()
    if answer.startswith(start):
        return answer
    complaint = answer + recorder.stdout.read() + recorder.stderr.read()
    if recorder.wait() == -signal.SIGSYS:
        raise Error("a seccomp filter would kill this process for gtime's system calls")
    raise Error.from_stderr(complaint)


def end_recording(recorder: "subprocess.Popen[str]") -> None:
    try:
        recorder.send_signal(signal.SIGRTMIN)
        accept_attach()
        complaint = recorder.communicate()[1]
    except BaseException:
        # After a second signal it waits no longer for the GPU.
        recorder.send_signal(signal.SIGRTMIN)
        recorder.send_signal(signal.SIGRTMIN)
        recorder.wait()
        raise
    if complaint or recorder.returncode != 0:
        warnings.warn(str(Error.from_stderr(complaint)), RuntimeWarning, stacklevel=2)


@contextlib.contextmanager
def record_with_flags(flags: list[str]) -> Iterator[Run]:
    owner = os.getpid()
    has_output = any(flag.startswith(("-o", "--output")) for flag in flags)
    with contextlib.ExitStack() as unless_begun:
        scratch = None if has_output else TemporaryFolder()
        if scratch:
            unless_begun.callback(scratch.remove)
            flags = [*flags, "--output=" + str(scratch.path).replace("%", "%%")]
        recorder = subprocess.Popen(
            [native_files()[0], "record-block", str(owner), *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # Ctrl-C is for the block.
            start_new_session=True,
        )
        unless_begun.enter_context(recorder)
        unless_begun.callback(recorder.kill)
        await_answer(recorder, "load the shim")
        accept_attach()
        begun = json.loads(await_answer(recorder, "{"))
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
