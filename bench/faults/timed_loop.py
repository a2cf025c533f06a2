"""Runs a program's cases, and prints the step times of each by its own timer.

The arguments are NAME or NAME:fixed. It starts once stdin has ended.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from itertools import pairwise

Step = Callable[[int], object]

WARM_UP_STEPS = 4
FEWEST_STEPS = 40
SECONDS = 1.0


def run_cases(cases: Mapping[str, Callable[[bool], Step]], wait: Callable[[], object]) -> None:
    print("{}", flush=True)
    sys.stdin.read()
    for argument in sys.argv[1:]:
        name, _, fixed = argument.partition(":")
        step = cases[name](bool(fixed))
        for number in range(WARM_UP_STEPS):
            step(number)
        wait()
        ends = [time.perf_counter_ns()]
        while len(ends) <= FEWEST_STEPS or ends[-1] - ends[0] < SECONDS * 1e9:
            step(len(ends))
            ends.append(time.perf_counter_ns())
        wait()
        times = {
            "mean_ns": (time.perf_counter_ns() - ends[0]) / (len(ends) - 1),
            "median_ns": statistics.median(end - start for start, end in pairwise(ends)),
        }
        print(json.dumps(times), flush=True)
