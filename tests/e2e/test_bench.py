"""The benchmark's arithmetic, on made-up samples, and that its HIP part runs."""

import json
import random
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

import estimates
import readings
from alternation import Alternation
from reference import Reference, note_worst_kernels, save_table
from results import BenchError, Results


def test_errors_of_different_kernels_do_not_cancel():
    reference = {"high": 50, "low": 40, "missed": 10}
    ours = {"high": 55, "low": 36, "extra": 1}
    assert estimates.error_by_name(ours, reference) == pytest.approx(0.20)
    assert list(estimates.gaps_by_name(ours, reference)) == ["missed", "high", "low", "extra"]


def test_a_slowdown_includes_a_rare_cost():
    plain, treated = [100] * 100, [100] * 99 + [300]
    assert estimates.slowdown(treated, plain).value == pytest.approx(0.02)
    assert estimates.median_slowdown(treated, plain) == 0


@pytest.mark.parametrize("pairs", [6, 11, 100])
def test_intervals_cover_the_truth(pairs):
    noise = random.Random(pairs)
    slowdowns, medians = [], []
    for _ in range(400):
        plain = [noise.gauss(100, 3) for _ in range(pairs)]
        treated = [noise.gauss(105, 3) for _ in range(pairs)]
        slowdowns.append(estimates.slowdown(treated, plain))
        medians.append(estimates.median(estimates.differences(treated, plain)))
    for found, truth in ((slowdowns, 0.05), (medians, 5)):
        assert 0.9 <= sum(abs(value - truth) <= margin for value, margin in found) / 400 < 1


class DriftingWorker:
    """Its steps take 10 ms, and 2% more with gtime on, and each is a little slower."""

    def __init__(self):
        self.steps = 0

    def step_ns(self):
        return 1e7

    def step(self, on):
        self.steps += 1
        return (1e7 + 1e4 * self.steps) * (1.02 if on else 1)

    def run(self, slices):
        return [sum(self.step(on) for _ in range(steps)) for on, steps in slices]


@pytest.mark.parametrize("on_per_off", [1, 4])
def test_alternating_cancels_a_drift(on_per_off):
    worker = DriftingWorker()
    alternation = Alternation(worker, on_per_off)
    while not alternation.has_run(2):
        alternation.run(0.5)
    assert alternation.show(Results({}), "slowdown", None) == pytest.approx(0.02)


def test_a_trace_starts_after_its_last_mark(tmp_path):
    rows = [(50, 7, "gemm"), (10, 1, "spin_kernel"), (20, 99, "gemm"), (30, 1, "spin_kernel")]
    (tmp_path / "1.tsv").write_text("".join(f"{t}\t{ns}\t1\t0\t{name}\n" for t, ns, name in rows))
    assert readings.traced_times(tmp_path, marked=True) == {"gemm": [7]}


def report_of(interval_ns, **kernels):
    rows = [
        {"name": name, "mangled": name, "kind": "kernel", "launches": launches}
        | {"total_ns": launches * mean_ns, "mean_ns": mean_ns}
        for name, (launches, mean_ns) in kernels.items()
    ]
    return {"kernels": rows, "total_ci95_ns": interval_ns}


@pytest.mark.parametrize(("interval_ns", "misses"), [(301, False), (299, True), (None, True)])
def test_an_interval_is_held_against_a_trace_of_fewer_steps(interval_ns, misses):
    cupti = Reference.scaled({"gemm": [90, 110] * 3}, traced_steps=3, steps=15)
    results = Results({})
    cupti.show_interval(results, "interval", report_of(interval_ns, gemm=(30, 110)))
    assert ("MISSED" in results.figures[0].verdict()) == misses


def test_the_table_has_the_kernels_that_only_one_side_saw(tmp_path, capsys):
    cupti = Reference.scaled({"gemm": [400], "missed": [100]}, traced_steps=1, steps=2)
    table = cupti.table(report_of(0, gemm=(2, 410), extra=(1, 50)))
    note_worst_kernels(Results({}), table)
    assert "2 of 3 kernels differ in launch count" in capsys.readouterr().out
    save_table(table, tmp_path / "table.tsv")
    rows = [line.split("\t") for line in (tmp_path / "table.tsv").read_text().splitlines()]
    assert [[*row[:3], row[-1]] for row in rows] == [
        ["gap", "launches", "cupti_launches", "mangled"],
        ["-0.2", "0", "2", "missed"],
        ["0.05", "1", "0", "extra"],
        ["0.02", "2", "2", "gemm"],
    ]


def test_a_failed_case_is_reported_and_the_next_one_runs(capsys):
    results = Results({})
    with results.part("part", "title"):
        with results.case("first"):
            raise BenchError("no such program")
        with results.case("second"):
            results.figure("low", -500, "µs", limit=400, either_way=True)
            results.figure("close", estimates.Estimate(0.009, 0.002), "%", limit=0.01)
    assert results.failures == ["part, first"]
    assert [figure.verdict() for figure in results.figures] == [
        "[within 0.40 µs: MISSED]",
        "[at most 1.00%: met, within the noise]",
    ]
    assert "no such program" in capsys.readouterr().out


@pytest.mark.parametrize("rocm", [5], indirect=True)
def test_the_hip_part_runs_with_no_gpu_and_says_so(gtime, rocm):
    flags = ["--only", "hip", "--quick", "--build", rocm.build, "--json", "figures.json"]
    main = Path(estimates.__file__).with_name("main.py")
    with gtime.start([sys.executable, main, *flags], {"LD_LIBRARY_PATH": ""}) as process:
        result = process.finish()
    # On a busy machine the shim can run out of events, and the benchmark then refuses to judge.
    assert result.status == 0 or "some launches had no events" in result.stdout, result
    figures = json.loads((gtime.folder / "figures.json").read_text())["figures"]
    cases = [each["case"] for each in figures if each["label"] == "added by gtime, filtered"]
    assert any(case.startswith("HIP 5.") and "SIMULATED" in case for case in cases), cases
