"""What --stacks adds to the workload that the host holds back."""

import readings
from crew import Crew, for_each_workload
from rig import BUDGET, Rig
from sheet import Sheet, show
from switching import Alternation

import tools

LIMIT = 0.05
ON_SECONDS = 5
SETTINGS = {"every launch timed": "", f"--max-overhead {BUDGET}": BUDGET}


def note_sites(rig: Rig, sheet: Sheet, crew: Crew, name: str) -> None:
    """A stack that was not taken cost nothing, and would flatter the figure."""
    crew[name].finish()
    report = rig.report(crew[name].output, "--by", "site")
    readings.note_run(sheet, name, report)
    known = [each for each in report["sites"] if each["site"] is not None]
    share = sum(each["launches"] for each in known) / report["launches"]
    sheet.note(f"{len(known)} sites have {show(share, '%')} of the launches")


def measure_workload(rig: Rig, sheet: Sheet, _workload: str, crew: Crew) -> None:
    alternations = {name: Alternation(worker) for name, worker in crew.items()}
    while not all(each.has_run(ON_SECONDS * rig.scale) for each in alternations.values()):
        for each in alternations.values():
            each.run(0.5 * rig.scale)
    for name in SETTINGS:
        without, with_stacks = (
            alternations[label].show(sheet, label, None) for label in (name, f"{name}, --stacks")
        )
        sheet.figure(
            "added by --stacks", with_stacks - without, "%", "of a plain step", limit=LIMIT
        )
        note_sites(rig, sheet, crew, f"{name}, --stacks")
    crew.finish()


def measure(rig: Rig, sheet: Sheet) -> None:
    under = {}
    for name, budget in SETTINGS.items():
        under[name] = tools.gtime(rig, budget)
        under[f"{name}, --stacks"] = tools.gtime(rig, budget, stacks=True)
    for_each_workload(rig, sheet, ["decode"], under, measure_workload)
