"""A reading loses the events' own time and the wait for the host, and its limits are marked."""

from statistics import mean, median_low

import pytest
from harness import (
    BATCH,
    EVENTS,
    HOUR,
    MS,
    POLLED,
    SAMPLED,
    US,
    assert_timed,
    bracketed,
    kernel,
    near,
    simulator_only,
)
from timeline import read_timeline

# Short, so that a histogram bin is far narrower than what is taken out.
SHORT_NS = 20 * US
# From tests/sim/README.md.
FIXED_NS, EMPTY_PAIR_NS, LAUNCH_CALL_NS, LOAD_NS, STALL_NS = 2850, 1280, 2500, 300 * US, 50 * MS
STAMP_NS = 1660


def assert_recovered(gtime, row):
    # A real kernel takes a little longer than it spins, to start and to end.
    expected_ns, error_ns = (SHORT_NS + US, 1.7 * US) if gtime.on_gpu else (SHORT_NS, US)
    # The last launch of a deep queue is polled.
    assert bracketed(row, POLLED) == row["launches"] < 2 * row["timed"]
    assert row["median_ns"] == pytest.approx(expected_ns, abs=error_ns)


def words_of_row(table, name):
    rows = table.split("\n\n")[0].splitlines()
    (words,) = [words for words in map(str.split, rows) if words[-1:] == [name]]
    return words


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("jump_ns", "variables"),
    [
        (0, {}),
        simulator_only(0, {"CUDA_SIM_CLOCK_PPM": 100}),
        simulator_only(0, {"CUDA_SIM_CLOCK_PPM": -100}),
        simulator_only(72 * HOUR, {}),
        simulator_only(0, {"CUDA_LAUNCH_BLOCKING": 1}),
    ],
    ids=["steady", "gaining", "losing", "jump of days", "blocking"],
)
def test_known_durations_are_recovered_on_an_idle_and_a_busy_stream(gtime, jump_ns, variables):
    gtime.run(gtime.scenario("idle_and_busy", SHORT_NS, jump_ns), env=variables)
    report = gtime.report()
    assert_recovered(gtime, report.row("idle"))
    assert_recovered(gtime, report.row("busy"))
    blocking = "CUDA_LAUNCH_BLOCKING" in variables
    assert ("blocking_call" in report["devices"][0]["corrections"]) == blocking


@pytest.mark.unsanitized
def test_known_durations_are_recovered_behind_a_full_queue(gtime):
    # The queue holds about 4,000 commands, and a timed launch is two or three.
    gtime.run(gtime.kernels(kernel("work", 2500, SHORT_NS)))
    assert_recovered(gtime, gtime.report().row("work"))


@pytest.mark.unsanitized
@pytest.mark.parametrize("timing", ["auto", "events"])
def test_raw_readings_are_higher_by_the_calibrated_cost(gtime, timing):
    gtime.run(gtime.scenario("idle_and_busy", SHORT_NS, 0), "--timing", timing)
    report, raw = gtime.report(), gtime.report("--raw")
    assert (report["raw"], raw["raw"]) == (False, True)
    assert "raw: they include the markers' own time" in gtime.table("--raw")
    calibration = report["devices"][0]["calibration"]
    assert calibration["samples"] > 0
    assert 0 < calibration["empty_pair_ns"] < calibration["fixed_ns"]
    assert calibration["resolution_ns"] >= calibration["empty_pair_ns"]
    excess = {n: raw.row(n)["median_ns"] - report.row(n)["median_ns"] for n in ("idle", "busy")}
    # The queue is about as deep as stamps need.
    methods = report.row("busy")["methods"]
    cost_ns = calibration["stamp_ns" if max(methods, key=methods.get) == "stamps" else "fixed_ns"]
    assert excess["busy"] == pytest.approx(cost_ns, abs=US / 2)
    assert excess["idle"] > calibration["empty_pair_ns"]
    if not gtime.on_gpu:
        # Close enough to tell a measurement from the figure that is assumed without one.
        assert calibration["empty_pair_ns"] == pytest.approx(EMPTY_PAIR_NS, abs=3)
        assert calibration["measured"] == (timing == "auto")
    if not gtime.on_gpu and calibration["measured"]:
        assert calibration["fixed_ns"] == pytest.approx(FIXED_NS, abs=100)
        assert calibration["stamp_ns"] == pytest.approx(STAMP_NS, abs=100)


