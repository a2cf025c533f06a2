"""The timeline has an entry for each timed launch, on the host's monotonic clock."""

from bisect import bisect_right
from collections import Counter
from itertools import pairwise
from statistics import median

import pytest
from harness import HOUR, KERNEL_NS, MS, US, assert_timed, near
from timeline import read_timeline

pytestmark = pytest.mark.simulator_only

DURATIONS = {"brief": KERNEL_NS, "lengthy": 5 * MS}
ROUNDS = 40
# How far the device's clock, once mapped, may typically be from the host's.
CLOCK_ERROR_NS = 30 * US
# What a launch's events add to a busy stream, which is not part of its time.
EVENTS_NS = 3 * US


def timeline_of(gtime):
    """The entries, checked against the totals, which are kept apart from them."""
    entries = read_timeline(gtime.folder / gtime.RUN)
    rows = gtime.report()["kernels"]
    assert Counter(entry.kernel for entry in entries) == {r["name"]: r["timed"] for r in rows}
    for row in rows:
        durations = [entry.duration_ns for entry in entries if entry.kernel == row["name"]]
        assert (min(durations), max(durations)) == (row["min_ns"], row["max_ns"])
        assert row["estimated"] or sum(durations) == row["total_ns"]
    return entries


@pytest.mark.parametrize(
    ("jump_ns", "drift_ppm"),
    [(0, 0), (24 * HOUR, 0), (0, 200), (0, -200)],
    ids=["steady", "jump of a day", "gaining", "losing"],
)
def test_each_entry_lies_between_the_programs_own_clock_readings(gtime, jump_ns, drift_ppm):
    command = gtime.scenario("stamped", ROUNDS, jump_ns)
    result = gtime.run(command, env={"CUDA_SIM_CLOCK_PPM": drift_ppm})
    lines = [line.split() for line in result.stdout.splitlines()]
    names = [name for name, _, _ in lines]
    befores = [int(before) for _, before, _ in lines]
    afters = [int(after) for _, _, after in lines]
    entries = timeline_of(gtime)

    launches = [bisect_right(befores, e.call_start_ns + e.call_ns // 2) - 1 for e in entries]
    assert launches == sorted(set(launches))
    assert [entry.kernel for entry in entries] == [names[launch] for launch in launches]
    overhangs = [
        max(befores[launch] - e.start_ns, e.start_ns + e.duration_ns - afters[launch])
        for e, launch in zip(entries, launches, strict=True)
    ]
    # The last quarter comes after the jump, and has drifted the furthest.
    for part in (overhangs, overhangs[-ROUNDS // 2 :]):
        assert median(part) < CLOCK_ERROR_NS
    for name, ns in DURATIONS.items():
        assert_timed(gtime.report().row(name), ROUNDS, ns)
        late = [entry.duration_ns for entry in entries[-ROUNDS // 2 :] if entry.kernel == name]
        assert median(late) == near(ns)


def test_entries_keep_their_thread_and_their_order_on_a_stream(gtime):
    threads = 4
    gtime.run(gtime.scenario("threads", "own", threads, 50))
    entries = timeline_of(gtime)
    launchers = {(entry.stream, entry.thread, entry.kernel) for entry in entries}
    assert len(launchers) == len({entry.thread for entry in entries}) == threads
    assert all(entry.duration_ns <= entry.raw_ns for entry in entries)
    for stream, _, name in launchers:
        pairs = list(pairwise(entry for entry in entries if entry.stream == stream))
        assert all(a.call_start_ns < b.call_start_ns for a, b in pairs)
        steps = [b.start_ns - a.start_ns for a, b in pairs]
        ns = KERNEL_NS if name == "even" else 2 * KERNEL_NS
        assert median(steps) == near(ns + EVENTS_NS)


def test_entries_count_the_visits_of_each_level_of_ranges(steps):
    inner = "push=inner launch=work pop"
    steps.run(f"launch=work push=step {inner} {inner} launch=work pop push=step {inner} sync")
    entries = read_timeline(steps.gtime.folder / steps.gtime.RUN)
    assert list(dict.fromkeys(entry.range_visits for entry in entries)) == [0x00, 0x11, 0x21, 0x32]
