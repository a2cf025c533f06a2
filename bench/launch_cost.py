"""Prints what a launch costs: plain, in a bare event pair, under gtime and under CUPTI."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/gpu"))

import cupti  # noqa: E402


@dataclass
class Case:
    title: str
    threads: int
    kernel_ns: int
    rounds: int
    figure: int  # of launch_loop's two


CASES = [
    Case("host, 1 thread", threads=1, kernel_ns=0, rounds=150, figure=0),
    Case("host, 8 threads", threads=8, kernel_ns=0, rounds=20, figure=0),
    Case("stream of 20 µs kernels", threads=1, kernel_ns=20_000, rounds=10, figure=1),
]


def run_loop(
    build: Path, case: Case, prefix: list[str], variables: dict[str, str]
) -> dict[str, float]:
    loop = [
        str(build / "bench/launch_loop"),
        *map(str, (case.threads, case.kernel_ns, case.rounds)),
    ]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GTIME_")} | variables
    output = subprocess.check_output(prefix + loop, env=environment, text=True, timeout=60)
    return {
        name: float(figures[case.figure]) for name, *figures in map(str.split, output.splitlines())
    }


def measure(build: Path, case: Case, scratch: Path) -> tuple[dict[str, float], str]:
    """Nanoseconds a launch by row title, and the GPU's name."""
    plain = run_loop(build, case, [], {})
    gtime_run = [str(build / "bin/gtime-run"), "--quiet", "--overwrite", "-o", str(scratch)]
    timed = run_loop(build, case, [*gtime_run, "--exclude", "other"], {})
    report_command = [str(build / "bin/gtime"), "report", "--format", "json", str(scratch)]
    report = json.loads(subprocess.check_output(report_command))
    # A launch that went without events would flatter the figure. A stalled one paid for them.
    if report["lost"] > report["untimed"].get("stalled", 0):
        sys.exit(f"some launches had no events: {report['untimed']}")
    traced = run_loop(build, case, [], cupti.tracer_variables(build))
    device = report["devices"][0]
    rows = {
        "plain launch": plain["direct"],
        "added by a bare event pair": plain["bare_pair"] - plain["direct"],
        "added by CUPTI": traced["direct"] - plain["direct"],
        "added by gtime": timed["hooked"] - timed["direct"],
        "  of that, over the bare pair": timed["hooked"] - timed["bare_pair"],
        "added by gtime, kernel filtered out": timed["hooked_other"] - timed["direct"],
        "noise: plain against plain": plain["hooked"] - plain["direct"],
    }
    return rows, f"{device['name']} ({device['driver_version']})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--repeats", type=int, default=3, help="processes for each figure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            runs = [
                measure(options.build.resolve(), case, Path(scratch))
                for _ in range(options.repeats)
            ]
            print(f"\n{case.title}: ns a launch, median (range) of {len(runs)}, on {runs[0][1]}")
            for title in runs[0][0]:
                values = [rows[title] for rows, _ in runs]
                spread = f"({min(values):.0f} to {max(values):.0f})"
                print(f"  {title:<37}{statistics.median(values):>7.0f}  {spread}", flush=True)


if __name__ == "__main__":
    main()
