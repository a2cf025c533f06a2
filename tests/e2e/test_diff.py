"""gtime diff on whole runs. Most sides are a real report with planted figures, not timings."""

import copy
import json
import sys

import pytest
from exports import ERROR_STATUS, record_hostile
from harness import BATCH, MS, US

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

FAILED = 1
GATE = ("--fail-over", "5%")
# Launches, and the nanoseconds of each.
USUAL = {"gemm": (100, 900 * US), "norm": (100, 90 * US), "rare": (10, 100 * US)}


class Sides:
    def __init__(self, steps):
        steps.run("launch=work")
        self.gtime = steps.gtime
        self.model = steps.report() | {"steps": None}

    def report(self, **kernels):
        report = copy.deepcopy(self.model)
        report["kernels"] = [
            report["kernels"][0]
            | {"mangled": name, "launches": count, "timed": count, "lost": 0, "total_ci95_ns": 0}
            | {"total_ns": count * each, "median_ns": each, "max_ns": each, "reading_error_ns": 0}
            for name, (count, each) in kernels.items()
        ]
        total_ns = sum(row["total_ns"] for row in report["kernels"])
        return report | {"total_ns": total_ns, "total_ci95_ns": 0, "reading_error_ns": 0}

    def diff(self, old, new, *flags, status=0):
        for name, report in (("old.json", old), ("new.json", new)):
            (self.gtime.folder / name).write_text(json.dumps(report))
        return diff(self.gtime, *flags, "old.json", "new.json", status=status)

    def changes(self, old, new):
        result = self.diff(self.report(**old), self.report(**new), "--format", "json")
        return json.loads(result.stdout)["kernels"]


def diff(gtime, *arguments, status=0):
    return gtime.execute([gtime.tool, "diff", *arguments], status=status)


@pytest.fixture
def sides(cuda_steps):
    return Sides(cuda_steps)


def test_a_run_is_compared_with_a_committed_report(cuda_steps):
    gtime = cuda_steps.gtime
    cuda_steps.run(f"launch=work,10,{MS}")
    text = "\ufeff" + cuda_steps.table("--format", "json").replace("\n", "\r\n")
    (gtime.folder / "baseline.json").write_text(text)
    assert "passed" in diff(gtime, *GATE, "baseline.json", gtime.RUN).stdout
    cuda_steps.run(f"launch=work,10,{10 * MS}")
    assert diff(gtime, *GATE, "baseline.json", gtime.RUN, status=FAILED).says("work grew by")


def test_the_runs_details_come_first_and_a_slower_host_shows_without_failing(sides):
    old, new = sides.report(**USUAL), sides.report(**USUAL)
    new["devices"][0]["driver_version"] = "CUDA 14.0"
    new["run"]["wall_ns"] = 2 * old["run"]["wall_ns"]
    table = sides.diff(old, new, *GATE).stdout
    places = [table.index(text) for text in ("CUDA 13.0 → CUDA 14.0", "+100%", "gemm", "passed")]
    assert places == sorted(places)


def test_changes_are_sorted_by_effect_and_told_from_noise(sides):
    new = {"gemm": (100, 905 * US), "norm": (99, 90 * US), "rare": (10, 130 * US)}
    changes = [(each["name"], each["verdict"]) for each in sides.changes(USUAL, new)]
    assert changes == [("rare", "grew"), ("norm", "shrank"), ("gemm", "noise")]


@pytest.mark.parametrize(
    ("changed", "flags", "status"),
    [
        ({"gemm": (100, 940 * US)}, [], 0),
        ({"gemm": (100, 950 * US)}, [], FAILED),
        ({"norm": (100, 99 * US)}, [], FAILED),
        ({"norm": (110, 90 * US)}, [], FAILED),
        ({"norm": (100, 99 * US)}, ["--min-share", "20 %"], 0),
        ({"rare": (10, 200 * US)}, [], 0),
        ({"rare": (10, 200 * US)}, ["--min-share", "0,5%"], FAILED),
        ({"a": (1, 3 * MS), "b": (1, 3 * MS)}, [], FAILED),
    ],
)
def test_the_gate(sides, changed, flags, status):
    old, new = sides.report(**USUAL), sides.report(**USUAL | changed)
    result = sides.diff(old, new, *GATE, *flags, "--format", "json", status=status)
    assert json.loads(result.stdout)["gate"]["outcome"] == ["passed", "failed"][status]


