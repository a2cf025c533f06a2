"""Whether the first finding is the planted fault, at its line, and what its advice then gains."""

import contextlib
import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from results import BenchError, Results, Unavailable
from runner import BUDGET, ROOT, Command, Json, Runner, environment, kill_group

FOLDER = ROOT / "bench/faults"
# The kind of finding that each case should get first, or None for none at all.
CASES: dict[str, dict[str, str | None]] = {
    "torch": {
        "loader": "idle",
        "workers": "idle",
        "preprocessing": "idle",
        "item": "host_wait",
        "launches": "host_bound",
        "empty_cache": "allocation",
        "pageable": "pageable_copies",
        "fp32": "no_tensor_cores",
        "vocabulary": "misaligned",
        "checkpoint": "slow_steps",
        **dict.fromkeys(["unsynced", "accumulation", "resnet", "train", "graph", "prefetch"]),
    },
    "jax": {
        "loading": "idle",
        "floats": "host_wait",
        "eager": "host_bound",
        "highest": "no_tensor_cores",
        "healthy": None,
    },
    "cuda": {
        "host_work": "idle",
        "readback": "host_wait",
        "launches": "host_bound",
        "allocation": "allocation",
        "pinning": "allocation",
        "pageable": "pageable_copies",
        "snapshot": "slow_steps",
        "grid": "small_grid",
        "healthy": None,
    },
}
# Their own timers see single steps only as the host queues them, or in two sizes.
JUDGED_BY_MEAN = {"unsynced", "workers"}
MODES = {"default": [], "budget": ["--max-overhead", BUDGET]}
LIMIT_S = 120


class Waiting:
    """A program that has loaded its framework, as all do at once, and waits for its turn."""

    def __init__(self, command: Command, log: Path) -> None:
        self.log = log
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=environment({}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                start_new_session=True,
            )

    @contextlib.contextmanager
    def limited(self) -> Iterator[None]:
        watchdog = threading.Timer(LIMIT_S, kill_group, [self.process])
        watchdog.start()
        try:
            yield
        finally:
            watchdog.cancel()

    def await_ready(self) -> None:
        assert self.process.stdout
        with self.limited():
            self.process.stdout.readline()

    def run(self) -> list[Json]:
        with self.limited():
            lines = self.process.communicate("")[0].splitlines()
        if self.process.returncode != 0:
            raise BenchError(self.log.read_text()[-2000:])
        return [json.loads(line) for line in lines]


def source_of(program: str) -> Path:
    return FOLDER / ("cuda_faults.cu" if program == "cuda" else f"{program}_faults.py")


def planted_line(program: str, case: str) -> int:
    lines = source_of(program).read_text().splitlines()
    return next(at for at, line in enumerate(lines, 1) if line.endswith(f"fault: {case}"))


def judge(results: Results, report: Json, own: Json, case: tuple[str, str], gain: float) -> None:
    program, name = case
    kind = CASES[program][name]
    if report["steps"] is None:
        raise BenchError("no steps were found")
    key = "mean_ns" if name in JUDGED_BY_MEAN else "median_ns"
    error = report["steps"][key] / own[key] - 1
    results.figure("step time's error", error, "%", limit=0.03, either_way=True)
    found = [(each["kind"], (each["site"] or {}).get("line")) for each in report["findings"]]
    if kind is None:
        results.figure("false findings", len(found), "", str(found or ""), limit=0)
        return
    is_wrong = found[:1] != [(kind, planted_line(program, name))]
    results.figure("wrong first findings", is_wrong, "", str(found), limit=0)
    if found:
        share = report["findings"][0]["share"]
        detail = f"{share:.0%} at stake, {gain:.0%} gained"
        results.figure("at stake over gained", share / max(gain, 0.01), "×", detail, limit=2)


def measure_program(runner: Runner, results: Results, program: str, names: list[str]) -> None:
    start: Command = [sys.executable, source_of(program)]
    if program == "cuda":
        start = [runner.build / "tests/cuda_faults"]
    folder = runner.folder(program)
    faulty = [name for name in names if CASES[program][name]]
    both = [argument for name in faulty for argument in (name, f"{name}:fixed")]
    plain = Waiting([*start, *both], folder / "plain.log")
    runs = {
        (name, mode): Waiting(
            [*runner.gtime_run(folder / f"{name}-{mode}", *flags), *start, name],
            folder / f"{name}-{mode}.log",
        )
        for name in names
        for mode, flags in MODES.items()
        if mode in runner.measurements
    }
    try:
        for each in (plain, *runs.values()):
            each.await_ready()
        times = dict(zip(both, (line["mean_ns"] for line in plain.run()), strict=True))
        gains = {name: 1 - times[f"{name}:fixed"] / times[name] for name in faulty}
        for (name, mode), waiting in runs.items():
            with results.case(f"{program}/{name}, {mode}"):
                (own,) = waiting.run()
                results.keep("times", own | {"gain": gains.get(name)})
                report = runner.report(folder / f"{name}-{mode}")
                judge(results, report, own, (program, name), gains.get(name, 0))
    finally:
        for each in (plain, *runs.values()):
            kill_group(each.process)


def measure(runner: Runner, results: Results) -> None:
    if runner.simulated:
        raise Unavailable("this needs a real GPU")
    for program, cases in CASES.items():
        names = [name for name in cases if re.search(runner.cases, f"{program}/{name}")]
        if names:
            with results.attempt(program):
                measure_program(runner, results, program, names)
