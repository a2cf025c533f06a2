"""Runs commands with and without gtime in a scratch folder, and reads their reports."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import re
import select
import shlex
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

TIMEOUT_S = 30

US = 1_000
MS = 1_000_000
HOUR = 3_600_000 * MS

# One batch of launches, as in tests/programs/support/batch.hpp.
BATCH = 9
# For a test that fills the driver's queue, or is about a driver that cannot enlarge it.
USUAL_QUEUE = {"CUDA_SCALE_LAUNCH_QUEUES": "1x"}
KERNEL_NS = 200 * US

# Any launch can be lost for these reasons when its thread is descheduled at the wrong moment.
CHANCE_REASONS = ("stalled", "shared_stream")
# Where no marker may follow a launch, the drain thread polls for its end, and can miss that too.
POLLED = (*CHANCE_REASONS, "end_not_seen")

# The shim's two ways to count a launch without timing it. The sampler times a kernel's first.
FILTERED = ["--exclude", "."]
SAMPLED = ["--sample", 10_000_000]
# No kernels of gtime's, so that a test can tell which event call is which.
EVENTS = ["--timing", "events"]

SCRUBBED_VARIABLES = re.compile(
    r"(?i:GTIME_).*|CUDA_SIM_.*|CUDA_LAUNCH_BLOCKING|CUDA_DEVICE_MAX_CONNECTIONS"
    r"|HSA_SIM_.*|HIP_.*|AMD_.*|GPU_MAX_HW_QUEUES|ROCR_VISIBLE_DEVICES"
    r"|LD_PRELOAD|COLUMNS|NO_COLOR|RANK|(LOCAL_)?WORLD_SIZE"
    r"|(SLURM|PBS|LSB|PMIX?|O?MPI|TORCHELASTIC|PET)_.*"
)
SANITIZER_OPTIONS = {
    # A preloaded library comes before the sanitizer's runtime.
    "ASAN_OPTIONS": "verify_asan_link_order=0",
    # The shim's threads outlive main, for which this sanitizer would sleep a second.
    "TSAN_OPTIONS": "atexit_sleep_ms=0",
}
# Most tests are about what the summary leaves to --details. BRIEF is for those that are not.
DETAILS = {"GTIME_DETAILS": "1"}
BRIEF = {"GTIME_DETAILS": "0"}
QEMU = ["qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu"]
SANITIZER_REPORT = re.compile(r"\w+Sanitizer|: runtime error: ")
FINAL_CHECKS = set()


def final_check(function):
    """Marks a check that no load excuses, so that conftest.py never defers a test that fails it."""
    FINAL_CHECKS.add(function.__code__)
    return function


def simulator_only(*values):
    """Parameters that are not worth their time on a real GPU."""
    return pytest.param(*values, marks=pytest.mark.simulator_only)


def kernel(name, launches=BATCH, ns=KERNEL_NS, blocks=1, device=0):
    """What `Gtime.kernels` takes for each kernel."""
    return [name, launches, ns, blocks, device]


class Tolerance:
    usual = 0.02
    # A sanitizer makes the simulator's calls several times as long, and their timing uneven.
    SANITIZED = 0.05
    # qemu can hold any call up while it translates it, so there only the counts mean something.
    judges_times = True


def near(ns, tolerance=None):
    """A corrected reading of a kernel of `ns`, for kernels of 100 µs and more."""
    return pytest.approx(ns, rel=tolerance or Tolerance.usual)


def lost_by_chance(row, chance):
    losses = Counter({why: row["untimed"].get(why, 0) for why in chance})
    # On a created stream, a row's first launch may be polled even where the others are not.
    return losses | Counter(end_not_seen=min(1, row["untimed"].get("end_not_seen", 0)))


def untimed(row, chance=CHANCE_REASONS):
    """Why a row's launches were not timed, leaving out mere chance."""
    return dict(Counter(row["untimed"]) - lost_by_chance(row, chance))


def bracketed(row, chance=CHANCE_REASONS):
    """The launches of a row that were timed, or would have been but for chance."""
    return row["timed"] + lost_by_chance(row, chance).total()


def polled(row):
    """The launches of a row whose ends were polled for, seen or not."""
    return row["methods"].get("polled", 0) + row["untimed"].get("end_not_seen", 0)


def assert_timed(row, launches=BATCH, ns=KERNEL_NS, chance=CHANCE_REASONS):
    assert (row["launches"], untimed(row, chance)) == (launches, {})
    assert bracketed(row, chance) == launches
    if Tolerance.judges_times:
        assert row["timed"] > launches // 2
        assert row["median_ns"] == near(ns)


