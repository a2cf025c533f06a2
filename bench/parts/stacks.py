"""What --stacks adds to the workload that the host holds back."""

import readings
from alternation import Alternation
from results import Results, show
from runner import BUDGET, Runner
from worker_group import WorkerGroup, for_each_workload

import tools

LIMIT = 0.05
ON_SECONDS = 5
SETTINGS = {"every launch timed": "", f"--max-overhead {BUDGET}": BUDGET}


def note_sites(runner: Runner, results: Results, group: WorkerGroup, name: str) -> None:
    """A stack that was not taken cost nothing, and would flatter the figure."""
    group[name].finish()
    report = runner.report(group[name].output, "--by", "site")
    readings.note_run(results, name, report)
    known = [each for each in report["sites"] if each["site"] is not None]
    share = sum(each["launches"] for each in known) / report["launches"]
    results.note(f"{len(known)} sites have {show(share, '%')} of the launches")


def measure_workload(runner: Runner, results: Results, _workload: str, group: WorkerGroup) -> None:
    alternations = {name: Alternation(worker) for name, worker in group.items()}
    while not all(each.has_run(ON_SECONDS * runner.scale) for each in alternations.values()):
        for each in alternations.values():
            each.run(0.5 * runner.scale)
    for name in SETTINGS:
        without, with_stacks = (
            alternations[label].show(results, label, None) for label in (name, f"{name}, --stacks")
        )
        results.figure(
            "added by --stacks", with_stacks - without, "%", "of a plain step", limit=LIMIT
        )
        note_sites(runner, results, group, f"{name}, --stacks")
    group.finish()


def measure(runner: Runner, results: Results) -> None:
    under = {}
    for name, budget in SETTINGS.items():
        under[name] = tools.gtime(runner, budget)
        under[f"{name}, --stacks"] = tools.gtime(runner, budget, stacks=True)
    for_each_workload(runner, results, ["decode"], under, measure_workload)