def test_growth_within_the_noise_of_tiny_kernels_passes_but_is_named(sides):
    old, new = sides.report(tiny=(9_000, 1_500)), sides.report(tiny=(9_000, 1_650))
    assert "may explain" in sides.diff(old, new, *GATE).stdout


def test_fusing_two_kernels_into_a_faster_one_passes(sides):
    old = sides.report(bias_add=(100, 50 * US), relu=(100, 50 * US))
    assert "passed" in sides.diff(old, sides.report(bias_relu=(100, 70 * US)), *GATE).stdout
    sides.diff(old, sides.report(bias_relu=(100, 120 * US)), *GATE, status=FAILED)


@pytest.mark.parametrize(
    "pattern",
    [
        "_ZN36_GLOBAL__N__{}_4_a_cu_0123abcd4stepEv",
        "_ZN34_INTERNAL_{}_4_a_cu_0123abcd4stepEv",
        "_ZL4stepv.intern.{}",
    ],
)
def test_names_match_across_rebuilds(sides, pattern):
    old, new = ({pattern.format(text): (5, MS)} for text in ("1a2b3c4d", "99887766"))
    (change,) = sides.changes(old, new)
    assert (change["name"].endswith("step()"), change["replaces"]) == (True, None)


def openmp(file_id, function, line):
    return f"__omp_offloading_802_{file_id}_{function}_l{line}"


def numba(function, version):
    return f"_ZN8__main__{len(function)}{function}B2v{version}B4cw51E5ArrayIfLi1EE"


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        (
            [openmp("1c40", "solve", 31), openmp("1c40", "halo", 77)],
            [openmp("2e91", "solve", 31), openmp("2e91", "halo", 79)],
            True,
        ),
        (
            [openmp("1c40", "solve", 91), openmp("1c40", "solve", 99)],
            [openmp("1c40", "solve", 99), openmp("1c40", "solve", 107)],
            True,
        ),
        ([numba("solve", 1), numba("halo", 2)], [numba("solve", 2), numba("halo", 3)], True),
        (["_Z1kv$jit$7$", "_Z1kv$jit$8$"], ["_Z1kv$jit$5$", "_Z1kv$jit$3$"], True),
        (["solve_old", "halo_old"], ["solve_new", "halo_new"], False),
    ],
)
def test_growth_does_not_hide_behind_new_names(sides, old, new, is_same):
    def report(names, small_ns):
        return sides.report(**{names[0]: (50, 1_800 * US), names[1]: (50, small_ns)})

    sides.diff(report(old, 200 * US), report(new, 200 * US), *GATE)
    result = sides.diff(
        report(old, 200 * US), report(new, 260 * US), *GATE, "--format", "json", status=FAILED
    )
    changes = json.loads(result.stdout)["kernels"]
    assert [(each["change"], each["fails"]) for each in changes] == [(0.3, True), (0, False)]
    assert [each["replaces"] is None for each in changes] == [is_same] * 2


def test_a_kernel_that_went_is_paired_with_its_likely_replacement(sides):
    old = {"sm90_gemm_bf16_tile128x64": (50, MS), "softmax": (7, MS)}
    new = {"sm90_gemm_bf16_tile256x64": (40, 2 * MS), "scatter": (3, MS)}
    assert [(each["verdict"], each["replaces"]) for each in sides.changes(old, new)] == [
        ("grew", "sm90_gemm_bf16_tile128x64"),
        ("gone", None),
        ("new", None),
    ]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda report: report.update(kernels=[], total_ns=0), "no timed kernel"),
        (lambda report: report.update(complete=False), "incomplete"),
        (lambda report: report.update(complete=False, missing=["a file is gone"]), "file is gone"),
        (lambda report: report["processes"][0]["settings"].update(max_timed="5"), "--max-timed"),
        (lambda report: report.update(kernels_omitted=3), "--top"),
        (lambda report: report["run"].update(exit_code=1), "failed with status 1"),
        (lambda report: report["run"].update(exit_code=None, signal=15), "signal 15"),
        (lambda report: report["untimed"].update(paused=7), "paused for 7"),
        (lambda report: report.update(last={"from": "2100-01-01T00:00:00.000Z"}), "--last"),
        (lambda report: report["processes"][0]["settings"].update(ranks="1"), "--ranks"),
        (lambda report: report["devices"][0].update(name="Other"), "different GPU models"),
        (lambda report: report["processes"].extend(report["processes"]), "differ in processes"),
        (lambda report: report["processes"][0]["settings"].update(skip="5"), "--skip"),
    ],
)
def test_the_gate_refuses_what_it_cannot_judge(sides, spoil, cause):
    good, bad = sides.report(**USUAL), sides.report(**USUAL)
    spoil(bad)
    assert sides.diff(good, bad, *GATE, status=ERROR_STATUS).says(cause)
    assert sides.diff(bad, good, *GATE, status=ERROR_STATUS).says(cause)
    assert cause in sides.diff(good, bad).stdout


