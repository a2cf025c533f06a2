"""Starts the processes that run a workload, each under its own tool, and talks to them."""

import contextlib
import json
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from results import BenchError, Results
from runner import Runner, environment, kill_group

from tools import Tool

IMPORT_LIMIT_S = 120
BUILD_LIMIT_S = 90
ANSWER_LIMIT_S = 30
EXIT_LIMIT_S = 20
# These fill much of a card, so they are built only when their turn comes.
LARGE = {"resnet", "resnet_graph", "train", "convnext", "llama_graph"}
# These build on the CPU for a long time, which they do while others are measured.
SLOW_TO_BUILD = {"compiled"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}

Slice = tuple[bool, int]  # whether gtime is on, and a number of steps


class Worker:
    def __init__(self, runner: Runner, name: str, workload: str, tool: Tool, address: Path) -> None:
        self.name = name
        self.tool = tool
        self.steps_on = 0
        self.folder = runner.folder(f"{workload}-{name.replace(' ', '-')}")
        self.output = self.folder / "output"
        self.log = self.folder / "log"
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(address))
        self.listener.listen()
        self.connection: socket.socket | None = None
        prefix, variables = tool.wrap(self.output)
        script = Path(__file__).with_name("worker.py")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, sys.executable, str(script), str(address), workload],
                env=environment(runner.library_variables() | ONE_THREAD | variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def failure(self, what: str) -> BenchError:
        kill_group(self.process)
        log = self.log.read_text(errors="replace")[-2000:]
        return BenchError(f"the worker '{self.name}' {what}\n{log}".rstrip())

    def connect(self, deadline: float) -> None:
        while not select.select([self.listener], [], [], 0.1)[0]:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self.failure("did not start")
        self.connection = self.listener.accept()[0]
        self.answers = self.connection.makefile()

    def send(self, *request: object, limit_s: float = ANSWER_LIMIT_S) -> None:
        if self.connection is None:
            raise BenchError(f"the worker '{self.name}' did not start")
        self.connection.settimeout(limit_s)
        # A worker that has died is reported when its answer is due.
        with contextlib.suppress(ConnectionError):
            self.connection.sendall(json.dumps(request).encode() + b"\n")

    def receive(self) -> Any:  # noqa: ANN401
        try:
            with contextlib.suppress(ConnectionError):
                if line := self.answers.readline():
                    return json.loads(line)
        except TimeoutError:
            raise self.failure("did not answer in time") from None
        # Its socket closes before it has written why.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        raise self.failure("died")

    def mark(self) -> None:
        self.send("mark")
        self.receive()

    def run(self, slices: Sequence[Slice]) -> list[int]:
        self.steps_on += sum(steps for on, steps in slices if on)
        self.send("run", slices)
        return list(self.receive())

    def step_ns(self) -> float:
        """A rough time of one step, with gtime off."""
        return min(self.run([(False, 1)] * 3))

    def hang_up(self) -> None:
        self.listener.close()
        if self.connection is not None:
            self.answers.close()
            self.connection.close()

    def finish(self) -> None:
        self.hang_up()
        try:
            status = self.process.wait(EXIT_LIMIT_S)
        except subprocess.TimeoutExpired:
            status = None
        if status != 0 and not self.tool.optional:
            raise self.failure("did not exit" if status is None else f"ended with status {status}")

    def kill(self) -> None:
        self.hang_up()
        kill_group(self.process)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_LIMIT_S)


class WorkerGroup(dict[str, Worker]):
    """The workers of one workload, by name."""

    def connect(self, results: Results, deadline: float) -> None:
        for name, worker in list(self.items()):
            with results.attempt(name) if worker.tool.optional else contextlib.nullcontext():
                worker.connect(deadline)
            if worker.connection is None:
                del self[name]

    def send(self, request: str) -> None:
        for worker in self.values():
            worker.send(request, limit_s=BUILD_LIMIT_S)

    def await_warm_up(self, results: Results) -> None:
        """Takes the answers to the requests build and warm_up."""
        for name, worker in list(self.items()):
            libraries = None
            with results.attempt(name) if worker.tool.optional else contextlib.nullcontext():
                worker.receive()
                libraries = worker.receive()
            if libraries is None:
                self.pop(name).kill()
            elif not any(worker.tool.library in library for library in libraries):
                results.note(f"DOUBTFUL: '{name}' has not loaded {worker.tool.library}")

    def finish(self) -> None:
        """Returns once the runs and traces are complete."""
        for worker in self.values():
            worker.hang_up()
        for worker in self.values():
            worker.finish()

    def kill(self) -> None:
        for worker in self.values():
            worker.kill()


def steps_lasting(seconds: float, step_ns: float) -> int:
    return max(1, round(seconds * 1e9 / step_ns))


def is_prepared_early(workload: str) -> bool:
    return workload not in LARGE | SLOW_TO_BUILD


def prepare(results: Results, groups: dict[str, WorkerGroup]) -> None:
    """Builds side by side all that can be, and drops the groups that fail."""
    deadline = time.monotonic() + IMPORT_LIMIT_S

    def start(workload: str, group: WorkerGroup) -> None:
        group.connect(results, deadline)
        if workload not in LARGE:
            group.send("build")
        if is_prepared_early(workload):
            group.send("warm_up")

    def wait(workload: str, group: WorkerGroup) -> None:
        if is_prepared_early(workload):
            group.await_warm_up(results)

    for stage in (start, wait):
        for workload, group in list(groups.items()):
            has_failed = True
            with results.attempt(f"starting {workload}"):
                stage(workload, group)
                has_failed = False
            if has_failed:
                groups.pop(workload).kill()


def for_each_workload(
    runner: Runner,
    results: Results,
    workloads: Sequence[str],
    tools: dict[str, Tool],
    measure: Callable[[Runner, Results, str, WorkerGroup], None],
) -> None:
    """All workers start at once, but only one runs steps at a time once measuring has begun."""
    groups = {
        name: WorkerGroup()
        for name in workloads
        if runner.workloads is None or name in runner.workloads
    }
    with contextlib.ExitStack() as cleanup:
        # Not in the scratch folder, whose path may be too long for a socket.
        sockets = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        for workload, group in groups.items():
            for name, tool in tools.items():
                group[name] = Worker(
                    runner, name, workload, tool, sockets / f"{workload}-{len(group)}"
                )
                cleanup.callback(group[name].kill)
        began = time.monotonic()
        prepare(results, groups)
        results.note(f"the workers started in {time.monotonic() - began:.0f} s")
        for workload, group in groups.items():
            with results.case(workload):
                if workload in LARGE:
                    group.send("build")
                if not is_prepared_early(workload):
                    group.send("warm_up")
                    group.await_warm_up(results)
                measure(runner, results, workload, group)
            group.kill()