@final_check
def assert_accounted_for(counts):
    """Each launch has one outcome, and each one that will not be timed has a reason."""
    not_timed = counts["excluded"] + counts["sampled_out"] + counts["lost"]
    assert counts["launches"] == counts["timed"] + not_timed + counts["pending"]
    assert sum(counts["untimed"].values()) == not_timed


def await_value(read, is_ready=bool):
    deadline = time.monotonic() + TIMEOUT_S
    while not is_ready(value := read()):
        assert time.monotonic() < deadline, f"it stayed at {value}"
        time.sleep(0.03)
    return value


class Report(dict):
    """The JSON report."""

    def names(self):
        return [row["name"] for row in self["kernels"]]

    def rows(self, name):
        return [row for row in self["kernels"] if row["name"] == name]

    def row(self, name):
        assert self.names().count(name) == 1
        return self.rows(name)[0]

    def kernels(self):
        return [row for row in self["kernels"] if row["kind"] == "kernel"]

    def copy(self, name):
        (row,) = (row for row in self["copies"] if row["name"] == name)
        return row

    def loss_warnings(self):
        return [warning for warning in self["warnings"] if "could not be timed" in warning]

    def launches_by_range(self):
        """With --by range: launches by a text such as "step/forward/kernel"."""
        return {"/".join([*row["range"], row["name"]]): row["launches"] for row in self["kernels"]}

    def graph(self, name):
        (graph,) = (graph for graph in self["graphs"] if graph["name"] == name)
        return graph

    def launches(self):
        """The launch count of each kernel that no filter left out."""
        return {name: sum(row["launches"] for row in self.rows(name)) for name in self.names()}

    def all_launches(self):
        """As `launches`, with the kernels that a filter left out."""
        return {row["name"]: row["launches"] for row in self["filtered_kernels"]} | self.launches()

    def kernel_launches(self):
        """As `all_launches`, without the replays of graphs."""
        graphs = {graph["name"] for graph in self["graphs"]}
        return {name: count for name, count in self.all_launches().items() if name not in graphs}

    def assert_batches(self, chance=CHANCE_REASONS, **batches):
        """The run is whole, and holds just so many timed batches of each of these kernels."""
        assert (self["state"], self["complete"]) == ("finished", True)
        assert self.launches() == {name: count * BATCH for name, count in batches.items()}
        for name, count in batches.items():
            assert_timed(self.row(name), count * BATCH, chance=chance)


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def says(self, text):
        """Whether stderr has this text, wherever its lines were wrapped."""
        return text in " ".join(self.stderr.split())


def is_emulated(word):
    """Whether this word of a command is a program for aarch64, on another processor."""
    if not isinstance(word, Path) or word.suffix or not word.is_file():
        return False
    elf_machine, aarch64 = slice(18, 20), b"\xb7\0"
    with word.open("rb") as file:
        return file.read(20)[elf_machine] == aarch64 and platform.machine() != "aarch64"


def with_emulator(command):
    return [each for word in command for each in [*(QEMU if is_emulated(word) else []), word]]