def test_a_paused_run_is_refused_and_a_period_that_cuts_nothing_is_not(cuda_steps):
    gtime, flags = cuda_steps.gtime, ("--fail-over", "10000%", "old.json", cuda_steps.gtime.RUN)
    cuda_steps.run("launch=work")
    (gtime.folder / "old.json").write_text(json.dumps(gtime.report("--last", "1h")))
    assert "passed" in diff(gtime, *flags).stdout
    cuda_steps.run("launch=work", "--paused")
    assert diff(gtime, *flags, status=ERROR_STATUS).says("was paused")


def test_windows_of_fixed_length_must_hold_the_same_launches(sides):
    def report(launches, each):
        planted = sides.report(work=(launches, each))
        planted["processes"][0]["settings"]["record_for"] = "1s"
        return planted | {"untimed": {"outside_window": 3_000 - launches}}

    sides.diff(report(900, MS), report(900, MS), *GATE)
    slower = report(600, 1_500 * US)
    assert sides.diff(report(900, MS), slower, *GATE, status=ERROR_STATUS).says("other launches")


def test_a_large_kernel_that_lost_its_time_is_no_pass(sides):
    old = sides.report(small=(1_000, 50 * US), large=(1, 50 * MS))
    new = sides.report(small=(1_000, 50 * US), large=(1, 0))
    new["kernels"][1].update(timed=0, lost=1, total_ns=None, median_ns=None, max_ns=None)
    assert sides.diff(old, new, *GATE, status=ERROR_STATUS).says("large has no time in new.json")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("order", ["le", "be"])
def test_a_report_may_be_in_utf16(sides, order, mark):
    gtime, name = sides.gtime, "größe😀"
    text = mark + json.dumps(sides.report(**{name: (9, MS)}), ensure_ascii=False) + "\r\n"
    for bits in (16, 32):
        (gtime.folder / str(bits)).write_bytes(text.encode(f"utf-{bits}-{order}"))
    (change,) = json.loads(diff(gtime, *GATE, "--format", "json", "16", "16").stdout)["kernels"]
    assert change["name"] == name
    assert diff(gtime, "32", "16", status=ERROR_STATUS).says("UTF-32")


def test_a_filter_counts_alike_whether_recorded_or_applied_later(cuda_steps):
    gtime, flags = cuda_steps.gtime, ("--fail-over", "10000%", "old.json", cuda_steps.gtime.RUN)
    cuda_steps.run("launch=gemm launch=norm")
    (gtime.folder / "old.json").write_text(json.dumps(gtime.report("--include", "GEMM")))
    assert diff(gtime, *flags, status=ERROR_STATUS).says("differ in --include")
    cuda_steps.run("launch=gemm launch=norm", "--include", "gemm")
    assert "passed" in diff(gtime, *flags).stdout


def test_filters_apply_to_both_sides(sides):
    old, new = sides.report(**USUAL), sides.report(**USUAL | {"norm": (100, 200 * US)})
    sides.diff(old, new, *GATE, "--exclude", "NORM")
    sides.diff(old, new, *GATE, "--include", "norm|rare", status=FAILED)


