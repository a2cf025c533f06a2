"""--by op of a default run, against torch.profiler's times and FlopCounterMode's FLOPs."""

import importlib.util
import sys

from results import BenchError, Results, Unavailable
from runner import ROOT, Json, Runner

STEPS = {"resnet": 20, "train": 20, "llama": 200}
OTHER_STEPS = 50
MATRIX_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm")
LARGEST = 10
LIMIT_S = 120


def total_ns(entry: Json) -> float:
    """With its copies and memsets, as torch.profiler has it."""
    return float((entry["total_ns"] or 0) + (entry["copy_totals"]["total_ns"] or 0))


def show_flops(results: Results, operators: dict[str | None, Json], theirs: dict[str, int]) -> None:
    ours = sum(operators[name]["flops"] or 0 for name in MATRIX_PRODUCTS if name in operators)
    counted = sum(theirs.get(name, 0) for name in MATRIX_PRODUCTS)
    detail = f"{ours:,} against {counted:,}"
    results.figure("FLOPs of products: error", abs(ours / counted - 1), "%", detail, limit=1e-9)


def show_times(results: Results, operators: dict[str | None, Json], theirs: dict[str, int]) -> None:
    largest = sorted(filter(theirs.get, theirs), key=lambda name: -theirs[name])[:LARGEST]
    if not largest:
        raise BenchError("torch.profiler saw no GPU time")
    errors = {
        name: (total_ns(operators[name]) if name in operators else 0) / theirs[name] - 1
        for name in largest
    }
    worst = max(errors, key=lambda name: abs(errors[name]))
    results.figure("worst of the largest", errors[worst], "%", worst, limit=0.05, either_way=True)
    results.note(", ".join(f"{name} {error:+.1%}" for name, error in errors.items()))


def measure_workload(runner: Runner, results: Results, workload: str) -> None:
    steps = max(1, round(STEPS.get(workload, OTHER_STEPS) * runner.scale))
    command = [sys.executable, ROOT / "bench/profiled_steps.py", workload, steps]
    run = runner.folder(workload) / "run"
    runner.run([*runner.gtime_run(run, "--profiler-api"), *command], limit_s=LIMIT_S)
    (reference,) = runner.run([*command, "reference"], limit_s=LIMIT_S).lines
    results.keep("reference", reference)
    report = runner.report(run, "--by", "op")
    operators = {each["op"]: each for each in report["ops"]}
    unknown_ns = total_ns(operators[None]) if None in operators else 0
    results.figure("time without an operator", unknown_ns / total_ns(report), "%", limit=0.05)
    show_flops(results, operators, reference["flops"])
    show_times(results, operators, reference["times_ns"])


def measure(runner: Runner, results: Results) -> None:
    if importlib.util.find_spec("torch") is None:
        raise Unavailable("this needs PyTorch")
    for workload in runner.workloads or STEPS:
        with results.case(workload):
            measure_workload(runner, results, workload)
