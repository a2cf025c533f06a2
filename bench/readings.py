"""Picks figures out of gtime's reports and CUPTI's traces."""

from pathlib import Path

from results import BenchError, Results, show
from runner import Json

# In the name of the kernel that workloads.mark launches.
MARKER = "spin_kernel"
# In the warning that only repeats the counts of lost launches.
LOSS_WARNING = "launches could not be timed"


def traced_times(folder: Path, marked: bool = False) -> dict[str, list[int]]:
    """Each kernel's times by mangled name; in a marked trace, only those after the last mark."""
    rows = [
        line.split("\t") for file in folder.glob("*.tsv") for line in file.read_text().splitlines()
    ]
    marks_ns = [int(row[0]) for row in rows if MARKER in row[-1]] if marked else [-1]
    if not rows or not marks_ns:
        raise BenchError(f"CUPTI's trace in {folder} has {'no mark' if rows else 'no kernel'}")
    from_ns = max(marks_ns)
    times_ns: dict[str, list[int]] = {}
    for start_ns, duration_ns, _, _, name in rows:
        if int(start_ns) > from_ns:
            times_ns.setdefault(name, []).append(int(duration_ns))
    return times_ns


def rows_by_name(report: Json) -> dict[str, Json]:
    """A graph whose kernels have all its time is left out."""
    return {
        row["mangled"]: row
        for row in report["kernels"]
        if MARKER not in row["mangled"] and (row["kind"], row["total_ns"]) != ("graph", 0)
    }


def totals_by_name(report: Json, steps: int = 1) -> dict[str, float]:
    """A kernel whose time is unknown counts as zero, and so as wholly wrong."""
    return {name: (row["total_ns"] or 0) / steps for name, row in rows_by_name(report).items()}


def own_estimate(report: Json) -> str:
    estimate = (report.get("overhead") or {}).get("estimated_slowdown")
    return f"gtime's own estimate {'is missing' if estimate is None else show(estimate, '%')}"


def share_timed(report: Json) -> str:
    share = show(report["timed"] / report["launches"], "%")
    return f"{share} of {report['launches']:,} launches timed"


def note_run(results: Results, name: str, report: Json) -> None:
    """Keeps the report's outline, and shows whatever went wrong in the run."""
    results.keep(name, {k: v for k, v in report.items() if k not in ("kernels", "processes")})
    if report["lost"]:
        results.note(f"lost {report['lost']:,} of {report['launches']:,}: {report['untimed']}")
    for warning in [text for text in report["warnings"] if LOSS_WARNING not in text][:3]:
        results.note(f"gtime warns: {warning[:200]}")
