"""Runs the cases of streams_app with and without gtime, and shows their figures."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cupti
import pytest
from conftest import run

TIMINGS = {"auto": [], "events": ["--timing", "events"], "stamps": ["--timing", "stamps"]}
MODES = TIMINGS | {
    f"{name}_budget": [*flags, "--max-overhead", "1%"] for name, flags in TIMINGS.items()
}
FLAGS = MODES | {
    "every": ["--graphs", "every"],
    "every_events": ["--graphs", "every", "--timing", "events"],
}
MEBIBYTE = 2**20


@dataclass
class Result:
    stdout: str
    report: dict | None = None
    trace: cupti.Trace | None = None

    def figures(self, case):
        lines = map(str.split, self.stdout.splitlines())
        (pairs,) = (pairs for name, *pairs in lines if name == case)
        found = dict(pair.split("=") for pair in pairs)
        assert "error" not in found, f"{case}: {found}"
        return {key: float(value) for key, value in found.items()}

    def kernel(self, name):
        (row,) = (row for row in self.report["kernels"] if name in row["mangled"])
        return row

    def copy(self, kind, size):
        (row,) = (
            row
            for row in self.report["copies"]
            if row["kind"] == kind
            and row["shape"]["min_bytes"] <= size <= row["shape"]["max_bytes"]
        )
        return row

    def traced_kernel_ns(self, name):
        (times,) = (times for traced, times in self.trace.durations_ns.items() if name in traced)
        return times


class App:
    """Runs each list of cases once in each mode, and remembers a failure as it does a result."""

    def __init__(self, build, folders):
        self.build = build
        self.folders = folders
        self.runs = {}

    def __call__(self, cases, mode, queues=8):
        key = (tuple(cases), mode, queues)
        if key not in self.runs:
            with ThreadPoolExecutor(max_workers=1) as pool:
                self.runs[key] = pool.submit(self.run, *key)
        return self.runs[key].result()

    def run(self, cases, mode, queues):
        command = [self.build / "tests/streams_app", *cases]
        variables = {"CUDA_DEVICE_MAX_CONNECTIONS": str(queues)}
        if mode == "plain":
            return Result(run(command, variables)[0])
        folder = self.folders.mktemp(f"{cases[0].partition(':')[0]}-{queues}-{mode}-")
        if mode == "cupti":
            variables |= cupti.tracer_variables(self.build)
            variables |= {"CUPTI_TRACER_FOLDER": str(folder), "CUPTI_TRACER_COPIES": "1"}
            return Result(run(command, variables)[0], trace=cupti.read_trace(folder))
        gtime_run = [self.build / "bin/gtime-run", "--quiet", "-o", folder / "run", *FLAGS[mode]]
        stdout, _ = run(gtime_run + command, variables)
        report = [self.build / "bin/gtime", "report", "--format=json", "--by=shape", folder / "run"]
        return Result(stdout, report=json.loads(run(report, {})[0]))


def each(name, values):
    return pytest.mark.parametrize(name, list(values))


def show(text):
    print(f"\n| {text}")


def compare(app, cases, case, mode, queues=8):
    """Returns the case's figures under gtime, and without it."""
    ours, plain = (app(cases, m, queues).figures(case) for m in (mode, "plain"))
    pairs = ", ".join(f"{key} {value:.4g} (plain {plain[key]:.4g})" for key, value in ours.items())
    show(f"{case}, {queues} queues, {mode}: {pairs}")
    return ours, plain


def reading_error(what, mode, row, reference_ns):
    """A row with no time counts as wholly wrong."""
    mean_ns = row["mean_ns"] or 0
    error = mean_ns / reference_ns - 1
    show(
        f"{what}, {mode}: reads {mean_ns / 1e3:.2f} us against {reference_ns / 1e3:.2f}, "
        f"{error:+.1%}; {row['timed']} of {row['launches']} timed {row['untimed'] or ''}"
    )
    return abs(error)
