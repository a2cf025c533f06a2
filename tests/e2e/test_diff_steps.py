"""gtime diff on runs with steps. Most sides are a real report with planted figures."""

import copy
import json

import pytest
from exports import ERROR_STATUS
from harness import MS, US

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

FAILED = 1
GATE = ("--fail-over", "5%")
# Launches in a step, and the nanoseconds of each.
STEP = {"gemm": (4, 2 * MS), "norm": (4, 500 * US)}
BURST = {"work": (1, MS)}
IDLE = {
    "kind": "idle",
    "text": "The GPU has nothing to do.",
    "advice": "Load ahead.",
    "share": 0.9,
    "site": {"text": "train.py:41 in main", "file": "/a/train.py", "function": "main", "line": 41},
}


def row_of(model, name, launches, each, per_step):
    return (
        model
        | {"mangled": name, "launches": launches, "timed": launches, "lost": 0, "sampled_out": 0}
        | {"total_ns": launches * each, "median_ns": each, "max_ns": each, "total_ci95_ns": 0}
        | {"per_step_ns": per_step * each, "launches_per_step": per_step}
    )


class Sides:
    def __init__(self, steps):
        steps.run("launch=work")
        self.gtime = steps.gtime
        self.model = steps.report()

    def report(self, kernels=STEP, count=100, idle=0, outside=None, **steps):
        """`outside` has the launches and times of kernels that are in no step."""
        report = copy.deepcopy(self.model)
        model = report["kernels"][0]
        rows = [row_of(model, name, round(n * count), ns, n) for name, (n, ns) in kernels.items()]
        rows += [row_of(model, name, n, ns, 0) for name, (n, ns) in (outside or {}).items()]
        busy = sum(row["per_step_ns"] for row in rows)
        report["steps"] = (
            dict.fromkeys(["median_ns", "mean_ns", "p25_ns", "p75_ns"], busy + idle)
            | dict.fromkeys(["collectives_ns", "copies_ns", "slow", "one_time", "one_time_ns"], 0)
            | {"count": count, "launches": sum(n for n, _ in kernels.values()), "range": None}
            | {"kernels_ns": busy, "idle_ns": idle, "warm_up_ns": 5_000 * MS}
            | steps
        )
        total_ns = sum(row["total_ns"] for row in rows)
        return report | {"kernels": rows, "total_ns": total_ns, "findings": [], "waits": []}

    def text(self, old, new, *flags, status=0):
        for name, report in (("old.json", old), ("new.json", new)):
            (self.gtime.folder / name).write_text(json.dumps(report))
        command = [self.gtime.tool, "diff", *flags, "old.json", "new.json"]
        return " ".join(self.gtime.execute(command, status=status).stdout.split())

    def judge(self, old, new, *flags, status=0):
        return json.loads(self.text(old, new, *GATE, "--format", "json", *flags, status=status))


@pytest.fixture
def sides(cuda_steps):
    return Sides(cuda_steps)


def verdicts(comparison):
    return {each["name"]: each["verdict"] for each in comparison["kernels"]}


def test_a_collapse_of_throughput_comes_first_and_fails(sides):
    old, new = sides.report(count=880), sides.report(count=40, idle=210 * MS)
    new["findings"] = [IDLE]
    table = sides.text(old, new, *GATE, status=FAILED)
    assert table.startswith("Step median 10.0 ms → 220 ms, +2100% ± 2.0%: 22.0 times slower")
    places = [table.index(text) for text in ("idle 0", "train.py:41", "old.json", "gemm")]
    assert places == sorted(places) and "shrank" not in table
    assert sides.text(old, new, "--format", "markdown").startswith("### Step time +2100%")
    result = sides.judge(old, new, status=FAILED)
    assert result["steps"]["median"]["fails"] and result["steps"]["new_findings"] == [IDLE]
    assert result["steps"]["split"]["idle"] == {"old_ns": 0, "new_ns": 210 * MS}
    assert verdicts(result) == {"gemm": "noise", "norm": "noise"}


@pytest.mark.parametrize(("idle_share", "status"), [(0.05, 0), (0.6, ERROR_STATUS)])
def test_stalls_that_end_the_steps_do_not_pass(sides, idle_share, status):
    old, new = sides.report(), sides.report() | {"steps": None}
    for side, share in ((old, 0.02), (new, idle_share)):
        side["activity"][0] |= {
            "busy_ns": 1000 * MS,
            "idle_ns": round(1000 * MS * share / (1 - share)),
        }
    assert ("no repeating step to judge" in sides.text(old, new, *GATE, status=status)) == bool(
        status
    )
    sides.judge(old, new, "--whole-run")


