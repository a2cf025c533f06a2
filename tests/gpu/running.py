"""Drives running_job.py and running_app.cu, and attaches to them."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

TIMEOUT_S = 120
PYTHON_JOBS = ["resnet", "encoder", "graph", "libraries", "jax", "jax_graphs", "cupy"]
CPP_JOBS = {"cpp": "1", "cpp_threads": "12"}


def read_line(pipe: IO[str] | None) -> str:
    assert pipe
    if not select.select([pipe], [], [], TIMEOUT_S)[0] or not (line := pipe.readline()):
        raise OSError("the process gave no answer")
    return line


@contextlib.contextmanager
def started(command: Sequence[object], **pipes: Any) -> Iterator["subprocess.Popen[str]"]:
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GTIME_")}
    variables["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    words = [str(word) for word in command]
    with subprocess.Popen(words, env=variables, text=True, start_new_session=True, **pipes) as run:
        try:
            yield run
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)


class Job:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.pid = process.pid

    def send(self, steps: int) -> None:
        print(steps, file=self.process.stdin, flush=True)

    def answer(self) -> dict[str, int]:
        answer: dict[str, int] = json.loads(read_line(self.process.stdout))
        return answer

    def steps(self, count: int) -> dict[str, int]:
        self.send(count)
        return self.answer()

    @contextlib.contextmanager
    def busy(self) -> Iterator[dict[str, int]]:
        """It makes steps throughout the block. What this gives then has its answer."""
        answer: dict[str, int] = {}
        self.send(0)
        yield answer
        answer |= self.steps(0)

    def finish(self) -> int:
        self.process.communicate(timeout=TIMEOUT_S)
        return self.process.returncode


@contextlib.contextmanager
def job(build: Path, name: str, before: Sequence[object] = ()) -> Iterator[Job]:
    """Its first answer says that it is warm."""
    script = [sys.executable, Path(__file__).with_name("running_job.py"), name]
    command = [build / "tests/running_app", CPP_JOBS[name]] if name in CPP_JOBS else script
    with started([*before, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Job(process)


@contextlib.contextmanager
def attached(build: Path, pid: int, run: Path, *flags: str) -> Iterator[str]:
    """Records the block. Gives the command's first line."""
    command = [build / "bin/gtime", "attach", pid, "-o", run, "--overwrite", *flags]
    with started(command, stderr=subprocess.PIPE) as process:
        first_line = read_line(process.stderr)
        if not first_line.startswith("gtime attach: timing"):
            raise OSError(first_line)
        yield first_line
        process.send_signal(signal.SIGINT)
        complaint = process.communicate(timeout=TIMEOUT_S)[1]
        if process.returncode != 0:
            raise OSError(complaint)


@contextlib.contextmanager
def paused_under_gtime_run(build: Path, name: str, run: Path) -> Iterator[Job]:
    with job(build, name, [build / "bin/gtime-run", "-o", run, "--quiet", "--paused"]) as paused:
        yield paused


def resume(build: Path, run: Path) -> None:
    subprocess.run([build / "bin/gtime", "resume", run], check=True, capture_output=True)


def report(build: Path, run: Path, *flags: str) -> dict[str, Any]:
    command = [build / "bin/gtime", "report", "--format=json", *flags, run]
    result: dict[str, Any] = json.loads(subprocess.check_output([str(word) for word in command]))
    return result
