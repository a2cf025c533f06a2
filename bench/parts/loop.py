"""A budget on C++ loops against no preload at all, which counts the cost of the shim's presence."""

import statistics
from dataclasses import dataclass

import readings
from rig import BUDGET, Command, Output, Rig
from sheet import Sheet

LOOP_LIMIT = 0.01
STREAMS_LIMIT = 0.05


@dataclass
class Loop:
    streams: int
    kernel_ns: int
    seconds: float  # of kernels on each stream
    variables: dict[str, str]

    def run(self, rig: Rig, prefix: Command = ()) -> Output:
        rounds = max(1, round(self.seconds * rig.scale * 1e9 / self.kernel_ns))
        limit_s = 2 + 1.5 * self.seconds * rig.scale
        program = rig.program(
            "stream_loop", self.streams, self.kernel_ns, rounds, round(limit_s * 1000)
        )
        return rig.run([*prefix, *program], self.variables, limit_s + 30)


ONE_QUEUE = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
SHORT_KERNELS = Loop(streams=1, kernel_ns=20_000, seconds=3, variables={})
BUSY_STREAMS = Loop(streams=16, kernel_ns=1_000_000, seconds=10, variables=ONE_QUEUE)
BRIEFLY_BUSY_STREAMS = Loop(streams=16, kernel_ns=1_000_000, seconds=0.1, variables=ONE_QUEUE)


def round_ns(output: Output) -> float:
    return float(output.lines[0]["round_ns"])


def compare(rig: Rig, sheet: Sheet, loop: Loop, repeats: int, limit: float) -> float:
    """Returns the plain time of a round."""
    plain, budgeted = [], []
    for _ in range(repeats):
        run = rig.folder("loop")
        plain.append(round_ns(loop.run(rig)))
        budgeted.append(round_ns(loop.run(rig, rig.gtime_run(run, "--max-overhead", BUDGET))))
    sheet.keep("round_ns", {"plain": plain, "budget": budgeted})
    plain_ns = statistics.median(plain)
    sheet.figure("a kernel on each stream, plain", plain_ns, "µs")
    each = ", ".join(f"{ns / plain_ns - 1:+.2%}" for ns in budgeted)
    slowdown = statistics.median(budgeted) / plain_ns - 1
    sheet.figure(f"slowdown under {BUDGET}", slowdown, "%", f"each run: {each}", limit=limit)
    if repeats > 1:
        sheet.figure("noise: plain against plain", max(plain) / min(plain) - 1, "%")
    report = rig.report(run)
    sheet.note(f"{readings.share_timed(report)}; {readings.own_estimate(report)}")
    readings.note_run(sheet, "report", report)
    return plain_ns


def show_lost_overlap(rig: Rig, sheet: Sheet, plain_ns: float) -> None:
    run = rig.folder("loop")
    output = BRIEFLY_BUSY_STREAMS.run(rig, rig.gtime_run(run))
    sheet.figure("wall time, every launch timed", round_ns(output) / plain_ns, "×")
    sheet.keep("summary", output.stderr)
    warns = "--queues" in output.stderr or "CUDA_DEVICE_MAX_CONNECTIONS" in output.stderr
    sheet.figure("missing warnings about queues", int(not warns), "", limit=0)
    readings.note_run(sheet, "report of every launch", rig.report(run))


def measure(rig: Rig, sheet: Sheet) -> None:
    with sheet.case("20 µs kernels"):
        compare(rig, sheet, SHORT_KERNELS, rig.repeats or 2, LOOP_LIMIT)
    with sheet.case("16 busy streams on one hardware queue"):
        show_lost_overlap(rig, sheet, compare(rig, sheet, BUSY_STREAMS, 1, STREAMS_LIMIT))