def test_a_finding_whose_line_only_shifted_is_not_new(sides):
    old, new = sides.report(), sides.report()
    old["findings"] = [IDLE | {"site": IDLE["site"] | {"file": "/b/train.py", "line": 39}}]
    new["findings"] = [IDLE]
    assert sides.judge(old, new)["steps"]["new_findings"] == []


def test_neither_length_nor_warm_up_counts_unless_asked_for(sides):
    old = sides.report(outside={"tune": (10, MS)})
    new = sides.report(count=300, outside={"tune": (900, MS)})
    result = sides.judge(old, new)
    assert (result["per_step"], result["total"]["change"]) == (True, 0)
    assert [each["name"] for each in result["outside_steps"]] == ["tune"]
    assert "tune grew by" in result["gate"]["texts"][1]
    assert sides.judge(old, new, "--whole-run", status=FAILED)["steps"] is None


def test_a_kernel_fails_per_step_though_the_step_hides_it(sides):
    new = sides.report(STEP | {"norm": (4, 600 * US)}, count=30, idle=600 * US)
    norm = sides.judge(sides.report(idle=MS), new, status=FAILED)["kernels"][0]
    assert (norm["name"], norm["change"], norm["fails"]) == ("norm", 0.2, True)
    assert (norm["new"]["per_step_ns"], norm["new"]["launches"]) == (2_400 * US, 120)
    assert norm["change_ns"] == 100 * 400 * US


def test_work_after_the_steps_is_judged_in_runs_of_one_length(sides):
    old, new = (sides.report(outside={"solve": (1, ms * MS)}, warm_up_ns=0) for ms in (500, 600))
    assert verdicts(sides.judge(old, new, status=FAILED))["solve"] == "grew"
    assert sides.judge(old, new, "--steady")["per_step"]


@pytest.mark.parametrize(
    ("old_ms", "new_ms", "status"), [(90, 97, 0), (90, 112, FAILED), (0, 0.7, FAILED)]
)
def test_a_host_bound_step_has_more_noise(sides, old_ms, new_ms, status):
    old, new = sides.report(idle=old_ms * MS), sides.report(idle=new_ms * MS)
    assert sides.judge(old, new, status=status)["steps"]["median"]["fails"] == bool(status)


def test_a_median_between_two_kinds_of_step_may_flip(sides):
    spread = {"idle": 15 * MS, "p25_ns": 10 * MS, "p75_ns": 40 * MS}
    old, new = (sides.report(median_ns=ms * MS, **spread) for ms in (10, 40))
    assert sides.judge(old, new)["steps"]["median"]["verdict"] == "noise"


@pytest.mark.parametrize(
    ("stalls", "status", "text"),
    [(10, FAILED, "the mean step grew by 50.0%"), (3, ERROR_STATUS, "too few steps")],
)
def test_a_periodic_stall_shows_in_the_mean(sides, stalls, status, text):
    new = sides.report(mean_ns=15 * MS, idle_ns=5 * MS, slow=stalls)
    assert text in sides.text(sides.report(), new, *GATE, status=status)


def test_a_busy_hosts_stalls_in_a_short_run_are_noise(sides):
    tiny = {"a": (2, 5 * US), "b": (2, 5 * US)}
    new = sides.report(tiny, mean_ns=60 * US, idle_ns=40 * US, slow=9)
    assert sides.judge(sides.report(tiny), new)["steps"]["mean"]["verdict"] == "noise"


def test_periodic_work_may_fit_into_a_run_once_more(sides):
    old, new = (sides.report(STEP | {"evaluate": (n / 100, 50 * MS)}) for n in (4, 5))
    for report in (old, new):
        report["steps"] |= {"median_ns": 10 * MS, "p25_ns": 10 * MS, "p75_ns": 10 * MS, "slow": 4}
    assert verdicts(sides.judge(old, new))["evaluate"] == "noise"


def times(factor):
    return {name: (factor * launches, each) for name, (launches, each) in STEP.items()}


