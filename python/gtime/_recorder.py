"""The process that attaches to this one for a block, and writes the run."""

import contextlib
import os
import select
import signal
import subprocess

from ._commands import Error, native_files


class Recorder:
    """The command forks and exits at once, so that os.wait() has no child to wait for. The recorder
    is then known by its process group, and has ended once its pipes are closed."""

    def __init__(self, flags: list[str]) -> None:
        self._starter = subprocess.Popen(
            [native_files()[0], "record-block", str(os.getpid()), *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # Ctrl-C is for the block.
            start_new_session=True,
        )
        assert self._starter.stdout and self._starter.stderr
        self._answers, self._complaints = self._starter.stdout, self._starter.stderr

    def await_answer(self, start: str) -> str:
        answer: str = self._answers.readline()
        status = self._starter.wait()
        if answer.startswith(start):
            return answer
        if status == -signal.SIGSYS:
            raise Error("a seccomp filter would kill this process for gtime's system calls")
        raise Error.from_stderr(answer + self._answers.read() + self._complaints.read())

    def send_signal(self, number: int) -> None:
        """Does nothing once it has ended, since its id may then be another's."""
        if self._answers.closed:
            return
        hang_up = select.poll()
        hang_up.register(self._answers, select.POLLHUP)
        if not hang_up.poll(0):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._starter.pid, number)

    def await_end(self) -> Error | None:
        """What went wrong, if anything did."""
        if self._answers.closed:
            return None
        complaint = self._complaints.read()
        is_done = self._answers.read() == "done\n"
        self._answers.close()
        self._complaints.close()
        self._starter.wait()
        # A subreaper, or a container's process 1, has adopted it.
        with contextlib.suppress(ChildProcessError):
            os.waitpid(-self._starter.pid, 0)
        return Error.from_stderr(complaint) if complaint or not is_done else None

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        self.await_end()
