"""--delay, --record-for, --profiler-api and --min-kernel-time."""

from collections import Counter

import pytest
from harness import BATCH, assert_timed
from timeline import read_timeline

PROFILED = "launch=before sync profile=on launch=within sync profile=off launch=after"


def test_a_window_that_has_not_opened(steps):
    result = steps.run("launch=work", "--delay", "1h")
    assert result.says("none was made within the window")
    assert steps.report()["untimed"] == {"outside_window": BATCH}


def test_a_delay_ends(steps):
    steps.run("launch=work sleep=400 launch=late", "--delay", "400ms")
    assert_timed(steps.report().row("late"))


def test_recording_ends_and_the_program_goes_on(steps):
    # Counted from the profiler's start, so that the program's own start takes none of it.
    words = "launch=work,1 sync profile=on launch=work,1 sleep=600 launch=work"
    steps.run(words, "--profiler-api", "--record-for", "0.6 S")
    report = steps.report()
    assert (report.launches(), report["excluded"]) == ({"work": 1}, 1 + BATCH)


def test_the_processes_of_a_run_share_one_window(steps):
    command = ["sh", "-c", 'sleep 0.3; "$@"', "-", *steps.command("launch=work")]
    steps.gtime.run(command, "--record-for", "300ms", env=steps.env)
    assert steps.report()["untimed"] == {"outside_window": BATCH}


def test_the_profiler_api_opens_and_closes_the_window(steps):
    steps.run(PROFILED, "--profiler-api")
    report = steps.report()
    assert (report.launches(), report["excluded"]) == ({"within": BATCH}, 2 * BATCH)
    assert_timed(report.row("within"))


def test_the_window_is_that_of_all_threads(steps):
    steps.run("launch=work thread profile=on join launch=work", "--profiler-api")
    assert steps.report().launches() == {"work": BATCH}


def test_between_two_windows_no_idle_time_is_claimed(steps):
    steps.run(f"{PROFILED} {PROFILED}", "--profiler-api")
    report = steps.report()
    assert report.launches() == {"within": 2 * BATCH}
    assert report["activity"][0]["idle_ns"] is None


def test_without_the_flag_the_profiler_api_changes_nothing(steps):
    steps.run(PROFILED)
    steps.report().assert_batches(before=1, within=1, after=1)


def test_a_profiler_that_is_never_started_is_explained(steps):
    assert steps.run("launch=work", "--profiler-api").says("which was not called")


@pytest.mark.simulator_only
def test_short_launches_stay_out_of_the_timeline_but_in_the_totals(steps):
    steps.run("launch=long,9,5000000 launch=short", "--min-kernel-time", "2ms")
    report = steps.report()
    assert_timed(report.row("short"))
    kept = Counter(entry.kernel for entry in read_timeline(steps.gtime.folder / steps.gtime.RUN))
    assert kept == {"long": report.row("long")["timed"]}


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("time", "cause"), [("30", "with a unit"), ("1,5s", "comma"), ("-1s", "-1s")]
)
def test_an_unclear_time_is_refused(gtime, time, cause):
    assert gtime.run(["true"], f"--delay={time}", status=125).says(cause)