def test_a_step_of_the_outer_loop_is_divided(sides):
    inner, outer = sides.report(), sides.report(times(10), count=10)
    for old, new, side in ((inner, outer, "new"), (outer, inner, "old")):
        result = sides.judge(old, new)
        assert result["steps"][side]["divided_by"] == 10
        assert result["steps"]["mean"]["change"] == result["total"]["change"] == 0
    slower = sides.report(times(10), count=10, idle=50 * MS)
    assert sides.judge(inner, slower, status=FAILED)["steps"]["mean"]["change"] == 0.5


@pytest.mark.parametrize(
    ("count", "name", "status"),
    [(100, None, FAILED), (30, "step", FAILED), (30, None, ERROR_STATUS)],
)
def test_a_step_may_also_do_several_times_the_work(sides, count, name, status):
    old, new = sides.report(range=name), sides.report(times(10), count=count, range=name)
    change = sides.judge(old, new, status=status)["steps"]["mean"]["change"]
    assert change == (9 if status == FAILED else 0)


def test_steps_of_different_phases_are_not_compared(sides):
    old = sides.report({"fit": (2, MS)}, outside={"predict": (200, 3 * MS)})
    new = sides.report({"predict": (2, 3 * MS)}, outside={"fit": (200, MS)})
    result = sides.judge(old, new)
    assert result["steps"] is None and "different parts" in result["notes"][0]


def test_more_launches_of_one_kernel_are_more_work_unless_each_is_awaited(sides):
    old, new = sides.report(BURST), sides.report(BURST, count=200)
    assert verdicts(sides.judge(old, new, status=FAILED)) == {"work": "grew"}
    for report in (old, new):
        report["waits"] = [{"calls": report["steps"]["count"]}]
    assert verdicts(sides.judge(old, new)) == {"work": "noise"}


def test_nor_are_they_if_the_run_has_a_fixed_time(sides):
    old, new = sides.report(BURST, idle=500 * US), sides.report(BURST, count=150)
    assert sides.judge(old, new)["steps"]["median"]["verdict"] == "shrank"
    assert verdicts(sides.judge(new, old, status=FAILED)) == {"work": "noise"}


def test_windows_of_fixed_length_compare_per_step(sides):
    old, new = sides.report(), sides.report(count=50, idle=10 * MS)
    for report in (old, new):
        report["processes"][0]["settings"]["record_for"] = "1s"
        report["untimed"] = {"outside_window": 1_000}
    assert sides.judge(old, new, status=FAILED)["obstacles"] == []


def test_with_a_filter_only_its_kernels_are_judged(sides):
    old, new = sides.report(), sides.report(STEP | {"norm": (4, MS)}, count=50)
    assert "only the kernels that" in sides.text(old, new, *GATE, "--include", "gemm")
    assert verdicts(sides.judge(old, new, "--exclude", "gemm", status=FAILED)) == {"norm": "grew"}


def test_a_baseline_without_steps_compares_whole_runs_and_says_so(sides):
    old, new = sides.report(count=880), sides.report(count=40, idle=210 * MS)
    for key in ("steps", "steady", "findings"):
        del old[key]
    for row in old["kernels"]:
        del row["per_step_ns"], row["launches_per_step"]
    table = sides.text(old, new)
    assert table.startswith("Note only new.json has steps") and "it became slower" in table
    assert sides.judge(old, sides.report(count=1_000), status=FAILED)["steps"] is None
    assert (
        "--steady" in sides.judge(old, new | {"steady": True}, status=ERROR_STATUS)["obstacles"][0]
    )


def test_steps_without_a_time_are_refused(sides):
    assert sides.text(sides.report(), sides.report(median_ns=0), status=ERROR_STATUS) == ""


@pytest.mark.parametrize("flags", [[], ["--steady"]])
def test_recorded_runs_of_different_lengths_compare_per_step(cuda_steps, flags):
    gtime = cuda_steps.gtime
    step = f"push=step launch=gemm,2,{MS} launch=norm,3,{100 * US} sync pop "
    cuda_steps.run(20 * step)
    (gtime.folder / "old.json").write_text(gtime.table("--format", "json"))
    cuda_steps.run(f"launch=set_up,1,{MS} " + 60 * step)
    command = [gtime.tool, "diff", "--format", "json", *flags, "old.json", gtime.RUN]
    kernels = json.loads(gtime.execute(command).stdout)["kernels"]
    assert {
        each["name"]: (each["old"]["launches_per_step"], each["new"]["launches_per_step"])
        for each in kernels
    } == {"gemm": (2, 2), "norm": (3, 3)}