def test_growth_that_others_may_account_for_passes_but_is_named(sides):
    for old, new in [
        ({"soft_v1": (9, MS), "prep": (8, MS)}, {"soft_v2": (9, 1_800 * US)}),
        (
            {"triton_add_0": (9, MS), "triton_add_1": (9, 3 * MS)},
            {"triton_add_1": (9, MS), "triton_add_2": (9, 3 * MS)},
        ),
    ]:
        table = sides.diff(sides.report(**old), sides.report(**new), *GATE).stdout
        assert "may be the work of" in " ".join(table.split())
    old = {"triton_add_0": (9, MS), "triton_add_1": (9, 30 * MS)}
    slower = sides.report(**old | {"triton_add_0": (9, 2 * MS)})
    sides.diff(sides.report(**old), slower, *GATE, status=FAILED)


@pytest.mark.parametrize(
    ("new_us", "status"),
    [
        ({0: 1_740, 1: 260}, FAILED),
        ({0: 1_500, 1: 260}, FAILED),
        ({0: 1_730, 1: 260, 2: 10}, FAILED),
        ({0: 200, 1: 1_800}, 0),
        ({1: 1_500, 2: 200}, 0),
        ({1: 1_900}, 0),
    ],
    ids=["grew", "another shrank", "a small one came", "swapped", "shifted", "fused"],
)
def test_a_numbered_kernel_may_grow_only_if_it_can_have_been_renumbered(sides, new_us, status):
    old, new = (
        sides.report(**{f"triton_add_{number}": (50, us * US) for number, us in side.items()})
        for side in ({0: 1_800, 1: 200}, new_us)
    )
    sides.diff(old, new, *GATE, status=status)


@pytest.mark.parametrize(
    ("recorded", "compared", "judged", "share"),
    [
        ([], [], "all launches", 1),
        (["--max-timed", 10], [], "20 of 100 launches (20.0%)", 0.2),
        (["--skip", 30], [], "50 of 100 launches (50.0%)", 0.5),
        (["--exclude", "gemm"], [], "20 of 100 launches (20.0%)", 0.2),
        ([], ["--include", "gemm"], "80 of 100 launches (80.0%)", 0.8),
    ],
)
def test_the_verdict_says_how_many_launches_it_judged(
    cuda_steps, recorded, compared, judged, share
):
    gtime = cuda_steps.gtime
    cuda_steps.run(f"launch=gemm,80,{100 * US} launch=norm,20,{100 * US}", *recorded)
    result = diff(gtime, *GATE, *compared, "--format", "json", gtime.RUN, gtime.RUN)
    comparison = json.loads(result.stdout)
    assert comparison["gate"]["texts"][0] == f"passed: the limit is 5%, and it judged {judged}"
    assert comparison["old"]["compared_share"] == comparison["new"]["compared_share"] == share


def test_a_pools_tasks_may_go_to_fewer_workers(sides):
    def report(workers, launches):
        planted = sides.report(work=(launches, MS))
        planted["processes"] *= workers
        return planted | {"state": "killed", "complete": False}

    sides.diff(report(3, 120), report(2, 120), *GATE)
    refusal = sides.diff(report(3, 120), report(3, 80), *GATE, status=ERROR_STATUS)
    assert refusal.says("may not have finished")


KILLS_ITS_WORKER = """import subprocess, sys
worker = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
worker.stdout.readline()
worker.terminate()
worker.wait()"""


@pytest.mark.unsanitized
def test_killed_workers_are_judged_if_all_their_launches_were_counted(gtime):
    worker = gtime.scenario("idles_after", BATCH)
    command = [sys.executable, "-c", KILLS_ITS_WORKER, *worker]
    gtime.run(command)
    assert (gtime.report()["complete"], gtime.report()["missing"]) == (False, [])
    assert "passed" in diff(gtime, *GATE, gtime.RUN, gtime.RUN).stdout
    gtime.preload(command, {"GTIME_OUTPUT": "bare"})
    refusal = diff(gtime, *GATE, "bare", "bare", status=ERROR_STATUS)
    assert refusal.says("without a last write") and refusal.says("record it with gtime-run")


def test_large_growth_with_too_few_readings_is_no_pass(sides):
    old, new = sides.report(work=(100, MS)), sides.report(work=(100, 3 * MS))
    for report in (old, new):
        report["total_ci95_ns"] = None
        report["kernels"][0].update(timed=1, sampled_out=99, total_ci95_ns=None)
    assert sides.diff(old, new, *GATE, status=ERROR_STATUS).says("too few launches were timed")