class Process:
    """A command in a process group of its own, so that a timeout also ends its children."""

    def __init__(self, command, folder, environment, stdout):
        self.popen = subprocess.Popen(
            [str(word) for word in command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.communicate(timeout=TIMEOUT_S)

    def tell(self):
        """Lets the steps `wait` and `serve` end."""
        self.popen.stdin.write("\n")
        self.popen.stdin.flush()

    @final_check
    def read_line(self, stream="stdout"):
        pipe = getattr(self.popen, stream)
        assert select.select([pipe], [], [], TIMEOUT_S)[0]
        return pipe.readline().strip()

    @final_check
    def wait(self):
        """Waits for the end with stdin still open."""
        self.popen.wait(TIMEOUT_S)

    @final_check
    def finish(self, stdin=""):
        """Closes stdin, which lets a waiting scenario go on, and waits for the end."""
        stdout, stderr = self.popen.communicate(stdin, timeout=TIMEOUT_S)
        assert not SANITIZER_REPORT.search(stderr), stderr
        return Result(self.popen.returncode, stdout, stderr)


class Gtime:
    """One build of gtime and one scratch folder. Each `env` adds to a scrubbed environment."""

    RUN = "run.gtime"

    def __init__(self, build: Path, folder: Path, on_gpu: bool):
        self.build = build
        self.folder = folder
        self.on_gpu = on_gpu
        self.runner = build / "bin/gtime-run"
        self.tool = build / "bin/gtime"
        self.shim = build / "lib/libgtime.so"
        self.started = []

    def program(self, name):
        return self.build / "tests" / name

    def scenario(self, name, *arguments):
        return [self.program("scenarios"), name, *arguments]

    def graph_scenario(self, name, *arguments):
        return [self.program("graph_scenarios"), name, *arguments]

    def kernels(self, *kernels):
        """A command that runs each `kernel(...)` in turn; by default, a batch of "work"."""
        words = [word for each in kernels or [kernel("work")] for word in each]
        return self.scenario("kernels", *words)

    def under_gtime(self, command, *flags):
        return [self.runner, "-o", self.RUN, "--overwrite", *flags, "--", *command]

    def start(self, command, env=None, stdout=subprocess.PIPE):
        environment = {k: v for k, v in os.environ.items() if not SCRUBBED_VARIABLES.fullmatch(k)}
        environment.update(SANITIZER_OPTIONS | DETAILS)
        if not self.on_gpu:
            environment["LD_LIBRARY_PATH"] = str(self.build / "sim")
        environment.update({name: str(value) for name, value in (env or {}).items()})
        process = Process(with_emulator(command), self.folder, environment, stdout)
        self.started.append(process.popen.pid)
        return process

    @final_check
    def execute(self, command, env=None, stdin="", status=0):
        """Runs a command as it is. It must end with `status`: a signal's number is negated."""
        with self.start(command, env) as process:
            result = process.finish(stdin)
        assert result.status == status, result.stderr
        return result

    def run(self, command, *flags, **options):
        """Runs a command under gtime-run. `report` then reads that run."""
        return self.execute(self.under_gtime(command, *flags), **options)

    @final_check
    def run_unchanged(self, command, *flags, **options):
        """As `run`, and stdout and the exit status must be as they are without gtime."""
        plain = self.execute(command, **options)
        result = self.run(command, *flags, **options)
        assert result.stdout == plain.stdout
        return result

    def preload(self, command, env=None, **options):
        """Runs a command with the shim preloaded, but without gtime-run."""
        return self.execute(command, {"LD_PRELOAD": self.shim, **(env or {})}, **options)

    def table(self, *flags, run=RUN, env=None):
        """The report from its tables on."""
        text = self.execute([self.tool, "report", *flags, *([run] if run else [])], env).stdout
        return text.partition("\n\n")[2] if text.startswith(("Step ", "Active ")) else text

    def summary(self, *flags, env=None):
        """The report as users get it."""
        return self.execute([self.tool, "report", *flags, self.RUN], BRIEF | (env or {})).stdout

    def report(self, *flags, run=RUN):
        report = Report(json.loads(self.table("--format", "json", *flags, run=run)))
        for counts in (report, *report["kernels"], report["copy_totals"], *report["copies"]):
            assert_accounted_for(counts)
        return report

    def await_report(self, is_ready, *flags):
        """Reads a live run until its report satisfies `is_ready`."""
        await_value(lambda: self.files("*.gtime-totals"))
        return await_value(lambda: self.report(*flags), is_ready)

    def collectors(self):
        """The living collectors of those commands that were gtime-run itself."""
        names = {f"collect-{pid}\n" for pid in self.started}
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                # One that has exited has no command line.
                if (process / "comm").read_text() in names and (process / "cmdline").read_bytes():
                    found.append(process)
        return found

    def await_recovery(self):
        """The report, once the collector has ended."""
        await_value(lambda: not self.collectors())
        return self.report()

    def files(self, pattern):
        return sorted((self.folder / self.RUN).glob(pattern))

    def contents(self):
        """The names in the scratch folder."""
        return sorted(path.name for path in self.folder.iterdir())

    def driver_calls(self, run, *arguments, env=None):
        """How often `run(*arguments)` used each call of the simulated driver."""
        log = self.folder / "driver-calls"
        run(*arguments, env={"CUDA_SIM_CALLS": log, **(env or {})})
        calls = {}
        for _, name, count in map(str.split, log.read_text().splitlines()):
            calls[name] = calls.get(name, 0) + int(count)
        log.unlink()
        return calls


class Steps:
    """Runs the words of tests/programs/steps/steps.cpp on one vendor's simulated GPU."""

    def __init__(self, gtime: Gtime, vendor: str):
        self.gtime = gtime
        self.program = gtime.program(f"{vendor}_steps")
        self.env = {"LD_LIBRARY_PATH": gtime.build / "sim/hip7"} if vendor == "hip" else {}
        self.report = gtime.report
        self.table = gtime.table
        self.summary = gtime.summary

    def command(self, words):
        return [self.program, "steps", *(shlex.split(words) if isinstance(words, str) else words)]

    def run(self, words, *flags, env=None, **options):
        return self.gtime.run(self.command(words), *flags, env=self.env | (env or {}), **options)

    def start(self, words, *flags, env=None):
        command = self.gtime.under_gtime(self.command(words), *flags)
        return self.gtime.start(command, self.env | (env or {}))