@pytest.mark.parametrize("blocking", [0, 1])
def test_an_empty_kernel_never_reads_below_zero_or_above_its_events(gtime, blocking):
    gtime.run(gtime.scenario("idle_and_busy", 0, 0), env={"CUDA_LAUNCH_BLOCKING": blocking})
    report, raw = gtime.report(), gtime.report("--raw")
    for name in ("idle", "busy"):
        row = report.row(name)
        # A negative time could also show as a huge one.
        assert 0 <= row["min_ns"] <= row["max_ns"] <= raw.row(name)["max_ns"]


@pytest.mark.simulator_only
@pytest.mark.unsanitized
def test_kernels_too_short_for_the_resolution_are_marked(gtime):
    gtime.run(gtime.kernels(kernel("tiny", 200, 0), kernel("work")))
    marks = {row["name"]: row["below_resolution"] for row in gtime.report()["kernels"]}
    assert marks == {"tiny": True, "work": False}
    table = gtime.table()
    assert {name: "*" in words_of_row(table, name) for name in marks} == marks
    assert "* shorter than the resolution" in table
    assert "*" not in gtime.table("--top", 1)


@pytest.mark.parametrize("flags", [[], SAMPLED], ids=["timed", "sampled"])
def test_programmatic_dependent_launches_are_counted_and_marked(gtime, flags):
    gtime.run(gtime.scenario("programmatic"), *flags)
    report = gtime.report()
    counts = {row["name"]: row["programmatic"] for row in report["kernels"]}
    assert (counts, report["programmatic"]) == ({"dependent": BATCH, "ordinary": 0}, BATCH)
    table = gtime.table()
    assert [name for name in counts if "^" in words_of_row(table, name)] == ["dependent"]
    assert "^ a programmatic dependent launch" in table


def test_a_first_launch_shows_its_loading_apart_from_its_time(gtime):
    gtime.run(gtime.scenario("first_launches", MS), env={"CUDA_MODULE_LOADING": "LAZY"})
    report = gtime.report()
    loads = [row["load_ns"] for row in report["kernels"]]
    assert (len(loads), sum(loads)) == (BATCH, report["load_ns"])
    assert report["load_ns"] > 0
    assert gtime.on_gpu or min(loads) > 0.99 * LOAD_NS
    assert median_low(row["max_ns"] for row in report["kernels"] if row["timed"]) == near(MS)
    assert "loading code" in gtime.table(env={"COLUMNS": 200})


@pytest.mark.simulator_only
def test_on_an_old_driver_the_first_launch_call_counts_as_loading(gtime):
    # That driver cannot be asked to load a kernel beforehand. The stall stands for a slow load.
    variables = {"LD_LIBRARY_PATH": gtime.build / "sim/old", "CUDA_SIM_STALL": "cuLaunchKernel"}
    gtime.run(gtime.kernels(), env=variables)
    row = gtime.report().row("work")
    assert_timed(row, chance=POLLED)
    assert row["max_ns"] < STALL_NS / 2 < row["load_ns"]


def test_each_launchs_host_cost_and_delay_are_reported(gtime):
    gtime.run(gtime.kernels(kernel("work", ns=2 * MS)))
    report = gtime.report()
    row = report.row("work")
    for name in ("call", "delay"):
        assert 0 < row[f"{name}_mean_ns"] == report[f"{name}_mean_ns"] <= row[f"{name}_max_ns"]
    assert gtime.table("--latency").splitlines()[0].split()[-4:] == [
        "Call",
        "Delay",
        "Loading",
        "Kernel",
    ]
    assert "Delay" not in gtime.table()
    if not gtime.on_gpu:
        entries = read_timeline(gtime.folder / gtime.RUN)
        delay_ns = mean(entry.start_ns - entry.call_start_ns for entry in entries)
        assert row["delay_mean_ns"] == pytest.approx(delay_ns, abs=1)
        assert row["call_mean_ns"] == pytest.approx(mean(e.call_ns for e in entries), abs=1)
        assert row["call_mean_ns"] > 0.99 * LAUNCH_CALL_NS


# Each of these launches records a start, a stop and a calibrating event. The fifth is held up.
@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("call", "least_stalled"),
    [("cuEventRecord:13", 0), ("cuLaunchKernel:5", 0), ("cuEventRecord:14", 1)],
    ids=["start", "launch", "stop"],
)
def test_a_stalled_thread_does_not_lengthen_a_time(gtime, call, least_stalled):
    gtime.run(gtime.kernels(), *EVENTS, env={"CUDA_SIM_STALL": call})
    row = gtime.report().row("work")
    assert_timed(row)
    assert row["untimed"].get("stalled", 0) >= least_stalled
    assert row["max_ns"] < STALL_NS / 2