def test_the_readings_error_cancels_and_that_of_sampling_does_not(sides):
    def report(each, ci95_ns, error_ns):
        planted = sides.report(work=(100, each))
        for total in (planted, *planted["kernels"]):
            total.update(total_ci95_ns=ci95_ns, reading_error_ns=error_ns)
        return planted

    slower = 1_100 * US
    sides.diff(report(MS, 40 * MS, 40 * MS), report(slower, 40 * MS, 40 * MS), *GATE, status=FAILED)
    sides.diff(report(MS, 50 * MS, 40 * MS), report(slower, 50 * MS, 40 * MS), *GATE)


@pytest.mark.parametrize(("timing", "status"), [("Auto", FAILED), ("events", 0)])
def test_runs_that_were_timed_differently_get_more_room(sides, timing, status):
    old, new = sides.report(short=(10_000, 5_000)), sides.report(short=(10_000, 5_800))
    new["processes"][0]["settings"]["timing"] = timing
    sides.diff(old, new, *GATE, status=status)


def test_a_baseline_whose_markers_were_not_measured_is_named(sides):
    old, new = sides.report(**USUAL), sides.report(**USUAL)
    for total in (old, *old["kernels"]):
        del total["reading_error_ns"]
    del old["devices"][0]["calibration"]["measured"]
    new["devices"][0]["calibration"]["measured"] = True
    facts = json.loads(sides.diff(old, new, *GATE, "--format", "json").stdout)["facts"]
    assert facts == [{"name": "Markers' cost", "old": "assumed", "new": "measured"}]


def test_whole_replays_show_what_the_noise_of_tiny_kernels_hides(sides):
    old, new = sides.report(tiny=(90_000, 2_000)), sides.report(tiny=(90_000, 2_200))
    for report, each in ((old, 700 * US), (new, 770 * US)):
        (row,) = sides.report(graph=(300, each))["kernels"]
        report["graphs"] = [row | {"instrumented": 5, "kernel_launches": 90_000}]
    assert sides.diff(old, new, *GATE, status=FAILED).says("whole replays grew by 10.0%")


def test_a_graph_whose_kernels_only_one_side_timed_is_not_new(gtime):
    command = gtime.graph_scenario("chain", 50)
    gtime.run(command, "--graphs", "every")
    (gtime.folder / "old.json").write_text(gtime.table("--format", "json"))
    gtime.run(command, "--overwrite")
    result = diff(gtime, "--fail-over", "50%", "old.json", gtime.RUN, status=ERROR_STATUS)
    assert result.says("record both with --graphs every")
    assert "graph #1" not in result.stdout


def test_nor_does_a_kernel_shrink_by_its_launches_in_such_a_graph(sides):
    old, new = sides.report(**USUAL), sides.report(**USUAL)
    new["kernels"][0] |= {"timed": 80, "total_ns": 72 * MS, "untimed": {"in_graph": 20}}
    result = sides.diff(old, new, *GATE, status=ERROR_STATUS)
    assert result.says("gemm has no time for some of its launches in new.json")


def test_a_graph_that_became_too_quick_for_a_sample_passes_as_a_whole(sides):
    old, new = sides.report(gemm=(300, 5 * MS)), sides.report(gemm=(300, MS))
    for report in (old, new):
        report["graphs"] = [report["kernels"][0] | {"instrumented": 0, "kernel_launches": 300}]
    new["kernels"][0] |= {"timed": 30, "total_ns": 30 * MS, "untimed": {"in_graph": 270}}
    assert "gemm has no time for some of its launches" in sides.diff(old, new, *GATE).stdout


def test_what_is_no_report_is_refused(sides):
    for text in ("", "[]", '{"schema": 1}', "[" * 100_000, "\0\1"):
        (sides.gtime.folder / "bad").write_text(text)
        result = diff(sides.gtime, "bad", sides.gtime.RUN, status=ERROR_STATUS)
        assert result.says("bad is neither a run nor a report")


def test_no_name_controls_the_terminal(gtime):
    record_hostile(gtime)
    table = diff(gtime, "--full-names", gtime.RUN, gtime.RUN).stdout
    assert "red" in table and not {"\x1b", "\r"} & set(table)
