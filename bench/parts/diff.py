"""Whether gtime diff --fail-over tells a planted slowdown from the noise between processes."""

import itertools
import subprocess
from collections import defaultdict
from pathlib import Path

from results import BenchError, Results
from runner import Runner
from worker_group import WorkerGroup, for_each_workload

import tools

THRESHOLD = "5%"
# In multiples of ten, so that a tenth more is a whole number.
STEPS = {"decode": 50, "mobilenet": 50, "llama": 50, "graph": 400, "resnet": 10}
ROUNDS = 2
SAME = ["a", "b", "c", "d"]
PLANTED = "planted"
SPIN_NS = {"tiny": 2_000, "small": 20_000, "large": 200_000}
SPIN_LAUNCHES = {"tiny": 5_000, "small": 500, "large": 500}


def fails(runner: Runner, old: Path, new: Path, *flags: str) -> bool:
    gtime = str(runner.build / "bin/gtime")
    command = [gtime, "diff", "--fail-over", THRESHOLD, *flags, str(old), str(new)]
    result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=30)
    if result.returncode not in (0, 1):
        raise BenchError(result.stderr.strip())
    return result.returncode == 1


def record_spins(runner: Runner, slower: str = "") -> Path:
    run = runner.folder("diff-spins")
    words = [
        f"launch={name},{SPIN_LAUNCHES[name]},{ns * 11 // 10 if name == slower else ns}"
        for name, ns in SPIN_NS.items()
    ]
    runner.run([*runner.gtime_run(run), runner.build / "tests/cuda_steps", "steps", *words])
    return run


def measure(runner: Runner, results: Results) -> None:
    same: dict[str, list[Path]] = defaultdict(list)
    planted: dict[str, list[Path]] = defaultdict(list)

    def record(_rig: Runner, _sheet: Results, workload: str, group: WorkerGroup) -> None:
        for name, worker in group.items():
            worker.run([(True, STEPS[workload] * (11 if name == PLANTED else 10) // 10)])
            (planted if name == PLANTED else same)[workload].append(worker.output)
        group.finish()

    same["spins"] = [record_spins(runner) for _ in SAME]
    planted["spins"] = [record_spins(runner, slower) for slower in ("small", "large")]
    for _ in range(0 if runner.simulated else ROUNDS):
        under = {name: tools.gtime(runner) for name in (*SAME, PLANTED)}
        for_each_workload(runner, results, list(STEPS), under, record)

    for workload, runs in same.items():
        with results.case(f"{workload}, judged"):
            alarms = [fails(runner, *pair) for pair in itertools.permutations(runs, 2)]
            detail = f"in {len(alarms)} comparisons of {len(runs)} runs"
            results.figure("false alarms", sum(alarms), "", detail, limit=0)
            # A workload's planted run has more steps, which only the totals show.
            flags = [] if workload == "spins" else ["--whole-run"]
            pairs = itertools.product(runs, planted[workload])
            caught = [fails(runner, *pair, *flags) for pair in pairs]
            detail = f"in {len(caught)} comparisons"
            results.figure("planted 10% missed", caught.count(False), "", detail, limit=0)
