"""A budget on C++ loops against no preload at all, which counts the cost of the shim's presence."""

import statistics
from dataclasses import dataclass

import readings
from results import Results
from runner import BUDGET, Command, Output, Runner

LOOP_LIMIT = 0.01
STREAMS_LIMIT = 0.05


@dataclass
class Loop:
    streams: int
    kernel_ns: int
    seconds: float  # of kernels on each stream
    variables: dict[str, str]

    def run(self, runner: Runner, prefix: Command = ()) -> Output:
        rounds = max(1, round(self.seconds * runner.scale * 1e9 / self.kernel_ns))
        limit_s = 2 + 1.5 * self.seconds * runner.scale
        program = runner.program(
            "stream_loop", self.streams, self.kernel_ns, rounds, round(limit_s * 1000)
        )
        return runner.run([*prefix, *program], self.variables, limit_s + 30)


ONE_QUEUE = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
SHORT_KERNELS = Loop(streams=1, kernel_ns=20_000, seconds=3, variables={})
BUSY_STREAMS = Loop(streams=16, kernel_ns=1_000_000, seconds=10, variables=ONE_QUEUE)


def round_ns(output: Output) -> float:
    return float(output.lines[0]["round_ns"])


def compare(runner: Runner, results: Results, loop: Loop, repeats: int, limit: float) -> None:
    plain, budgeted = [], []
    for _ in range(repeats):
        run = runner.folder("loop")
        plain.append(round_ns(loop.run(runner)))
        budgeted.append(round_ns(loop.run(runner, runner.gtime_run(run, "--max-overhead", BUDGET))))
    results.keep("round_ns", {"plain": plain, "budget": budgeted})
    plain_ns = statistics.median(plain)
    results.figure("a kernel on each stream, plain", plain_ns, "µs")
    each = ", ".join(f"{ns / plain_ns - 1:+.2%}" for ns in budgeted)
    slowdown = statistics.median(budgeted) / plain_ns - 1
    results.figure(f"slowdown under {BUDGET}", slowdown, "%", f"each run: {each}", limit=limit)
    if repeats > 1:
        results.figure("noise: plain against plain", max(plain) / min(plain) - 1, "%")
    report = runner.report(run)
    results.note(f"{readings.share_timed(report)}; {readings.own_estimate(report)}")
    readings.note_run(results, "report", report)


def measure(runner: Runner, results: Results) -> None:
    with results.case("20 µs kernels"):
        compare(runner, results, SHORT_KERNELS, runner.repeats or 2, LOOP_LIMIT)
    with results.case("16 busy streams on one hardware queue"):
        compare(runner, results, BUSY_STREAMS, 1, STREAMS_LIMIT)
