"""LD_PRELOAD alone gives the same run, but can only warn where gtime-run would refuse."""

import shlex

import pytest
from harness import BATCH, kernel, untimed

HINT = "read the run with: "


def hinted_run(result):
    """The run that the one line on stderr says to read."""
    (line,) = result.stderr.splitlines()
    tool, command, run = shlex.split(line.partition(HINT)[2])
    assert (tool, command) == ("gtime", "report")
    return run


def test_one_line_says_how_to_read_the_run_and_children_share_it(gtime):
    result = gtime.preload(gtime.scenario("spawned_child"))
    assert result.stdout == "parent ran\nchild ran\n"
    gtime.report(run=hinted_run(result)).assert_batches(parent=2, child=1)
    assert len(gtime.contents()) == 1


@pytest.mark.simulator_only
@pytest.mark.unsanitized
def test_the_commands_of_a_script_share_a_run_wherever_they_start(gtime):
    launch = shlex.join(map(str, gtime.kernels()))
    script = f"{launch} & mkdir elsewhere && cd elsewhere && {launch}; wait"
    result = gtime.preload(["sh", "-c", script], {"GTIME_OUTPUT": "it's a run"})
    gtime.report(run=hinted_run(result)).assert_batches(work=2)
    assert gtime.contents() == ["elsewhere", "it's a run"]


@pytest.mark.simulator_only
def test_variables_set_the_run(gtime):
    variables = {"GTIME_OUTPUT": gtime.RUN, "GTIME_EXCLUDE": "noise", "GTIME_QUIET": 1}
    assert gtime.preload(gtime.kernels(kernel("work"), kernel("noise")), variables).stderr == ""
    report = gtime.report()
    report.assert_batches(work=1)
    assert untimed(report) == {"name_filter": BATCH}


@pytest.mark.simulator_only
def test_a_taken_folder_is_written_beside(gtime):
    gtime.run(gtime.kernels())
    result = gtime.preload(gtime.scenario("spawned_child"), {"GTIME_OUTPUT": gtime.RUN})
    assert result.says("holds another run")
    gtime.report(run=hinted_run(result)).assert_batches(parent=2, child=1)
    gtime.report().assert_batches(work=1)


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("GTIME_INCLUDE", "gemm(", "unmatched '('"),
        ("GTIME_SKIP", "many", "not a whole number"),
        ("GTIME_OUTPUT", "run-%z", "'%z'"),
        ("GTIME_OUTPUT", "a-file/run", "Not a directory"),
    ],
)
def test_a_bad_variable_gets_one_warning_and_the_program_runs_untimed(
    gtime, variable, value, cause
):
    (gtime.folder / "a-file").touch()
    result = gtime.preload(gtime.scenario("spawned_child"), {variable: value})
    (warning,) = result.stderr.splitlines()
    assert warning.startswith(f"gtime: {variable}: ")
    assert cause in warning
    assert warning.endswith("the program runs untimed")
    assert (result.stdout, gtime.contents()) == ("parent ran\nchild ran\n", ["a-file"])
