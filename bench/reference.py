"""Holds a run of gtime against CUPTI's trace of the same steps in another process."""

import csv
from dataclasses import dataclass
from pathlib import Path

import estimates
import readings
from results import Results, show
from runner import Json

TABLE_COLUMNS = (
    "gap",
    "launches",
    "cupti_launches",
    "timed",
    "mean_ns",
    "cupti_mean_ns",
    "total_ns",
    "cupti_total_ns",
    "total_ci95_ns",
    "name",
    "mangled",
)
WORST_KERNELS = 3


@dataclass
class Reference:
    """By mangled name, scaled to the number of steps of the run that it is compared with."""

    launches: dict[str, float]
    totals_ns: dict[str, float]

    @classmethod
    def scaled(cls, traced: dict[str, list[int]], traced_steps: int, steps: int) -> "Reference":
        return cls(
            {name: len(times) * steps / traced_steps for name, times in traced.items()},
            {name: sum(times) * steps / traced_steps for name, times in traced.items()},
        )

    def bias(self, totals_ns: dict[str, float]) -> float:
        return sum(totals_ns.values()) / sum(self.totals_ns.values()) - 1

    def show_error(
        self, results: Results, label: str, totals_ns: dict[str, float], limit: float | None = None
    ) -> None:
        error = estimates.error_by_name(totals_ns, self.totals_ns)
        results.figure(label, error, "%", f"grand total {self.bias(totals_ns):+.2%}", limit=limit)

    def show_interval(self, results: Results, label: str, report: Json) -> None:
        """A report that states no interval counts as one that misses."""
        bias = self.bias(readings.totals_by_name(report))
        margin_ns = report["total_ci95_ns"]
        margin = (margin_ns or 0) / sum(self.totals_ns.values())
        stated = "none" if margin_ns is None else f"± {margin:.2%}"
        results.figure(label, abs(bias) > margin, "", f"{bias:+.2%}, stated {stated}", limit=0)

    def table(self, report: Json) -> list[Json]:
        """A row for each kernel that either saw, by how much it adds to the error."""
        ours = readings.rows_by_name(report)
        gaps = estimates.gaps_by_name(readings.totals_by_name(report), self.totals_ns)
        table = []
        for name, gap in gaps.items():
            launches, total_ns = self.launches.get(name, 0), self.totals_ns.get(name, 0)
            row: Json = {"name": name, "mangled": name, "launches": 0} | ours.get(name, {})
            row |= {
                "gap": round(gap, 5),
                "cupti_launches": round(launches),
                "cupti_mean_ns": round(total_ns / launches) if launches else None,
                "cupti_total_ns": round(total_ns),
            }
            table.append({column: row.get(column) for column in TABLE_COLUMNS})
        return table


def note_worst_kernels(results: Results, table: list[Json]) -> None:
    for row in table[:WORST_KERNELS]:
        ours, theirs = (show(row[key] or 0, "µs") for key in ("mean_ns", "cupti_mean_ns"))
        name = row["name"].removeprefix("void ").replace("at::native::", "")
        results.note(f"{row['gap']:+.2%}: {row['launches']:,} × {ours}, CUPTI {theirs}: {name:.50}")
    if miscounted := sum(row["launches"] != row["cupti_launches"] for row in table):
        results.note(f"DOUBTFUL: {miscounted} of {len(table)} kernels differ in launch count")


def save_table(table: list[Json], file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("w", newline="") as output:
        writer = csv.DictWriter(output, TABLE_COLUMNS, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)
